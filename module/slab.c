// SPDX-License-Identifier: GPL-2.0
/*
 * Slab pressure as on a stock kernel, with two exceptions that close this file.
 *
 * The kernel scans the same fraction of every slab cache as of the LRU lists. Shrinking
 * slab on each of the walk's visits would multiply that for the cold and deny it to the
 * hot, and refaults say nothing about slab anyway. So those visits only run up a debt, and
 * one pass over the whole tree, root included, pays it off.
 */
#include <linux/log2.h>
#include <linux/swap.h>

#include "livepatch/reclaim.h"
#include "heat.h"
#include "pass.h"
#include "slab.h"
#include "table.h"
#include "tree.h"

/* The debt is due at 1/512 of the tree's pages. A task that is stalled pays 1/64 at most. */
#define DUE_PRIORITY		9
#define DIRECT_PRIORITY		6
#define KSWAPD_PRIORITY		2

/* A page holds fewer than 2^5 of the objects that fill most caches. */
#define OBJECTS_SHIFT		5

/* Shrinkers work in batches, so a smaller scan may free nothing although it could. */
#define MIN_FUTILE_PAGES	256
#define FUTILE_JIFFIES		(HZ / 5)

void heat_slab_defer(struct heat_tree *tree, unsigned long scanned)
{
	if (tree)
		atomic_long_add(scanned, &tree->slab_debt);
}

static void shrink_tree(const struct reclaim_request *request, struct heat_tree *tree, int priority)
{
	struct heat_pass pass = { };
	struct mem_cgroup *memcg;

	/* The roster leaves out those whose share would come to less than one object. */
	if (heat_roster_applies(tree))
		heat_pass_by_roster(&pass, tree, HEAT_ROSTER_SLAB, priority - OBJECTS_SHIFT, true);
	else
		heat_pass_around(&pass, request->root, 0);

	while ((memcg = heat_pass_next(&pass))) {
		if (reclaim_unprotected_pages(request->root, memcg))
			reclaim_shrink_slab(request, memcg, priority);
		heat_pass_hit(&pass);
		cond_resched();
	}
	heat_pass_end(&pass);
}

void heat_slab_catch_up(const struct reclaim_request *request)
{
	struct heat_tree *tree = heat_tree_of(request->root, request->pgdat->node_id);
	unsigned long total = request->tree_pages, rest;
	long debt;
	int priority;

	debt = tree ? atomic_long_read(&tree->slab_debt) : 0;
	if (debt < SWAP_CLUSTER_MAX || !request->may_shrink)
		return;

	priority = max_t(int, order_base_2(DIV_ROUND_UP(total, debt)),
			 current_is_kswapd() ? KSWAPD_PRIORITY : DIRECT_PRIORITY);
	if (priority > DUE_PRIORITY)
		return;

	/* Of the tasks that find it due, one pays. A debt beyond the whole tree is forgiven. */
	rest = min(debt - (total >> priority), total);
	if (atomic_long_try_cmpxchg(&tree->slab_debt, &debt, rest))
		shrink_tree(request, tree, priority);
}

/*
 * A leaf that is mostly slab, and much of it, has that to give before a hotter one gives
 * anything. A parent's count of slab includes its descendants'.
 */
bool heat_slab_is_supply(struct mem_cgroup *memcg, unsigned long slab, unsigned long lru_pages,
			 unsigned long tree_pages)
{
	/* online_cnt counts a css and its online children. */
	return slab > max(lru_pages, tree_pages / 64) && !mem_cgroup_is_root(memcg) &&
	       atomic_read(&memcg->css.online_cnt) == 1;
}

/* How many pages of the memcg's slab the walk may count on */
unsigned long heat_slab_supply(const struct reclaim_request *request, struct mem_cgroup *memcg,
			       struct heat_node *node, unsigned long lru_pages)
{
	unsigned long pages;

	if (!request->may_shrink || !node ||
	    jiffies - READ_ONCE(node->slab_futile_at) < FUTILE_JIFFIES)
		return 0;

	pages = reclaim_slab_pages(memcg, node->nid);
	return heat_slab_is_supply(memcg, pages, lru_pages, request->tree_pages) ? pages : 0;
}

/* A scan for @pages freed no object. They may all be pinned, as those of tmpfs files are. */
void heat_slab_note_futile(struct heat_node *node, unsigned long pages)
{
	if (node && pages >= MIN_FUTILE_PAGES)
		WRITE_ONCE(node->slab_futile_at, jiffies);
}

/*
 * The kernel keeps a memcg's shadow entries in proportion to its size. One that the walk has
 * drained would lose them all, never be seen to refault, and stay cold for good. So as much
 * slab is spared as the shadows of its latest losses may take up. A large memcg is not
 * spared: it keeps its shadows anyway, and may hold much that other shrinkers could free.
 */
bool heat_slab_is_evidence(const struct reclaim_request *request, struct mem_cgroup *memcg)
{
	int nid = request->pgdat->node_id;
	unsigned long spared;

	if (mem_cgroup_is_root(memcg))
		return false;

	spared = min(heat_lately_taken(heat_table_find(memcg, nid)) / 4, request->tree_pages / 256);
	return spared && reclaim_lru_pages(memcg, nid) < 16 * spared &&
	       reclaim_slab_pages(memcg, nid) < spared;
}
