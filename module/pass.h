/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_PASS_H
#define MEMCG_HEAT_PASS_H

#include "roster.h"

/**
 * struct heat_pass - once through a tree's memcgs; all zeroes is a pass that has ended
 * @root: the top of the tree
 * @position: the memcg that was returned last; the pass holds a reference
 * @last: around the tree: the memcg to end with, likewise; NULL in a roll call
 * @wraps: around the tree: how often the pass has come by the root
 * @roll: in a roll call: how far it has got
 * @root_due: in a roll call: the root is to follow the roster's memcgs
 */
struct heat_pass {
	struct mem_cgroup *root;
	struct mem_cgroup *position;
	struct mem_cgroup *last;
	int wraps;
	struct heat_roll roll;
	bool root_due;
};

void heat_pass_around(struct heat_pass *pass, struct mem_cgroup *root, int behind_id);
void heat_pass_by_roster(struct heat_pass *pass, struct heat_tree *tree, int list, int min_order,
			 bool with_root);
struct mem_cgroup *heat_pass_next(struct heat_pass *pass);
void heat_pass_end(struct heat_pass *pass);

/* The memcg at hand was worth the call. */
static inline void heat_pass_hit(struct heat_pass *pass)
{
	pass->roll.misses = 0;
}

#endif
