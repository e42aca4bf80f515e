/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_TABLE_H
#define MEMCG_HEAT_TABLE_H

#include <linux/atomic.h>
#include <linux/spinlock.h>

#include "policy.h"

struct mem_cgroup;

enum heat_override { HEAT_OVERRIDE_NONE, HEAT_OVERRIDE_FIRST, HEAT_OVERRIDE_LAST };
enum heat_harm { HEAT_HARM_NONE, HEAT_HARM_REFAULTS, HEAT_HARM_SCANS, HEAT_NR_HARMS };

/**
 * struct heat_record - what harm.c knows of a memcg
 * @lost: pages that it has lost to others since the last review
 * @refaulted: the low bits of its count of refaults at that time
 * @unmissed: pages that it has lost since it last missed enough of them
 * @waited: reviews for which those have been many
 * @trust: reviews for which its last misses vouch for it
 */
struct heat_record {
	u32 lost;
	u32 refaulted;
	u16 unmissed;
	u8 waited;
	u8 trust;
};

/**
 * struct heat_lruvec - what the module keeps for one memcg on one node
 * @id: the memcg's css.id
 * @nid: the node
 * @generation: tells it from nearly all earlier owners of @id
 * @override: an enum heat_override; the same on each node, and override.c guards it
 * @tree: set once, by the first reclaim from the tree below this memcg
 * @lock: guards @record, @rating, and writes to the next two. It nests in the page cache's.
 * @heat: the rating's, for those without the lock
 * @watch_shift: likewise
 * @level: as of the latest change to @rating
 * @harm: an enum heat_harm, while a tree has stepped back for its sake
 * @unheard: watched pages that came back while @lock was held. An update may be lost.
 * @record: the guard's account
 * @rating: the policy's account
 * @futile: pages scanned since a visit was last worth it. A hint, so an update may be lost.
 * @anon: its anonymous pages at the last survey. A hint too.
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
	u8 harm;
	u8 unheard;
	struct heat_record record;
	struct heat_rating rating;

	u32 futile;
	u32 anon;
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
