/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_TREE_H
#define MEMCG_HEAT_TREE_H

#include <linux/memcontrol.h>
#include <linux/workqueue.h>

#include "walk.h"

/**
 * struct heat_tree - what the walks below one memcg, on one node, have in common
 * @root: that memcg; it outlives this structure
 * @nid: the node
 * @cursor: for each stage, the ID of the latest victim
 * @slab_debt: pages scanned for which no slab has been shrunk yet
 * @roster: who has what to give, if the tree is large and has been surveyed
 * @survey: renews @roster; holds a reference to @root from being queued until it ends
 * @surveyed_at: when the latest survey began or ended
 * @pages: the tree's pages when that was asked for
 * @members: how many memcgs it met
 * @surveys: how many have been made
 * @toured_at: when kswapd last toured the whole tree before a steered round; only it uses this
 */
struct heat_tree {
	struct mem_cgroup *root;
	int nid;
	int cursor[HEAT_NR_STAGES];
	atomic_long_t slab_debt;
	struct heat_roster __rcu *roster;
	struct work_struct survey;
	unsigned long surveyed_at;
	unsigned long pages;
	unsigned int members;
	unsigned long surveys;
	unsigned long toured_at;
};

struct heat_tree *heat_tree_of(struct mem_cgroup *root, int nid);
void heat_tree_free(struct heat_tree *tree);

unsigned int heat_tree_size(struct mem_cgroup *root);
struct mem_cgroup *heat_tree_get(struct mem_cgroup *root, int id);
struct mem_cgroup *heat_tree_step(struct mem_cgroup *root, struct mem_cgroup *memcg);

#endif
