// SPDX-License-Identifier: GPL-2.0
/*
 * Slab pressure as on a stock kernel.
 *
 * The kernel scans the same fraction of every slab cache as of the LRU lists. Shrinking
 * slab on each of the walk's visits would multiply that for the cold and deny it to the
 * hot, and refaults say nothing about slab anyway. So those visits only run up a debt, and
 * one pass over the whole tree, root included, pays it off.
 */
#include <linux/jiffies.h>
#include <linux/log2.h>
#include <linux/math.h>
#include <linux/minmax.h>

#include "livepatch/memcgs.h"
#include "livepatch/reclaim.h"
#include "slab.h"
#include "tree.h"

/* The debt is due at 1/512 of the tree's pages. A task that is stalled pays 1/64 at most. */
#define DUE_PRIORITY		9
#define DIRECT_PRIORITY		6
#define KSWAPD_PRIORITY		2
/* To spread the pass's cost, it waits for so many pages for each memcg, or else for so long. */
#define PAGES_PER_MEMBER	256
#define MS_PER_MEMBER		1

static bool debt_is_due(struct heat_tree *tree, long debt, long total, int deepest)
{
	long members = READ_ONCE(tree->members);

	if (debt > PAGES_PER_MEMBER * members)
		return debt > total >> DUE_PRIORITY;

	/* Among many small memcgs, more waiting would only add to what is forgiven. */
	return debt > total >> deepest &&
	       jiffies - READ_ONCE(tree->slab_paid_at) > msecs_to_jiffies(MS_PER_MEMBER * members);
}

void heat_slab_catch_up(struct heat_tree *tree, const struct reclaim_request *request)
{
	int deepest = request->kswapd ? KSWAPD_PRIORITY : DIRECT_PRIORITY, priority;
	long debt = atomic_long_read(&tree->slab_debt), total = request->tree_pages;
	struct mem_cgroup *memcg = NULL;

	if (!request->may_shrink || !(request->kswapd || request->at_limit) ||
	    !debt_is_due(tree, debt, total, deepest))
		return;

	/* Of the tasks that find it due, one pays. What it cannot pay at once is forgiven. */
	priority = max_t(int, order_base_2(DIV_ROUND_UP(total, debt)), deepest);
	if (!atomic_long_try_cmpxchg(&tree->slab_debt, &debt,
				     priority > deepest ? debt - (total >> priority) : 0))
		return;

	WRITE_ONCE(tree->slab_paid_at, jiffies);
	while ((memcg = heat_memcg_next(request->root, memcg))) {
		reclaim_protect(request->root, memcg);
		reclaim_shrink_slab(request, memcg, priority);
	}
}
