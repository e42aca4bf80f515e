/* SPDX-License-Identifier: GPL-2.0 */
/* The memcgs below one that is reclaimed from: the root, or a parent at its limit. */
#ifndef MEMCG_HEAT_TREE_H
#define MEMCG_HEAT_TREE_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/limits.h>
#include <linux/minmax.h>
#include <linux/workqueue.h>

#include "table.h"

/* The order of victims */
enum heat_stage {
	/* Marked by the operator */
	HEAT_STAGE_FIRST,
	/* The cold: the cache of removed cgroups, of streams, of the idle, and of the rest */
	HEAT_STAGE_DEAD,
	HEAT_STAGE_STREAM,
	HEAT_STAGE_IDLE,
	HEAT_STAGE_UNTESTED,
	/* The cold that have little but anonymous memory */
	HEAT_STAGE_ANON,
	HEAT_STAGE_WARM,
	HEAT_STAGE_HOT,
	HEAT_NR_STAGES,
	/* Marked by the operator, or protected. Only the kernel's own walk takes from these. */
	HEAT_STAGE_LAST = HEAT_NR_STAGES
};

#define HEAT_STAGE_VICTIMS	16

/* A hint: it holds no references, and may be read while it is rewritten. */
struct heat_roster {
	/* For each stage, its largest memcgs. An ID of 0 ends the list. */
	struct heat_victim {
		int id;
		/* What it has to give, besides @fresh */
		atomic_t pages;
		/* Pages that go only after all stages have given their others */
		u32 fresh;
	} victims[HEAT_NR_STAGES][HEAT_STAGE_VICTIMS];
	/* A bit for each stage whose list may have left out a memcg with pages to give */
	unsigned long overflow;
	/* The stages before this one have dearer memory to spare. */
	int stages;
	/* The ID of a memcg to probe, or 0 */
	int probe;
	/* The override of the tree's root, which sets nobody in the tree apart */
	enum heat_override top;
	/* There is enough cache to keep a task that waits for memory from swapping. */
	bool has_cache;
	/* The tree is giving up pages that are missed. */
	bool misses;
};

/**
 * struct heat_marks - what walks have found out about a stage's victims; a bit for each
 * @claimed: a reclaimer is visiting it
 * @slow: until the next survey, it is no use to a task that waits for memory
 * @dirty: nor is its cache to anybody else, as that waits for the disk
 * @turn: no bits, but how often a victim has been chosen
 */
struct heat_marks {
	unsigned long claimed;
	unsigned long slow;
	unsigned long dirty;
	atomic_t turn;
};

/**
 * struct heat_worker - livepatch/worker.c's state for a parent at its limit
 * @credit: pages that it may scan in order to swap
 * @stages: the tasks' reclaim_request.passed_over, since it last ran
 * @busy: held from when @work is queued to its end, along with a reference to @root
 * @may_swap: that of the task which has queued it
 * @root: the top of the tree; set along with the next two on first use
 * @nid: the node
 * @work: one walk
 */
struct heat_worker {
	atomic_long_t credit;
	atomic_t stages;
	unsigned long busy;
	bool may_swap;
	struct mem_cgroup *root;
	int nid;
	struct work_struct work;
};

static inline enum heat_override heat_override_in(const struct heat_roster *roster,
						  const struct heat_lruvec *vec)
{
	enum heat_override override = READ_ONCE(vec->override);

	return override == READ_ONCE(roster->top) ? HEAT_OVERRIDE_NONE : override;
}

static inline void heat_victim_set(struct heat_victim *victim, unsigned long pages)
{
	atomic_set(&victim->pages, min_t(unsigned long, pages, INT_MAX));
}

/**
 * struct heat_review - what harm.c knows of a tree. Only surveys write to it.
 * @victim: the ID of the memcg for whose sake the tree has stepped back, or 0
 * @harm: what it suffered
 * @warned: the last review found a victim
 * @contested: it found a small memcg missing its pages, and no large one
 * @left: reviews before the tree may be steered again
 * @pause: how many that were at first, less the sound ones since
 * @suspect: the ID of a memcg that is being spared without evidence
 * @probes: how many more it is to have
 * @evicted: pages lost since the last review
 */
struct heat_review {
	int victim;
	enum heat_harm harm;
	bool warned;
	bool contested;
	int left;
	int pause;
	int suspect;
	int probes;
	unsigned long evicted;
};

/**
 * struct heat_tree - what the walks below one memcg, on one node, have in common
 * @roster: the result of the latest survey
 * @surveys: how many there have been
 * @surveyed_at: when it ended
 * @writes: heat_settings.writes when it began
 * @members: how many memcgs it met
 * @pages: the size of the tree then
 * @review: the guard's account
 * @evicted: pages lost since the latest survey
 * @vain: pages that walks have scanned in vain since the last review
 * @vain_id: the memcg that they last scanned so
 * @slab_debt: pages that walks have taken, for which no slab has been shrunk yet
 * @slab_paid_at: when slab last was
 * @marks: for each stage of @roster
 * @worker: does the slow work at a parent's limit
 * @surveying: held by the one task that may use the members below
 * @untimed: pages lost that have yet to make a tick
 * @peers: the policy's account of the survey under way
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
	struct heat_marks marks[HEAT_NR_STAGES];
	struct heat_worker worker;

	unsigned long surveying;
	unsigned long untimed;
	struct heat_peers peers;
	struct heat_roster draft;
};

#endif
