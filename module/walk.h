/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_WALK_H
#define MEMCG_HEAT_WALK_H

#include <linux/memcontrol.h>

#include "override.h"
#include "pass.h"

struct reclaim_request;

/* A walk goes through these in order, and ends as soon as its goal is met. */
enum heat_stage {
	/* Those that the operator has marked to go first */
	HEAT_STAGE_FIRST,
	/* The cold, each within its allowance */
	HEAT_STAGE_COLD,
	/* The cold, if an allowance held any of them back */
	HEAT_STAGE_COLD_PRESSED,
	HEAT_STAGE_WARM,
	HEAT_STAGE_WARM_PRESSED,
	/* Everyone else, if the operator has marked any to go last */
	HEAT_STAGE_ALL_BUT_LAST,
	/* Everyone, once, with the stock budget */
	HEAT_STAGE_STOCK,
	/* Everyone, hot or rationed too, if the kernel's next step would be to break memory.low */
	HEAT_STAGE_HOT,
	HEAT_NR_STAGES
};

/**
 * struct heat_turn - the walk's order to visit one memcg
 * @memcg: the victim; the walk holds a reference until its next step
 * @priority: scan 1 / 2^@priority of its lists
 * @dig: scan the lists that the kernel would spare for the node as a whole, too
 * @anon_only: scan no page cache, as the victim has next to none
 * @stock: a visit as the kernel would make it, slab included
 * @slab: if not 0, the victim's slab is scanned as deep as its lists, for so many pages
 * @budget: pages that the visit is expected to scan
 * @size: pages that the victim seems able to give
 */
struct heat_turn {
	struct mem_cgroup *memcg;
	int priority;
	bool dig;
	bool anon_only;
	bool stock;
	unsigned long slab;
	unsigned long budget;
	unsigned long size;
};

/* All zeroes is a walk that has ended. */
struct heat_walk {
	const struct reclaim_request *request;
	struct heat_tree *tree;
	/* The override of the tree's root */
	enum heat_override top;
	/* The tree is large, and the passes by heat are roll calls. */
	bool by_roster;
	/* The roster has listed a memcg under a class that it has since left. */
	bool misled;
	struct heat_turn turn;
	bool visited;
	unsigned long reclaimed;
	/* Slab pages that will come free, and that the kernel has not been told of */
	unsigned long untold;
	unsigned long stage_budget;
	int stock_priority;
	/* For the guard: the stock pass was whole */
	bool covered;
	/* The task's CPU time when it last freed a page */
	u64 progress_ns;
	/* What the passes so far have found: memcgs of which classes, and the largest victim */
	unsigned int classes_seen;
	unsigned long largest_ever;
	/* A stage has had to start over, and no overdraft stands in for a turn from then on. */
	bool ignore_overdrafts;

	enum heat_stage stage;
	unsigned long budget;
	bool held_back;
	bool spared_low;
	bool stage_prepaid;

	struct heat_pass pass;
	int priority;
	unsigned long largest;
	unsigned long pass_budget;
	unsigned long visit_limit;
	unsigned int pass_turns;
	/* A memcg has paid for its turn out of its overdraft; and passes with no other turns */
	bool pass_prepaid;
	unsigned int empty_passes;
};

void heat_walk_begin(struct heat_walk *walk, const struct reclaim_request *request);
struct mem_cgroup *heat_walk_next(struct heat_walk *walk);
void heat_walk_visited(struct heat_walk *walk, unsigned long scanned, unsigned long reclaimed);
unsigned long heat_walk_shrank_slab(struct heat_walk *walk, unsigned long objects,
				    unsigned long pages);
void heat_walk_give_up(struct heat_walk *walk);
void heat_walk_end(struct heat_walk *walk);

#endif
