/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_STATE_H
#define MEMCG_HEAT_STATE_H

void heat_state_init(void);
void heat_state_exit(void);
const char *heat_state(void);

#endif
