/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_TUNABLES_H
#define MEMCG_HEAT_TUNABLES_H

#include <linux/sysfs.h>

#include "policy.h"

enum heat_mode { HEAT_MODE_ON, HEAT_MODE_OBSERVE, HEAT_MODE_OFF };
enum heat_scope { HEAT_SCOPE_ALL, HEAT_SCOPE_GLOBAL };

extern const struct attribute_group heat_tunables_group;

int heat_tunables_init(void);
void heat_tunables_exit(void);

enum heat_mode heat_mode(void);
unsigned int heat_mode_writes(void);
enum heat_scope heat_scope(void);
const struct heat_policy *heat_policy(void);
void heat_params_read(struct heat_params *params);

#endif
