/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_SYSFS_H
#define MEMCG_HEAT_SYSFS_H

int heat_sysfs_init(void);
void heat_sysfs_exit(void);

#endif
