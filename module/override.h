/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_OVERRIDE_H
#define MEMCG_HEAT_OVERRIDE_H

#include <linux/sysfs.h>

struct mem_cgroup;

extern const struct attribute_group heat_overrides_group;

void heat_override_refresh(struct mem_cgroup *memcg);
void heat_overrides_exit(void);

#endif
