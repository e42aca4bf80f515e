# SPDX-License-Identifier: GPL-2.0
apiVersion: v2
name: memcg-heat
description: Reclaim memory from cold cgroups before hot ones, on each node
version: 0.3.0
appVersion: 0.3.0
# For maxSurge in a DaemonSet
kubeVersion: ">=1.22.0-0"
