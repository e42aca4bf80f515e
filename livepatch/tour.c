// SPDX-License-Identifier: GPL-2.0
/*
 * Before each round on the memcg LRU, kswapd tours all memcgs to compute their protection.
 * In a large tree that costs more than the round, and each step pays for our wrapper too.
 * A walk computes its victims' protection itself, and everyone's before it lets the kernel
 * escalate. So while the rounds are steered, most tours can end at the root.
 */
#include <linux/swap.h>

#include "module/roster.h"
#include "module/tree.h"
#include "compat.h"
#include "reclaim.h"
#include "tour.h"

/* Keeps the protection fresh for reclaim that is never steered, such as memory.reclaim. */
#define TOUR_INTERVAL	HZ

/*
 * For a task that leaves the root in an iteration of its own, outside any walk. Returns
 * whether that is a tour, and describes the round that follows it. While MGLRU is being
 * switched, the classic LRU's aging can pass for one, and then waits for the next round.
 */
bool heat_tour_begun(struct reclaim_request *request)
{
	int nid;

	if (!compat_has_memcg_lru() || !in_task() || !current_is_kswapd() ||
	    !current->reclaim_state)
		return false;

	for_each_online_node(nid) {
		if (READ_ONCE(NODE_DATA(nid)->kswapd) != current)
			continue;

		*request = (struct reclaim_request) {
			.sc = container_of(current->reclaim_state, struct scan_control,
					   reclaim_state),
			.root = root_mem_cgroup,
			.pgdat = NODE_DATA(nid),
		};
		return compat_uses_mglru(mem_cgroup_lruvec(NULL, request->pgdat));
	}
	return false;
}

/*
 * With min_ttl_ms set, a tour that finds nobody old enough ends in an OOM kill. No round is
 * steered then. The kernel has read the setting before we do, so it takes two steered rounds
 * in a row to end a tour. Only a setting that lasts for less than a round, and is cleared
 * between those two reads, escapes that.
 */
bool heat_tour_may_end(const struct reclaim_request *request, bool steered)
{
	struct heat_tree *tree = heat_tree_of(request->root, request->pgdat->node_id);

	if (!tree)
		return false;

	if (!steered || !heat_roster_applies(tree))
		tree->toured_at = jiffies - TOUR_INTERVAL;
	else if (jiffies - tree->toured_at >= TOUR_INTERVAL)
		tree->toured_at = jiffies;
	else
		return true;
	return false;
}
