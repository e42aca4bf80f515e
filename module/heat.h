/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_HEAT_H
#define MEMCG_HEAT_HEAT_H

#include "settings.h"
#include "table.h"

struct reclaim_supply;

enum heat_settle { HEAT_SETTLE_AGE, HEAT_SETTLE_RESTART_DECAY, HEAT_SETTLE_FORGET };

/**
 * struct heat_moment - what is the same for all memcgs of a survey
 * @costs: of a miss
 * @tick_pages: the pages that the tree loses in a tick
 * @ticks: those since the last survey
 * @rest: a sweep's time has passed as well
 * @price: the tree's so far, or 0 for a memcg whose heat is that in a tree further down
 */
struct heat_moment {
	struct heat_costs costs;
	u64 tick_pages;
	u32 ticks;
	bool rest;
	int price;
};

/**
 * struct heat_offer - what a survey learns of a pool
 * @value: under rfc, the same for all
 * @use: what that rests on
 * @losing: it has lately lost pages
 * @freed: its next pages are free for the taking
 * @last: its rate at its latest hit
 * @fresh: so many of its pages have yet to have their chance of being used
 */
struct heat_offer {
	int value;
	enum heat_use use;
	bool losing;
	bool freed;
	int last;
	u32 fresh;
};

/* Samples of resident pages. The first two return whether the pool has a use for more. */
bool heat_drawn(struct heat_owner owner, enum heat_past past);
bool heat_seen(struct heat_owner owner, u64 us, bool used);

/* Samples of evicted pages. The first returns the tick to pass to the second. */
u32 heat_watch(struct heat_lruvec *vec, enum heat_type type, bool used_twice);
bool heat_back(struct heat_owner owner, u32 tick, bool wanted);
void heat_waited(struct heat_owner owner, u32 us);

void heat_visit(struct heat_lruvec *vec, const struct heat_visit *visit);
void heat_rate(struct heat_lruvec *vec, const struct reclaim_supply *supply,
	       const struct heat_moment *moment, struct heat_offer *offers);

bool heat_has_risen(const struct heat_lruvec *vec, enum heat_type type, int last, bool freed);
u32 heat_of_pool(const struct heat_lruvec *vec, enum heat_type type, int price);
const char *heat_explain(struct heat_lruvec *vec, int price, bool hot, u32 *heat);
void heat_settle(struct heat_lruvec *vec, enum heat_settle how);

#endif
