// SPDX-License-Identifier: GPL-2.0
/*
 * Slab pressure as on a stock kernel.
 *
 * The kernel scans the same fraction of every slab cache as of the LRU lists. Shrinking
 * slab on each of the walk's visits would multiply that for the cold and deny it to the
 * hot, and refaults say nothing about slab anyway. So those visits only run up a debt, and
 * one pass over the whole tree, root included, pays it off.
 */
#include <linux/log2.h>
#include <linux/swap.h>

#include "livepatch/reclaim.h"
#include "slab.h"
#include "table.h"

/* The debt is due at 1/512 of the tree's pages. A task that is stalled pays 1/64 at most. */
#define DUE_PRIORITY		9
#define DIRECT_PRIORITY		6
#define KSWAPD_PRIORITY		2

void heat_slab_defer(struct heat_node *home, unsigned long scanned)
{
	if (home)
		atomic_long_add(scanned, &home->slab_debt);
}

void heat_slab_catch_up(const struct reclaim_request *request)
{
	struct heat_node *home = heat_table_find(request->root, request->pgdat->node_id);
	unsigned long total, rest;
	long debt;
	int priority;

	debt = home ? atomic_long_read(&home->slab_debt) : 0;
	if (debt < SWAP_CLUSTER_MAX)
		return;

	total = reclaim_tree_pages(request);
	priority = max_t(int, order_base_2(DIV_ROUND_UP(total, debt)),
			 current_is_kswapd() ? KSWAPD_PRIORITY : DIRECT_PRIORITY);
	if (priority > DUE_PRIORITY)
		return;

	/* Of the tasks that find it due, one pays. A debt beyond the whole tree is forgiven. */
	rest = min(debt - (total >> priority), total);
	if (atomic_long_try_cmpxchg(&home->slab_debt, &debt, rest))
		reclaim_shrink_tree_slab(request, priority);
}
