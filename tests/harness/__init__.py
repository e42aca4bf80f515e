# SPDX-License-Identifier: GPL-2.0
"""Fetches kernels, builds the module for them, and runs them in QEMU."""
