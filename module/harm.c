// SPDX-License-Identifier: GPL-2.0
/*
 * Leaves a tree to the kernel's own walk for a while, if the cheapest pools cost too much CPU
 * time to take from. Pinned pages look idle to every sample, and never go.
 */
#include <linux/printk.h>

#include "livepatch/memcgs.h"
#include "livepatch/reclaim.h"
#include "harm.h"
#include "settings.h"
#include "stats.h"

#define REVIEWS_PER_TURNOVER	4
/* A small tree is judged on no fewer lost pages. */
#define ENOUGH_PAGES		1024
/* Scans in vain for each page that the tree has lost */
#define MAX_VAIN		16
/* The pause doubles each time that the harm is back at once. */
#define MIN_PAUSE		REVIEWS_PER_TURNOVER
#define MAX_PAUSE		(64 * REVIEWS_PER_TURNOVER)

static void name_victim(struct heat_review *review, int nid, int id)
{
	struct heat_lruvec *vec;

	rcu_read_lock();
	vec = heat_table_find_id(id ?: review->victim, nid);
	if (vec)
		WRITE_ONCE(vec->harmed, id);
	rcu_read_unlock();
	WRITE_ONCE(review->victim, id);
}

static void step_back(struct heat_review *review, int nid, int id)
{
	review->pause = clamp(2 * review->pause, MIN_PAUSE, MAX_PAUSE);
	review->left = review->pause;
	name_victim(review, nid, id);
	heat_stat_add(HEAT_STAT_STEP_BACKS, 1);
	pr_warn_ratelimited("stepping back to stock reclaim (scans): cgroup %llu on node %d\n",
			    heat_memcg_inode(id), nid);
}

void heat_harm_review(struct heat_tree *tree, const struct reclaim_request *request,
		      unsigned long evicted)
{
	struct heat_review *review = &tree->review;
	bool on = heat_mode() == HEAT_MODE_ON;
	unsigned long vain;

	review->evicted += evicted;
	if (review->evicted <= ENOUGH_PAGES ||
	    review->evicted <= request->tree_pages / REVIEWS_PER_TURNOVER)
		return;

	vain = atomic_long_xchg(&tree->vain, 0);
	if (review->victim) {
		if (!on || !--review->left)
			name_victim(review, request->nid, 0);
	} else if (on && vain / MAX_VAIN > review->evicted) {
		step_back(review, request->nid, READ_ONCE(tree->vain_id));
	} else {
		review->pause = heat_sub(review->pause, 1);
	}
	review->evicted = 0;
}
