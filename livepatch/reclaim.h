/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What module/ may ask of the kernel's reclaim. It means the same on every kernel, and in the
 * model of tests/programs/model.
 */
#ifndef MEMCG_HEAT_RECLAIM_H
#define MEMCG_HEAT_RECLAIM_H

#include <linux/types.h>

#include "module/policy.h"

struct mem_cgroup;
struct scan_control;

/* The least that the kernel reclaims at once */
#define RECLAIM_BATCH		32UL
/* An idle page may survive two scans, which only clear the marks of its last use. */
#define RECLAIM_MAX_SCANS	3

/**
 * struct reclaim_request - one call for memory from the cgroups of a tree, on one node
 * @sc: the kernel's own account of it, or NULL if it is only imagined
 * @root: the top of the tree; never NULL
 * @nid: the node
 * @goal: pages that the caller wants
 * @reclaimed_before: its count of them when the walk began
 * @tree_pages: about how many pages of the tree it could take
 * @tree_size: with those that it cannot swap, so that swap running out does not change it
 * @kswapd: the caller is
 * @worker: the caller is the module's stand-in for kswapd at a parent's limit
 * @at_limit: @root is such a parent
 * @memcg_lru: the kernel's own walk is MGLRU's memcg LRU, and not the tree walk
 * @optional: no memory is short, and nothing escalates if the walk finds no page
 * @may_swap: the caller permits it
 * @may_shrink: it may enter file systems, without which the largest shrinkers refuse
 * @paced: the tree is stalling so badly that systemd-oomd may kill whoever is scanned most
 * @passed_over: set by the walk, as are the rest: a task has left slow work for others
 * @spared_swap: some of that is swapping
 * @swap_scans: pages that it has scanned in order to swap
 */
struct reclaim_request {
	struct scan_control *sc;
	struct mem_cgroup *root;
	int nid;
	unsigned long goal;
	unsigned long reclaimed_before;
	unsigned long tree_pages;
	unsigned long tree_size;
	bool kswapd;
	bool worker;
	bool at_limit;
	bool memcg_lru;
	bool optional;
	bool may_swap;
	bool may_shrink;
	bool paced;
	bool passed_over;
	bool spared_swap;
	unsigned long swap_scans;
};

/* Whether a task cannot go on until this is done */
static inline bool reclaim_is_awaited(const struct reclaim_request *request)
{
	return !request->kswapd && !request->worker;
}

/**
 * struct reclaim_supply - the pages of a memcg
 * @size: those on the lists of each type
 * @spare: those of them that are above its protection and have anywhere to go, and @slab
 * @slab: reclaimable slab, if the memcg is mostly that. It counts as cache.
 * @at_risk: it has pages under memory.low that the kernel's own walk would take too soon
 * @swappiness: the setting that applies to it
 */
struct reclaim_supply {
	unsigned long size[HEAT_NR_TYPES];
	unsigned long spare[HEAT_NR_TYPES];
	unsigned long slab;
	bool at_risk;
	int swappiness;
};

/**
 * struct reclaim_scan - the plan for one visit
 * @size: the pages that it could take
 * @slab: those of them that are slab
 * @pages: about how many to look at
 * @wanted: it ends when it has freed so many
 * @swap: it takes anonymous pages, and not cache
 * @lazyfree: it is after pages that were freed by MADV_FREE
 * @scanned: @pages, which the scan raises if the kernel has gone further
 * @dirty: set by the scan: it has found the cache dirty or under writeback
 */
struct reclaim_scan {
	unsigned long size;
	unsigned long slab;
	unsigned long pages;
	unsigned long wanted;
	bool swap;
	bool lazyfree;
	unsigned long scanned;
	bool dirty;
};

/* For background work, on any CPU */
struct workqueue_struct *reclaim_workqueue(void);
/* The kernel's own count of global reclaim since boot. Not reentrant. */
unsigned long reclaim_pages_scanned(void);
/* Of the calling task */
u64 reclaim_cpu_time_ns(void);
bool reclaim_is_dying(void);

bool reclaim_swap_is_quick(void);

/* Fills in what kswapd would ask of a node. Returns false if there are no memcgs. */
bool reclaim_imagine(struct reclaim_request *request, int nid);
unsigned long reclaim_lru_pages(struct mem_cgroup *memcg, int nid);
void reclaim_measure_tree(struct reclaim_request *request);
bool reclaim_is_stalling(struct mem_cgroup *root);
bool reclaim_can_swap(const struct reclaim_request *request, struct mem_cgroup *memcg);
bool reclaim_goal_met(const struct reclaim_request *request);
/* Whether the kernel's own walk would go on, although the goal is met */
bool reclaim_wants_reserve(const struct reclaim_request *request);
/* Takes the watermarks back to their usual height. Returns whether that has met the goal. */
bool reclaim_end_boost(const struct reclaim_request *request);

/* Effective protection derives from the parent's, so it has to be computed top-down. */
void reclaim_protect(struct mem_cgroup *root, struct mem_cgroup *memcg);
void reclaim_protect_path(struct mem_cgroup *root, struct mem_cgroup *memcg);
/* Usage above memory.min and memory.low, as last computed */
unsigned long reclaim_unprotected_pages(struct mem_cgroup *root, struct mem_cgroup *memcg);
void reclaim_supply(const struct reclaim_request *request, struct mem_cgroup *memcg,
		    struct reclaim_supply *supply);

/* These two credit the request with what they free. The first returns that, too. */
unsigned long reclaim_scan(const struct reclaim_request *request, struct mem_cgroup *memcg,
			   struct reclaim_scan *scan);
void reclaim_shrink_slab(const struct reclaim_request *request, struct mem_cgroup *memcg,
			 int priority);

#endif
