// SPDX-License-Identifier: GPL-2.0
/* Stands in for livepatch/memcgs.c and module/table.c, on one node whose memcgs never go. */
#include "livepatch/memcgs.h"
#include "module/stats.h"
#include "module/tree.h"
#include "model.h"

/* What table.c has for each memcg beside its state: two links, an RCU head and a serial number */
#define ENTRY_BYTES	40

void memcgs_create(void)
{
	host.memcgs = calloc(host.nr_memcgs, sizeof(*host.memcgs));
	host.memcgs[PARENT].parent = &host.memcgs[ROOT];
	for (int i = 0; i < host.nr_memcgs; i++) {
		host.memcgs[i].vec.id = i + 1;
		heat_stat_add(HEAT_STAT_TABLE_BYTES, ENTRY_BYTES + sizeof(struct heat_lruvec));
	}
}

void memcgs_link(void)
{
	struct mem_cgroup *last = host.memcgs[ROOT].next = &host.memcgs[PARENT];

	for (struct mem_cgroup *top = last; top; top = top->parent)
		for_each_tenant(tenant)
			if (tenant->parent == top)
				last = last->next = tenant;
}

struct mem_cgroup *heat_memcg_next(struct mem_cgroup *root, struct mem_cgroup *memcg)
{
	if (!memcg)
		return root;
	return memcg->next && (!root->parent || memcg->next->parent == root) ? memcg->next : NULL;
}

struct mem_cgroup *heat_memcg_get_below(struct mem_cgroup *root, int id)
{
	return id ? &host.memcgs[id - 1] : NULL;
}

int heat_memcg_depth(struct mem_cgroup *memcg)
{
	return memcg->parent ? heat_memcg_depth(memcg->parent) + 1 : 0;
}

struct mem_cgroup *heat_memcg_parent(struct mem_cgroup *memcg) { return memcg->parent; }
void heat_memcg_put(struct mem_cgroup *memcg) { }
bool heat_memcg_online(struct mem_cgroup *memcg) { return true; }

struct heat_lruvec *heat_table_find(struct mem_cgroup *memcg, int nid) { return &memcg->vec; }
struct heat_lruvec *heat_table_find_id(int id, int nid) { return &host.memcgs[id - 1].vec; }

struct heat_lruvec *heat_table_find_owner(struct heat_owner owner)
{
	return heat_table_find_id(owner.id, owner.nid);
}

struct heat_tree *heat_table_tree(struct mem_cgroup *root, int nid)
{
	if (!root->vec.tree) {
		root->vec.tree = calloc(1, sizeof(struct heat_tree));
		heat_stat_add(HEAT_STAT_TABLE_BYTES, sizeof(struct heat_tree));
	}
	return root->vec.tree;
}
