/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_HEAT_H
#define MEMCG_HEAT_HEAT_H

#include "settings.h"
#include "table.h"

enum heat_settle { HEAT_SETTLE_AGE, HEAT_SETTLE_RESTART_DECAY, HEAT_SETTLE_FORGET };

/* Without a lock, and so without decay since the last change. An untracked memcg is cold. */
static inline enum heat_level heat_level(const struct heat_lruvec *vec)
{
	return vec ? heat_level_now(READ_ONCE(vec->heat)) : HEAT_COLD;
}

/* These call the policy's functions of the same names. */
void heat_visit(struct heat_lruvec *vec, const struct heat_visit *visit);
u32 heat_watch(struct heat_lruvec *vec);
void heat_back(struct heat_lruvec *vec, u32 tick, u32 cost);
void heat_measure(struct heat_lruvec *vec, unsigned long cache);
void heat_tally(struct heat_lruvec *vec, unsigned long cache, bool online,
		struct heat_peers *peers);
struct heat_advice heat_advise(struct heat_lruvec *vec, const struct heat_peers *peers);
const char *heat_explain(struct heat_lruvec *vec, u32 *heat);

void heat_settle(struct heat_lruvec *vec, enum heat_settle how);

#endif
