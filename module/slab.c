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
#include "slab.h"
#include "table.h"

/* The debt is due at 1/512 of the tree's pages. A task that is stalled pays 1/64 at most. */
#define DUE_PRIORITY		9
#define DIRECT_PRIORITY		6
#define KSWAPD_PRIORITY		2

/* Shrinkers work in batches, so a smaller scan may free nothing although it could. */
#define MIN_FUTILE_PAGES	256
#define FUTILE_JIFFIES		(HZ / 5)

void heat_slab_defer(struct heat_node *home, unsigned long scanned)
{
	if (home)
		atomic_long_add(scanned, &home->slab_debt);
}

void heat_slab_catch_up(const struct reclaim_request *request)
{
	struct heat_node *home = heat_table_find(request->root, request->pgdat->node_id);
	unsigned long total = request->tree_pages, rest;
	long debt;
	int priority;

	debt = home ? atomic_long_read(&home->slab_debt) : 0;
	if (debt < SWAP_CLUSTER_MAX || !request->may_shrink)
		return;

	priority = max_t(int, order_base_2(DIV_ROUND_UP(total, debt)),
			 current_is_kswapd() ? KSWAPD_PRIORITY : DIRECT_PRIORITY);
	if (priority > DUE_PRIORITY)
		return;

	/* Of the tasks that find it due, one pays. A debt beyond the whole tree is forgiven. */
	rest = min(debt - (total >> priority), total);
	if (atomic_long_try_cmpxchg(&home->slab_debt, &debt, rest))
		reclaim_shrink_tree_slab(request, priority);
}

/*
 * A memcg that is mostly slab, and much of it, has that to give before a hotter one gives
 * anything. Returns how many pages of it the walk may count on.
 */
unsigned long heat_slab_supply(const struct reclaim_request *request, struct mem_cgroup *memcg,
			       struct heat_node *node, unsigned long lru_pages)
{
	unsigned long pages;

	/* online_cnt counts a css and its online children, whose slab is not its own. */
	if (!request->may_shrink || mem_cgroup_is_root(memcg) ||
	    atomic_read(&memcg->css.online_cnt) != 1)
		return 0;
	if (!node || jiffies - READ_ONCE(node->slab_futile_at) < FUTILE_JIFFIES)
		return 0;

	pages = reclaim_slab_pages(request, memcg);
	return pages > max(lru_pages, request->tree_pages / 64) ? pages : 0;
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
	unsigned long taken = heat_lately_taken(heat_table_find(memcg, request->pgdat->node_id));
	unsigned long spared = min(taken / 4, request->tree_pages / 256);

	return spared && !mem_cgroup_is_root(memcg) &&
	       reclaim_lru_pages(memcg, request->pgdat->node_id) < 16 * spared &&
	       reclaim_slab_pages(request, memcg) < spared;
}
