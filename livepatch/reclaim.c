// SPDX-License-Identifier: GPL-2.0
/* Answers module/'s questions from the kernel's private state. */
#include <linux/mm.h>
#include <linux/compaction.h>

#include "compat.h"
#include "reclaim.h"

struct mem_cgroup *reclaim_memcg_from_id(int id)
{
	return mem_cgroup_from_css(css_from_id(id, &memory_cgrp_subsys));
}

unsigned long reclaim_lru_pages(struct mem_cgroup *memcg, int nid)
{
	struct lruvec *lruvec = mem_cgroup_lruvec(memcg, NODE_DATA(nid));

	return compat_lru_pages(lruvec, true) + compat_lru_pages(lruvec, false);
}

bool reclaim_goal_met(const struct reclaim_request *request)
{
	struct scan_control *sc = request->sc;
	unsigned long reclaimed = sc->nr_reclaimed - request->reclaimed_before;

	if (request->memcg_lru)
		return compat_memcg_lru_is_done(mem_cgroup_lruvec(NULL, request->pgdat), sc);
	if (!current_is_kswapd())
		return sc->nr_reclaimed >= sc->nr_to_reclaim;

	/* kswapd's count runs on from pass to pass. A higher order is compaction's to supply. */
	return reclaimed >= sc->nr_to_reclaim ||
	       ((!sc->order || sc->nr_reclaimed >= compact_gap(sc->order)) &&
		pgdat_balanced(request->pgdat, 0, sc->reclaim_idx));
}

bool reclaim_can_swap(const struct reclaim_request *request, struct mem_cgroup *memcg)
{
	return request->sc->may_swap && mem_cgroup_swappiness(memcg) &&
	       mem_cgroup_get_nr_swap_pages(memcg) > 0;
}

unsigned long reclaim_tree_pages(const struct reclaim_request *request)
{
	struct lruvec *lruvec = mem_cgroup_lruvec(request->root, request->pgdat);
	unsigned long pages;

	pages = lruvec_page_state(lruvec, NR_INACTIVE_FILE) +
		lruvec_page_state(lruvec, NR_ACTIVE_FILE);
	if (reclaim_can_swap(request, request->root))
		pages += lruvec_page_state(lruvec, NR_INACTIVE_ANON) +
			 lruvec_page_state(lruvec, NR_ACTIVE_ANON);
	return pages;
}

void reclaim_supply(const struct reclaim_request *request, struct mem_cgroup *memcg,
		    struct reclaim_supply *supply)
{
	struct lruvec *lruvec = mem_cgroup_lruvec(memcg, request->pgdat);
	unsigned long anon = compat_lru_pages(lruvec, false);

	if (anon && !reclaim_can_swap(request, memcg))
		anon = 0;

	supply->spared = request->sc->cache_trim_mode ? anon : 0;
	supply->open = compat_lru_pages(lruvec, true) + anon - supply->spared;
}

void reclaim_protect(const struct reclaim_request *request, struct mem_cgroup *memcg)
{
	mem_cgroup_calculate_protection(request->root, memcg);
}

void reclaim_protect_path(const struct reclaim_request *request, struct mem_cgroup *memcg)
{
	struct cgroup *cgroup = memcg->css.cgroup;
	int level;

	rcu_read_lock();
	for (level = request->root->css.cgroup->level + 1; level < cgroup->level; level++) {
		struct cgroup_subsys_state *css;

		/* A dead ancestor is not found. Its values wait for a pass to reach it. */
		css = rcu_dereference(cgroup->ancestors[level]->subsys[memory_cgrp_id]);
		if (css)
			reclaim_protect(request, mem_cgroup_from_css(css));
	}
	rcu_read_unlock();
	reclaim_protect(request, memcg);
}

unsigned long reclaim_unprotected_pages(const struct reclaim_request *request,
					struct mem_cgroup *memcg)
{
	unsigned long usage, protection;

	if (memcg == request->root)
		return ULONG_MAX;

	usage = page_counter_read(&memcg->memory);
	protection = max(READ_ONCE(memcg->memory.emin), READ_ONCE(memcg->memory.elow));
	return usage > protection ? usage - protection : 0;
}

void reclaim_shrink_tree_slab(const struct reclaim_request *request, int priority)
{
	struct mem_cgroup *memcg = NULL;

	while ((memcg = mem_cgroup_iter(request->root, memcg, NULL))) {
		reclaim_protect(request, memcg);
		if (reclaim_unprotected_pages(request, memcg))
			shrink_slab(request->sc->gfp_mask, request->pgdat->node_id, memcg, priority);
		cond_resched();
	}
}
