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
 * @tree: set once, by the first survey of the tree below this memcg
 * @lock: guards @rating, and writes to the next three. It nests in the page cache's.
 * @heat: rfc's score, or adaptive's heat in the innermost tree that has lately been surveyed
 * @level: as last traced
 * @own_limit: for so many more sweeps, its own limit is what it loses its pages to
 * @harmed: a tree has stepped back for its sake
 * @rating: the policy's account
 * @reclaimed: counters for the table of cgroups; used only with a reference to the memcg
 * @rcu: frees the entry when the last such reference has gone
 * @refaulted: another counter, which is used under RCU too
 */
struct heat_lruvec {
	int id;
	u16 nid;
	u8 generation;
	u8 override;
	struct heat_tree *tree;

	raw_spinlock_t lock;
	u32 heat;
	u8 level;
	u8 own_limit;
	bool harmed;
	struct heat_rating rating;

	union {
		atomic_long_t reclaimed[HEAT_NR_LEVELS];
		struct rcu_head rcu;
	};
	atomic_long_t refaulted;
};

/* Names a pool for as long as it lasts, and pins nothing. An @id of 0 names none. */
struct heat_owner {
	int id;
	u16 nid;
	u8 generation;
	u8 type;
};

static inline struct heat_owner heat_owner_of(const struct heat_lruvec *vec, enum heat_type type)
{
	return (struct heat_owner) { vec->id, vec->nid, vec->generation, type };
}

int heat_table_init(void);
void heat_table_exit(void);

void heat_table_add(struct mem_cgroup *memcg);
void heat_table_remove(struct mem_cgroup *memcg);
void heat_table_drop_orphans(void);

struct heat_lruvec *heat_table_find(struct mem_cgroup *memcg, int nid);
struct heat_lruvec *heat_table_find_id(int id, int nid);
struct heat_lruvec *heat_table_find_owner(struct heat_owner owner);
struct heat_tree *heat_table_tree(struct mem_cgroup *root, int nid);

static inline struct heat_tree *heat_table_tree_if_any(struct heat_lruvec *vec)
{
	/* Pairs with the cmpxchg() in heat_table_tree(). */
	return vec ? smp_load_acquire(&vec->tree) : NULL;
}

#endif
