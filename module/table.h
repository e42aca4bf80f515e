/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_TABLE_H
#define MEMCG_HEAT_TABLE_H

#include <linux/atomic.h>
#include <linux/spinlock.h>

#include "policy.h"

struct mem_cgroup;

enum heat_override { HEAT_OVERRIDE_NONE, HEAT_OVERRIDE_FIRST, HEAT_OVERRIDE_LAST };

/**
 * struct heat_lruvec - what the module keeps for one memcg on one node
 * @id: the memcg's css.id
 * @nid: the node
 * @generation: tells it from nearly all earlier owners of @id
 * @override: an enum heat_override; the same on each node, and override.c guards it
 * @tree: set once, by the first reclaim from the tree below this memcg
 * @lock: guards @rating, and writes to @heat and @watch_shift. It nests in the page cache's.
 * @heat: the rating's, for those without the lock
 * @watch_shift: likewise
 * @level: as of the latest change to @rating
 * @rating: the policy's account
 * @futile: pages scanned since a visit was last worth it. A hint, so an update may be lost.
 * @reclaimed: the counters in the table of cgroups
 * @refaulted: likewise
 */
struct heat_lruvec {
	int id;
	u16 nid;
	u8 generation;
	u8 override;
	struct heat_tree *tree;

	raw_spinlock_t lock;
	u32 heat;
	u8 watch_shift;
	u8 level;
	struct heat_rating rating;

	unsigned long futile;
	atomic_long_t reclaimed[HEAT_NR_LEVELS];
	atomic_long_t refaulted;
};

int heat_table_init(void);
void heat_table_exit(void);

void heat_table_add(struct mem_cgroup *memcg);
void heat_table_remove(struct mem_cgroup *memcg);
void heat_table_drop_orphans(void);

struct heat_lruvec *heat_table_find(struct mem_cgroup *memcg, int nid);
struct heat_lruvec *heat_table_find_id(int id, int nid);
struct heat_tree *heat_table_tree(struct mem_cgroup *root, int nid);

#endif
