/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_ROSTER_H
#define MEMCG_HEAT_ROSTER_H

#include "heat.h"

struct heat_tree;
struct mem_cgroup;

/* A roster has a list for each class, and this one for slab. */
#define HEAT_ROSTER_SLAB	HEAT_NR_CLASSES

/**
 * struct heat_roll - a roll call: once through one list of a roster, from the large down
 * @tree: whose roster it is
 * @list: an enum heat_class, or HEAT_ROSTER_SLAB
 * @rank: the ring that is being called; its memcgs had 2^(@rank / 2) pages, or up to twice that
 * @min_rank: where the call ends
 * @serial: of the roster that @slot belongs to
 * @slot: where in the ring it is
 * @left: how many of the ring have yet to be called
 * @misses: how many in a row gave nothing
 * @stale: it has seen signs that the roster is out of date
 */
struct heat_roll {
	struct heat_tree *tree;
	int list;
	int rank;
	int min_rank;
	unsigned long serial;
	u32 slot;
	u32 left;
	unsigned int misses;
	bool stale;
};

int heat_rosters_init(void);
void heat_rosters_exit(void);

void heat_roster_attach(struct heat_tree *tree);
void heat_roster_detach(struct heat_tree *tree);

bool heat_roster_applies(struct heat_tree *tree);
void heat_roster_renew(struct heat_tree *tree, unsigned long tree_pages, bool fell_short);
unsigned int heat_roster_classes(struct heat_tree *tree);
unsigned long heat_roster_largest(struct heat_tree *tree, int list, int below_order);

void heat_roll_begin(struct heat_roll *roll, struct heat_tree *tree, int list, int min_order);
struct mem_cgroup *heat_roll_next(struct heat_roll *roll);

#endif
