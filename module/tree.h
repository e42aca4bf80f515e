/* SPDX-License-Identifier: GPL-2.0 */
/* The memcgs below one that is reclaimed from: the root, or a parent at its limit. */
#ifndef MEMCG_HEAT_TREE_H
#define MEMCG_HEAT_TREE_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/workqueue.h>

#include "roster.h"

/**
 * struct heat_worker - livepatch/worker.c's state for a parent at its limit
 * @credit: pages that it may scan in order to swap, while it is paced
 * @busy: held from when @work is queued to its end, along with a reference to @root
 * @may_swap: that of the task which has queued it
 * @root: the top of the tree; set along with the next two on first use
 * @nid: the node
 * @work: one walk
 */
struct heat_worker {
	atomic_long_t credit;
	unsigned long busy;
	bool may_swap;
	struct mem_cgroup *root;
	int nid;
	struct work_struct work;
};

/**
 * struct heat_review - what harm.c knows of a tree. Only surveys write to it.
 * @victim: the ID of the memcg for whose sake the tree has stepped back, or 0
 * @left: reviews before the tree may be steered again
 * @pause: how many that were at first, less the sound ones since
 * @evicted: pages lost since the last review
 */
struct heat_review {
	int victim;
	int left;
	int pause;
	unsigned long evicted;
};

/**
 * struct heat_tree - what the walks below one memcg, on one node, have in common
 * @roster: the result of the latest survey
 * @surveys: how many there have been
 * @surveyed_at: when the latest ended that reclaim has made
 * @writes: heat_settings.writes when that began
 * @members: how many memcgs it met
 * @pages: the size of the tree then
 * @review: the guard's account
 * @evicted: pages lost since the latest survey
 * @vain: pages that walks have scanned in vain since the last review
 * @vain_id: the memcg that they last scanned so
 * @slab_debt: pages that walks have taken, for which no slab has been shrunk yet
 * @slab_paid_at: when slab last was
 * @claimed: a bit for each victim of @roster that a reclaimer is visiting
 * @slow: likewise: it is no use to a task that waits for memory
 * @dirty: likewise: nor to anybody else, as it waits for the disk
 * @exhausted: a walk has come to the end of a roster whose price was at its floor
 * @turn: how often a victim has been chosen
 * @worker: does the slow work at a parent's limit
 * @surveying: held by the one task that may use the members below
 * @untimed: pages lost that have yet to make a tick
 * @rated_pages: the size of the tree at the latest survey of any kind
 * @pools: how many had pages to give at the latest survey
 * @draft: the next roster
 */
struct heat_tree {
	struct heat_roster roster;
	unsigned int surveys;
	unsigned long surveyed_at;
	int writes;
	unsigned int members;
	unsigned long pages;
	struct heat_review review;

	atomic_long_t evicted ____cacheline_aligned_in_smp;
	atomic_long_t vain;
	int vain_id;
	atomic_long_t slab_debt;
	unsigned long slab_paid_at;
	unsigned long claimed;
	unsigned long slow;
	unsigned long dirty;
	bool exhausted;
	atomic_t turn;
	struct heat_worker worker;

	unsigned long surveying;
	unsigned long untimed;
	unsigned long rated_pages;
	unsigned int pools;
	struct heat_draft draft;
};

#endif
