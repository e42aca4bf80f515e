/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_DEBUGFS_H
#define MEMCG_HEAT_DEBUGFS_H

void heat_debugfs_init(void);
void heat_debugfs_exit(void);

#endif
