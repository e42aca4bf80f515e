/* SPDX-License-Identifier: GPL-2.0 */
/* The memcgs below one that is reclaimed from: the root, or a parent at its limit. */
#ifndef MEMCG_HEAT_TREE_H
#define MEMCG_HEAT_TREE_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/limits.h>
#include <linux/minmax.h>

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
		atomic_t pages;
	} victims[HEAT_NR_STAGES][HEAT_STAGE_VICTIMS];
	/* The stages before this one have dearer memory to spare. */
	int stages;
	/* The ID of a memcg to probe, or 0 */
	int probe;
	/* The override of the tree's root, which sets nobody in the tree apart */
	enum heat_override top;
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
 * struct heat_tree - what the walks below one memcg, on one node, have in common
 * @roster: the result of the latest survey
 * @surveys: how many there have been
 * @surveyed_at: when it ended
 * @writes: heat_settings.writes when it began
 * @members: how many memcgs it met
 * @evicted: pages lost since then
 * @slab_debt: pages that walks have taken, for which no slab has been shrunk yet
 * @slab_paid_at: when slab last was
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

	atomic_long_t evicted ____cacheline_aligned_in_smp;
	atomic_long_t slab_debt;
	unsigned long slab_paid_at;

	unsigned long surveying;
	unsigned long untimed;
	struct heat_peers peers;
	struct heat_roster draft;
};

#endif
