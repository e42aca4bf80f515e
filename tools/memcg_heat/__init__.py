# SPDX-License-Identifier: GPL-2.0
"""The operator's command. It uses only what sysfs-abi.md documents."""
