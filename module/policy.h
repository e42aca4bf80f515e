/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The policies turn what happened to a memcg into heat. They are arithmetic on the structures
 * below, with time passed in.
 */
#ifndef MEMCG_HEAT_POLICY_H
#define MEMCG_HEAT_POLICY_H

#include <linux/minmax.h>
#include <linux/types.h>

/* A tree has turned over when it has lost as many pages as it holds. */
#define HEAT_TURNOVER_TICKS	256
/* Of a pool's clock, so many bits are kept with each watched page. */
#define HEAT_TICK_BITS		22
/* Rates, values and prices are logarithms, with so many steps for a factor of two. */
#define HEAT_DOUBLING		16
/* They are below this, and 0 is less than any that can be earned. */
#define HEAT_MAX_VALUE		4096

/* Values are known to no better than a factor of four, so pools within that share a loss. */
#define HEAT_BAND		(2 * HEAT_DOUBLING)
/* A miss is at most so many times cheaper or dearer than a usual one. */
#define HEAT_COST_RANGE		64

enum heat_level { HEAT_COLD, HEAT_WARM, HEAT_HOT, HEAT_NR_LEVELS };
/* As the kernel indexes its lists */
enum heat_type { HEAT_ANON, HEAT_FILE, HEAT_NR_TYPES };

/* What the evidence says of a pool */
enum heat_use {
	/* Cache that nobody has used a second time */
	HEAT_READ_ONCE,
	/* Its value rests on how long it has been silent. */
	HEAT_SILENT,
	/* Its value rests on hits. */
	HEAT_IN_USE,
};

/* What the kernel knows of the use of a page */
enum heat_past { HEAT_PAST_ONCE, HEAT_PAST_TWICE, HEAT_PAST_FREED };

struct heat_params {
	u32 warm_threshold;
	u32 hot_threshold;
	u32 max_heat;
	u32 decay_interval_ms;
	u32 decay_step;
};

/**
 * struct heat_pool - a memcg's file pages or its anonymous pages, on one node
 * @exposure: for how long its samples have been watched, in microseconds, summed
 * @absent: watched pages that have not come back, fading
 * @heard_ms: the low bits of the time from which its silence counts
 * @size: its pages when last measured, less what it has lost since
 * @peak: the most that it has lately had; 0 until it is measured
 * @lost: pages that it has lately lost to competition, and that could be watched
 * @intake: pages that it has lately taken in
 * @futile: the walk's: pages scanned since a visit was last worth it. An update may be lost.
 * @tick: its clock, which wraps
 * @timed: watched pages that have lately come back
 * @waited_us: for how long tasks have waited in @timed misses
 * @hits: samples that were wanted within @exposure
 * @last: the rate at the latest hit; may be read without the lock
 * @held: an earlier rate, on its way down by decay
 * @value: as of the latest survey; may be read without the lock
 * @shift: one in 2^@shift of the pages that it loses is watched; may be read without the lock
 * @unheard: watched pages that came back while the lock was held. An update may be lost.
 * @ahead: the walk's: batches that it has given beyond its turns. An update may be lost.
 * @votes: above 0 if most of its latest samples had been used only once
 */
struct heat_pool {
	u64 exposure;
	u32 absent;
	u32 heard_ms;
	u32 size;
	u32 peak;
	u32 lost;
	u32 intake;
	u32 futile;
	u32 tick:HEAT_TICK_BITS;
	u32 timed:32 - HEAT_TICK_BITS;
	u32 waited_us;
	u16 hits;
	s16 last;
	s16 held;
	s16 value;
	u8 shift;
	u8 unheard;
	u8 ahead;
	s8 votes;
};

/**
 * struct heat_rating - one memcg on one node; all zeroes if nothing is known of it
 * @decayed_ms: when the present interval of decay began
 * @now_us: adaptive: the time up to which the pools have been aged
 * @activations: rfc: the kernel's count at the last visit
 * @measured_ms: adaptive: the low bits of the time of its latest survey, or 0
 * @dropped: cache that the latest survey has missed, and that a visit may yet report
 * @freed: its file lists hold pages that it has given up with MADV_FREE
 * @pools: under rfc, only their sizes are kept
 */
struct heat_rating {
	u64 decayed_ms;
	union {
		u64 now_us;
		u64 activations;
	};
	u32 measured_ms;
	u16 dropped;
	bool freed;
	struct heat_pool pools[HEAT_NR_TYPES];
};

/**
 * struct heat_costs - what a miss takes on this host
 * @read_us: for each type, a read that a task waits for
 * @quick_swap: swap is in memory
 */
struct heat_costs {
	u32 read_us[HEAT_NR_TYPES];
	bool quick_swap;
};

/**
 * struct heat_market - the pools that a tree can take from; starts as zeroes
 * @lowest: the lowest value among them
 * @lowest_in_use: that among those in use
 * @lowest_read_once: that among cache that was read once
 * @highest: the highest value
 * @missing: a pool in use is losing pages, or is about to
 */
struct heat_market {
	int lowest;
	int lowest_in_use;
	int lowest_read_once;
	int highest;
	bool missing;
};

enum heat_cause {
	HEAT_BY_COMPETITION,
	HEAT_BY_OWN_LIMIT,
	/* memory.reclaim */
	HEAT_BY_REQUEST,
};

/**
 * struct heat_visit - what one scan of a memcg's LRU lists did, in pages
 * @cause: why it was made
 * @scanned: pages looked at
 * @reclaimed: pages freed
 * @left: for each type, how many of them were on its lists
 * @watchable: how many of those were lost to competition, and would be seen to come back
 * @activations: the kernel's running count of refaults that it activated
 * @root: this is the root memcg
 */
struct heat_visit {
	enum heat_cause cause;
	u64 scanned;
	u64 reclaimed;
	u64 left[HEAT_NR_TYPES];
	u64 watchable[HEAT_NR_TYPES];
	u64 activations;
	bool root;
};

/* policy_adaptive.c. The first comes before each use of a rating. */
void heat_pools_age(struct heat_rating *r, const struct heat_params *p, u64 now_us);
void heat_pool_vote(struct heat_pool *pool, bool used_twice);
void heat_pool_seen(struct heat_rating *r, enum heat_type type, u64 us, bool used);
void heat_pool_watch(struct heat_pool *pool);
void heat_pool_back(struct heat_rating *r, enum heat_type type, u32 tick, bool wanted);
void heat_pool_waited(struct heat_pool *pool, u32 us);
void heat_pool_lost(struct heat_rating *r, enum heat_type type, u64 left, u64 watchable);
void heat_pool_measure(struct heat_rating *r, enum heat_type type, u64 size, u64 tick_pages);
void heat_pool_tick(struct heat_pool *pool, u32 ticks);
void heat_pool_rest(struct heat_pool *pool);
bool heat_pool_is_losing(const struct heat_pool *pool);
bool heat_pool_is_cooling(const struct heat_rating *r, enum heat_type type);
u32 heat_pool_fresh(const struct heat_pool *pool);
enum heat_use heat_pool_use(const struct heat_rating *r, enum heat_type type);
int heat_pool_value(const struct heat_rating *r, enum heat_type type,
		    const struct heat_costs *costs, int swappiness);

/* price.c */
int heat_log(u64 n);
void heat_market_add(struct heat_market *market, int value, enum heat_use use, bool losing);
int heat_market_price(const struct heat_market *market);
u32 heat_of_value(int value, int price, const struct heat_params *p);
u32 heat_as_steps(u64 heat, const struct heat_params *p);

/* policy_rfc.c. Both return the new heat. */
u32 heat_rfc_age(struct heat_rating *r, const struct heat_params *p, u32 heat, u64 now_ms);
u32 heat_rfc_visit(struct heat_rating *r, const struct heat_params *p, u32 heat,
		   const struct heat_visit *visit);

static inline enum heat_level heat_level_of(u32 heat, const struct heat_params *p)
{
	if (heat >= p->hot_threshold)
		return HEAT_HOT;
	return heat >= p->warm_threshold ? HEAT_WARM : HEAT_COLD;
}

static inline u64 heat_sub(u64 a, u64 b)
{
	return a > b ? a - b : 0;
}

#endif
