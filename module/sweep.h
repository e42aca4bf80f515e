/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_SWEEP_H
#define MEMCG_HEAT_SWEEP_H

void heat_sweep_init(void);
void heat_sweep_exit(void);
void heat_sweep_soon(void);

#endif
