/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A policy turns what happened to a memcg into heat. It is arithmetic on struct
 * heat_rating alone, with time passed in, so the same files build for user space.
 */
#ifndef MEMCG_HEAT_POLICY_H
#define MEMCG_HEAT_POLICY_H

#include <linux/types.h>

enum heat_level { HEAT_COLD, HEAT_WARM, HEAT_HOT, HEAT_NR_LEVELS };

struct heat_params {
	u32 warm_threshold;
	u32 hot_threshold;
	u32 max_heat;
	u32 decay_interval_ms;
	u32 decay_step;
};

/* One memcg on one node. All zeroes is a memcg of which nothing is known. */
struct heat_rating {
	u64 decayed_ms;
	u32 heat;

	/* rfc */
	u64 activations;

	/* adaptive: sums that fade with each tick */
	u64 tick_ms;
	u64 cost;
	u64 taken;
	u64 self_evicted;
	/* adaptive: pages scanned in this tick, and the size at the last visit */
	u64 scanned;
	u64 size;
};

/**
 * struct heat_visit - what one scan of a memcg's LRU lists did, in pages
 * @scanned: pages looked at
 * @reclaimed: pages freed
 * @size: pages left on the lists
 * @activations: the kernel's running count of refaults that it activated
 * @own_limit: the memcg's own limit caused the scan, not competition for memory
 * @root: this is the root memcg
 */
struct heat_visit {
	u64 scanned;
	u64 reclaimed;
	u64 size;
	u64 activations;
	bool own_limit;
	bool root;
};

/**
 * struct heat_policy - a way to rate memcgs
 * @age: brings a rating up to date; comes before every other use of it
 * @visit: rates a scan
 * @refault: optional; rates one folio coming back, @sequential if it follows the
 *	previous one in its file
 * @allowance: optional; how much of a cold memcg of that size may be scanned for now,
 *	as long as other cold memcgs can supply the rest
 */
struct heat_policy {
	void (*age)(struct heat_rating *r, const struct heat_params *p, u64 now_ms);
	void (*visit)(struct heat_rating *r, const struct heat_params *p,
		      const struct heat_visit *visit);
	void (*refault)(struct heat_rating *r, const struct heat_params *p, u64 now_ms, u64 pages,
			bool sequential);
	u64 (*allowance)(const struct heat_rating *r, u64 size);
};

extern const struct heat_policy heat_policy_adaptive;
extern const struct heat_policy heat_policy_rfc;
extern const struct heat_policy heat_policy_alike;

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
