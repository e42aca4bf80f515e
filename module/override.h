/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_OVERRIDE_H
#define MEMCG_HEAT_OVERRIDE_H

#include <linux/sysfs.h>

struct mem_cgroup;

enum heat_override { HEAT_OVERRIDE_NONE, HEAT_OVERRIDE_FIRST, HEAT_OVERRIDE_LAST };

extern const struct attribute_group heat_overrides_group;

bool heat_override_is_used(enum heat_override override);
void heat_override_refresh(struct mem_cgroup *memcg);
void heat_overrides_exit(void);

#endif
