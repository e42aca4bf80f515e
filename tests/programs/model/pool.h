/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_POOL_H
#define MODEL_POOL_H

#include "module/table.h"

#define TIERS 4

/* Pages that are equally popular. Each unit of @departures takes all of them but 1/e. */
struct tier {
	double popularity, resident, departures;
};

/* A page that the module watches, and the pool's @progress at which it is wanted again */
struct lost_page {
	u64 position;
	double due;
};

/*
 * A tenant's cache or its heap. Its pages are counted and not listed, except for those that the
 * module watches. The least popular go first, and of those that are read in order the oldest.
 */
struct pool {
	double full_pages, touches_per_s, skew;
	bool in_order;
	/* The share of its misses for which the task waits, and for how long it then does */
	double waits, wait_s;
	struct heat_lruvec *vec;
	enum heat_type type;

	struct tier tiers[TIERS];
	int nr_tiers;
	/* Those that exist, those in memory, and those of them that have had a second use */
	double pages, size, reused;
	/* Touches, and evictions, since the start */
	double progress, evicted;
	/* Since the measurement began */
	double touches, misses;
	/* A binary heap, from index 1 */
	struct lost_page *lost;
	size_t nr_lost;
};

void pool_start(struct pool *pool, bool resident);
void pool_free(struct pool *pool);
double pool_miss_share(const struct pool *pool);
double pool_intake_share(const struct pool *pool);
double pool_touches_until_use(const struct pool *pool, int tier);
bool pool_draw_used_twice(const struct pool *pool);
void pool_touch(struct pool *pool, double touches);
void pool_evict(struct pool *pool, double pages, bool watch);

#endif
