/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A policy turns what happened to a memcg into heat. It is arithmetic on struct
 * heat_rating alone, with time passed in, so the same files build for user space.
 */
#ifndef MEMCG_HEAT_POLICY_H
#define MEMCG_HEAT_POLICY_H

#include <linux/types.h>

enum heat_level { HEAT_COLD, HEAT_WARM, HEAT_HOT, HEAT_NR_LEVELS };

enum heat_refault_kind {
	HEAT_REFAULT_RANDOM,
	/* Follows the previous one in its file */
	HEAT_REFAULT_SEQUENTIAL,
	/* Read along with a random page fault */
	HEAT_REFAULT_AROUND,
};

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
	/* adaptive: where it stands among its peers */
	bool outranked;
	bool leading;
	bool rationed;

	/* rfc */
	u64 activations;

	/* adaptive: sums that fade with each tick */
	u64 tick_ms;
	u64 cost;
	u64 taken;
	u64 intake;
	u64 self_evicted;
	/* adaptive: scanned pages that the quota has yet to cover; the size at the last visit */
	u64 scanned;
	u64 size;
	/* adaptive: how far it may be pressed in this tick, if it is rationed */
	u64 least_size;
	/* adaptive: pages watched in this tick; the cost of those yet to be judged, and judged */
	u32 watched;
	u32 pending_cost;
	u32 judged_cost;
	/* adaptive: the cost of those that came back promptly, on demand and by readahead */
	u32 demand_cost;
	u32 along_cost;
	/* adaptive: the promptness on demand that it has kept up for some time */
	u32 proven;
};

/* An extreme among the memcgs of a node, when one last reached it, and that one's size */
struct heat_record {
	u64 set_ms;
	u64 size;
	u32 value;
};

struct heat_peers {
	struct heat_record fastest;
	struct heat_record slowest;
};

/**
 * struct heat_visit - what one scan of a memcg's LRU lists did, in pages
 * @scanned: pages looked at
 * @reclaimed: pages freed
 * @size: pages left on the lists
 * @activations: the kernel's running count of refaults that it activated
 * @own_limit: the memcg's own limit caused the scan, not competition for memory
 * @root: this is the root memcg
 * @watched: pages freed whose return will be reported as prompt, if it is
 * @planned: pages that the walk meant to scan
 * @mostly_cache: the lists hold no more anonymous memory than page cache
 */
struct heat_visit {
	u64 scanned;
	u64 reclaimed;
	u64 size;
	u64 activations;
	bool own_limit;
	bool root;
	u32 watched;
	u64 planned;
	bool mostly_cache;
};

/**
 * struct heat_policy - a way to rate memcgs
 * @age: brings a rating up to date; comes before every other use of it
 * @visit: rates a scan
 * @refault: optional; rates one folio coming back, @prompt if it was watched and left
 *	within the last second
 * @rank: optional; holds a rating against the others on its node, whenever @age has moved
 *	its tick_ms
 * @to_watch: optional; how many of the pages that the next scan frees to watch
 * @allowance: optional; how much of a memcg of that size may be scanned for now, before
 *	the rest of its level is @pressed to supply what is missing, and after
 * @explain: optional; the reason for a rating, in one word
 */
struct heat_policy {
	void (*age)(struct heat_rating *r, const struct heat_params *p, u64 now_ms);
	void (*visit)(struct heat_rating *r, const struct heat_params *p,
		      const struct heat_visit *visit);
	void (*refault)(struct heat_rating *r, const struct heat_params *p, u64 now_ms, u64 pages,
			enum heat_refault_kind kind, bool prompt);
	void (*rank)(struct heat_rating *r, const struct heat_params *p, struct heat_peers *peers);
	u32 (*to_watch)(const struct heat_rating *r);
	u64 (*allowance)(const struct heat_rating *r, u64 size, bool pressed);
	const char *(*explain)(const struct heat_rating *r, const struct heat_params *p);
};

extern const struct heat_policy heat_policy_adaptive;
extern const struct heat_policy heat_policy_rfc;
/* Only in a build with TESTING=1 */
extern const struct heat_policy heat_policy_alike, heat_policy_hoard;
extern const struct heat_policy heat_policy_wild, heat_policy_slow;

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
