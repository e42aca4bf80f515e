// SPDX-License-Identifier: GPL-2.0
/* Answers module/'s questions from the kernel's private state. */
#include <linux/mm.h>
#include <linux/compaction.h>

#include "compat.h"
#include "reclaim.h"

struct workqueue_struct *reclaim_workqueue(void)
{
	return compat_unbound_wq;
}

unsigned long reclaim_pages_scanned(void)
{
	return compat_pages_scanned();
}

unsigned long reclaim_lru_pages(struct mem_cgroup *memcg, int nid)
{
	struct lruvec *lruvec = mem_cgroup_lruvec(memcg, NODE_DATA(nid));

	return compat_lru_pages(lruvec, true) + compat_lru_pages(lruvec, false);
}

/* In global reclaim, the kernel adds the slab that it has freed when the walk is over. */
unsigned long reclaim_progress(const struct reclaim_request *request)
{
	return request->sc->nr_reclaimed +
	       (request->sc->target_mem_cgroup ? 0 : compat_pending_slab());
}

bool reclaim_goal_met(const struct reclaim_request *request)
{
	struct scan_control *sc = request->sc;
	unsigned long total = reclaim_progress(request);

	if (request->memcg_lru &&
	    compat_memcg_lru_is_done(mem_cgroup_lruvec(NULL, request->pgdat), sc))
		return true;
	if (!current_is_kswapd())
		return !request->memcg_lru && total >= sc->nr_to_reclaim;

	/* kswapd's count runs on from pass to pass. A higher order is compaction's to supply. */
	return total - request->reclaimed_before >= sc->nr_to_reclaim ||
	       ((!sc->order || total >= compact_gap(sc->order)) &&
		pgdat_balanced(request->pgdat, 0, sc->reclaim_idx));
}

void reclaim_expect(const struct reclaim_request *request, unsigned long pages)
{
	request->sc->nr_reclaimed += pages;
}

static bool has_room_for_anon(struct mem_cgroup *memcg, int nid)
{
	/* Anonymous memory can also leave for a slower node. */
	return compat_is_swappy(memcg) &&
	       (mem_cgroup_get_nr_swap_pages(memcg) > 0 || compat_can_demote(memcg, nid));
}

bool reclaim_can_swap(const struct reclaim_request *request, struct mem_cgroup *memcg)
{
	return request->sc->may_swap && has_room_for_anon(memcg, request->pgdat->node_id);
}

unsigned long reclaim_takeable_pages(struct mem_cgroup *memcg, int nid)
{
	struct lruvec *lruvec = mem_cgroup_lruvec(memcg, NODE_DATA(nid));
	unsigned long anon = compat_lru_pages(lruvec, false);

	return compat_lru_pages(lruvec, true) + (anon && has_room_for_anon(memcg, nid) ? anon : 0);
}

/* An estimate. A memcg's statistics can be seconds old, so it rests on fresher counts. */
unsigned long reclaim_tree_pages(const struct reclaim_request *request)
{
	struct pglist_data *pgdat = request->pgdat;
	struct lruvec *lruvec = mem_cgroup_lruvec(request->root, pgdat);
	bool can_swap = reclaim_can_swap(request, request->root);
	long pages, file;

	if (mem_cgroup_is_root(request->root)) {
		pages = node_page_state(pgdat, NR_INACTIVE_FILE) +
			node_page_state(pgdat, NR_ACTIVE_FILE);
		if (can_swap)
			pages += node_page_state(pgdat, NR_INACTIVE_ANON) +
				 node_page_state(pgdat, NR_ACTIVE_ANON);
		return pages;
	}

	pages = page_counter_read(&request->root->memory) / num_node_state(N_MEMORY);
	if (!can_swap)
		pages -= lruvec_page_state(lruvec, NR_INACTIVE_ANON) +
			 lruvec_page_state(lruvec, NR_ACTIVE_ANON);
	file = lruvec_page_state(lruvec, NR_INACTIVE_FILE) +
	       lruvec_page_state(lruvec, NR_ACTIVE_FILE);
	return max(pages, file);
}

void reclaim_supply(const struct reclaim_request *request, struct mem_cgroup *memcg,
		    struct reclaim_supply *supply)
{
	struct lruvec *lruvec = mem_cgroup_lruvec(memcg, request->pgdat);

	supply->file = compat_lru_pages(lruvec, true);
	supply->anon = compat_lru_pages(lruvec, false);
	if (supply->anon && !reclaim_can_swap(request, memcg))
		supply->anon = 0;
	supply->batch = compat_uses_mglru(lruvec) ? RECLAIM_BATCH : 1;
	supply->anon_spared = request->sc->cache_trim_mode;
}

/* With its descendants', and up to two seconds old */
unsigned long reclaim_slab_pages(struct mem_cgroup *memcg, int nid)
{
	struct lruvec *lruvec = mem_cgroup_lruvec(memcg, NODE_DATA(nid));

	return lruvec_page_state(lruvec, NR_SLAB_RECLAIMABLE_B) >> PAGE_SHIFT;
}

void reclaim_protect(struct mem_cgroup *root, struct mem_cgroup *memcg)
{
	mem_cgroup_calculate_protection(root, memcg);
}

void reclaim_protect_path(struct mem_cgroup *root, struct mem_cgroup *memcg)
{
	struct cgroup *cgroup = memcg->css.cgroup;
	int level;

	rcu_read_lock();
	for (level = root->css.cgroup->level + 1; level < cgroup->level; level++) {
		struct cgroup_subsys_state *css;

		/* A dead ancestor is not found. Its values wait for a pass to reach it. */
		css = rcu_dereference(cgroup->ancestors[level]->subsys[memory_cgrp_id]);
		if (css)
			reclaim_protect(root, mem_cgroup_from_css(css));
	}
	rcu_read_unlock();
	reclaim_protect(root, memcg);
}

unsigned long reclaim_unprotected_pages(struct mem_cgroup *root, struct mem_cgroup *memcg)
{
	unsigned long usage, protection;

	if (memcg == root)
		return ULONG_MAX;

	usage = page_counter_read(&memcg->memory);
	protection = max(READ_ONCE(memcg->memory.emin), READ_ONCE(memcg->memory.elow));
	return usage > protection ? usage - protection : 0;
}

void reclaim_shrink_slab(const struct reclaim_request *request, struct mem_cgroup *memcg,
			 int priority)
{
	shrink_slab(request->sc->gfp_mask, request->pgdat->node_id, memcg, priority);
}
