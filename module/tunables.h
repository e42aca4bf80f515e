/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_TUNABLES_H
#define MEMCG_HEAT_TUNABLES_H

#include <linux/sysfs.h>

extern const struct attribute_group heat_tunables_group;

int heat_tunables_init(void);
void heat_tunables_exit(void);

#endif
