/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_TABLE_H
#define MEMCG_HEAT_TABLE_H

#include <linux/memcontrol.h>
#include <linux/spinlock.h>

#include "policy.h"
#include "walk.h"

/* What the module keeps for one memcg on one node */
struct heat_node {
	/* Guards the members down to @retry_at. Nothing allocates or sleeps under it. */
	spinlock_t lock;
	int nid;
	struct heat_rating rating;
	unsigned long reclaimed[HEAT_NR_LEVELS];
	unsigned long refaulted;
	unsigned long next_refault;
	/* Budget spent on it since it last gave a page, and when to try it again regardless */
	unsigned long futile;
	unsigned long retry_at;

	/* Its slab gave nothing, and does not count as supply for a while from then. */
	unsigned long slab_futile_at;

	/* For walks of the tree below this memcg */
	atomic_long_t slab_debt;
	int cursor[HEAT_NR_STAGES];
};

void heat_table_init(void);
void heat_table_exit(void);

void heat_table_add(struct mem_cgroup *memcg);
void heat_table_remove(struct mem_cgroup *memcg);
void heat_table_sweep_soon(void);
unsigned long heat_table_size(void);

struct heat_node *heat_table_find(struct mem_cgroup *memcg, int nid);
struct mem_cgroup *heat_memcg_get(int id);
struct mem_cgroup *heat_memcg_get_from(int *id);

#endif
