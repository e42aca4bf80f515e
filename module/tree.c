// SPDX-License-Identifier: GPL-2.0
/* The memcgs below one that is reclaimed from: the root, or a parent at its limit. */
#include <linux/slab.h>

#include "inject.h"
#include "roster.h"
#include "stats.h"
#include "table.h"
#include "tree.h"

/*
 * Few memcgs are ever the top of a walk, so this is made on first use. The allocation neither
 * sleeps nor draws on reserves. Without it a walk is less fair, and the next one tries again.
 */
struct heat_tree *heat_tree_of(struct mem_cgroup *root, int nid)
{
	struct heat_node *node = heat_table_find(root, nid);
	struct heat_tree *tree, *first;

	if (!node)
		return NULL;

	/* Pairs with the cmpxchg() below. */
	tree = smp_load_acquire(&node->tree);
	if (tree || heat_inject_enomem())
		return tree;

	tree = kzalloc(sizeof(*tree), __GFP_NOMEMALLOC | __GFP_NOWARN);
	if (!tree)
		return NULL;

	tree->root = root;
	tree->nid = nid;
	heat_roster_attach(tree);
	heat_stat_add(HEAT_STAT_TABLE_BYTES, sizeof(*tree));

	first = cmpxchg(&node->tree, NULL, tree);
	if (first)
		heat_tree_free(tree);
	return first ?: tree;
}

/* No walk or survey may be left. Each holds a reference to the root. */
void heat_tree_free(struct heat_tree *tree)
{
	if (!tree)
		return;

	heat_roster_detach(tree);
	heat_stat_add(HEAT_STAT_TABLE_BYTES, -sizeof(*tree));
	kfree(tree);
}

/* The cgroups in it, dead ones included. Some of them may have no memcg. */
unsigned int heat_tree_size(struct mem_cgroup *root)
{
	struct cgroup *cgroup = root->css.cgroup;

	return 1 + READ_ONCE(cgroup->nr_descendants) + READ_ONCE(cgroup->nr_dying_descendants);
}

/* Gets the memcg with that ID, unless the ID has gone to one outside the tree. */
struct mem_cgroup *heat_tree_get(struct mem_cgroup *root, int id)
{
	struct mem_cgroup *memcg = heat_memcg_get(id), *above = memcg;

	/* By css, not by cgroup: a cgroup can have a dead memcg beside its present one. */
	while (above && above != root)
		above = parent_mem_cgroup(above);
	if (above)
		return memcg;

	mem_cgroup_put(memcg);
	return NULL;
}

/* Trades a reference to @memcg for one to the next in tree order. NULL stands at both ends. */
struct mem_cgroup *heat_tree_step(struct mem_cgroup *root, struct mem_cgroup *memcg)
{
	struct cgroup_subsys_state *css = memcg ? &memcg->css : NULL;

	rcu_read_lock();
	do {
		css = css_next_descendant_pre(css, &root->css);
	} while (css && !heat_css_tryget(css));
	rcu_read_unlock();

	mem_cgroup_put(memcg);
	return mem_cgroup_from_css(css);
}
