# SPDX-License-Identifier: GPL-2.0
"""The long runs behind docs/safety.md. Each has a make target, and exits with 1 on a miss."""
