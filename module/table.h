/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_TABLE_H
#define MEMCG_HEAT_TABLE_H

#include <linux/memcontrol.h>
#include <linux/spinlock.h>

#include "policy.h"

/* What the module keeps for one memcg on one node */
struct heat_node {
	/* Guards the members down to @retry_at. Nothing allocates or sleeps under it. */
	spinlock_t lock;
	u16 nid;
	/* As of the latest look at @rating */
	u8 level;
	/* An enum heat_override. It is the same on each node, and override.c guards it. */
	u8 override;
	struct heat_rating rating;
	unsigned long reclaimed[HEAT_NR_LEVELS];
	unsigned long refaulted;
	unsigned long next_refault;
	/* Budget spent on it since it last gave a page, and when to try it again regardless */
	unsigned long futile;
	unsigned long retry_at;

	/* Pages that a visit took beyond its plan. A hint, so an update may be lost. */
	unsigned long overdraft;

	/* Its slab gave nothing, and does not count as supply for a while from then. */
	unsigned long slab_futile_at;

	/* Set once, by the first walk of the tree below this memcg */
	struct heat_tree *tree;
};

int heat_table_init(void);
void heat_table_exit(void);

void heat_table_add(struct mem_cgroup *memcg);
void heat_table_remove(struct mem_cgroup *memcg);
void heat_table_refresh(void);
void heat_table_sweep_soon(void);
unsigned long heat_table_size(void);

/* One that has yet to go online may fail to, and is then freed despite any reference. */
static inline bool heat_css_tryget(struct cgroup_subsys_state *css)
{
	return (READ_ONCE(css->flags) & (CSS_ONLINE | CSS_DYING)) && css_tryget(css);
}

struct heat_node *heat_table_find(struct mem_cgroup *memcg, int nid);
u64 heat_table_cgroup_id(const struct heat_node *node);
struct mem_cgroup *heat_memcg_get(int id);
struct mem_cgroup *heat_memcg_get_from(int *id);

#endif
