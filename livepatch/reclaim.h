/* SPDX-License-Identifier: GPL-2.0 */
/* What module/ may ask about reclaim. It means the same on every kernel. */
#ifndef MEMCG_HEAT_RECLAIM_H
#define MEMCG_HEAT_RECLAIM_H

#include <linux/memcontrol.h>

struct scan_control;

/**
 * struct reclaim_request - one call for memory from the cgroups of a tree, on one node
 * @sc: the kernel's own account of it
 * @root: the top of the tree; never NULL
 * @pgdat: the node
 * @goal: pages that the caller wants
 * @reclaimed_before: reclaim_progress() when the walk began
 * @tree_pages: about how many pages of the tree it could take
 * @priority: stock reclaim would scan 1 / 2^@priority of each memcg
 * @last_chance: if the walk misses its goal, the kernel goes on to the priorities of a crisis
 * @memcg_lru: the walk stands in for MGLRU's memcg LRU, not for the tree walk
 * @boost: no memory is short; kswapd is fighting fragmentation
 * @optional: a @boost from which nothing escalates if the walk finds no page
 * @may_shrink: it may enter file systems, without which the largest shrinkers refuse
 */
struct reclaim_request {
	struct scan_control *sc;
	struct mem_cgroup *root;
	struct pglist_data *pgdat;
	unsigned long goal;
	unsigned long reclaimed_before;
	unsigned long tree_pages;
	int priority;
	bool last_chance;
	bool memcg_lru;
	bool boost;
	bool optional;
	bool may_shrink;
};

/* MGLRU takes so many pages, however few are asked for. */
#define RECLAIM_BATCH	64

/**
 * struct reclaim_supply - pages of a memcg that a request could take
 * @file: page cache
 * @anon: anonymous pages, if they have anywhere to go
 * @anon_spared: a visit scans @anon only if it digs
 * @batch: the fewest pages that a visit can be expected to take
 */
struct reclaim_supply {
	unsigned long file;
	unsigned long anon;
	bool anon_spared;
	unsigned long batch;
};

/* For background work, on any CPU */
struct workqueue_struct *reclaim_workqueue(void);

/* The kernel's own count of global reclaim since boot. Not reentrant. */
unsigned long reclaim_pages_scanned(void);

unsigned long reclaim_lru_pages(struct mem_cgroup *memcg, int nid);
/* Without anonymous pages that have nowhere to go */
unsigned long reclaim_takeable_pages(struct mem_cgroup *memcg, int nid);
unsigned long reclaim_slab_pages(struct mem_cgroup *memcg, int nid);

unsigned long reclaim_progress(const struct reclaim_request *request);
bool reclaim_goal_met(const struct reclaim_request *request);
/* Counts pages towards the goal that are about to come free. */
void reclaim_expect(const struct reclaim_request *request, unsigned long pages);
bool reclaim_can_swap(const struct reclaim_request *request, struct mem_cgroup *memcg);
unsigned long reclaim_tree_pages(const struct reclaim_request *request);
void reclaim_supply(const struct reclaim_request *request, struct mem_cgroup *memcg,
		    struct reclaim_supply *supply);
void reclaim_shrink_slab(const struct reclaim_request *request, struct mem_cgroup *memcg,
			 int priority);

/* Effective protection derives from the parent's, so it has to be computed top-down. */
void reclaim_protect(struct mem_cgroup *root, struct mem_cgroup *memcg);
void reclaim_protect_path(struct mem_cgroup *root, struct mem_cgroup *memcg);
/* Usage above memory.min and memory.low, as last computed */
unsigned long reclaim_unprotected_pages(struct mem_cgroup *root, struct mem_cgroup *memcg);

#endif
