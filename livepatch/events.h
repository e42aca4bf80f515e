/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_EVENTS_H
#define MEMCG_HEAT_EVENTS_H

void heat_events_init(void);

#endif
