// SPDX-License-Identifier: GPL-2.0
/* Answers module/'s questions from the kernel's private state. */
#include <linux/mm.h>
#include <linux/compaction.h>
#include <linux/sched/loadavg.h>
#include <linux/sched/signal.h>

#include "compat.h"
#include "reclaim.h"

/* Half of the memory pressure at which systemd-oomd kills by default, after 30 s of it */
#define STALLING_PERCENT	30
/* Slab is worth a visit from one part in so many of the tree. */
#define SLAB_SHARE		64

struct workqueue_struct *reclaim_workqueue(void)
{
	return compat_unbound_wq;
}

unsigned long reclaim_pages_scanned(void)
{
	return compat_pages_scanned();
}

u64 reclaim_cpu_time_ns(void)
{
	return READ_ONCE(current->se.sum_exec_runtime);
}

bool reclaim_is_dying(void)
{
	return fatal_signal_pending(current);
}

/* The kernel never frees an entry of swap_info, and fills the array from its start. */
bool reclaim_swap_is_quick(void)
{
	struct swap_info_struct *info;
	int i;

	for (i = 0; i < MAX_SWAPFILES && (info = READ_ONCE(swap_info[i])); i++)
		/* The next survey sees a swapon or a swapoff that this has missed. */
		if ((data_race(info->flags) & (SWP_WRITEOK | SWP_SYNCHRONOUS_IO)) == SWP_WRITEOK)
			return false;
	return true;
}

bool reclaim_imagine(struct reclaim_request *request, int nid)
{
	if (mem_cgroup_disabled())
		return false;

	*request = (struct reclaim_request) {
		.root = root_mem_cgroup,
		.nid = nid,
		.kswapd = true,
		.memcg_lru = compat_uses_memcg_lru(NODE_DATA(nid)),
		.may_swap = true,
		.may_shrink = true,
	};
	reclaim_measure_tree(request);
	return true;
}

unsigned long reclaim_lru_pages(struct mem_cgroup *memcg, int nid)
{
	struct lruvec *lruvec = mem_cgroup_lruvec(memcg, NODE_DATA(nid));

	return compat_lru_pages(lruvec, true) + compat_lru_pages(lruvec, false);
}

bool reclaim_goal_met(const struct reclaim_request *request)
{
	struct pglist_data *pgdat = NODE_DATA(request->nid);
	struct scan_control *sc = request->sc;

	if (request->memcg_lru && compat_memcg_lru_is_done(mem_cgroup_lruvec(NULL, pgdat), sc))
		return true;
	/* A higher order is compaction's to supply, which needs so many pages to work with. */
	if (sc->order && sc->nr_reclaimed < compact_gap(sc->order))
		return false;
	if (!request->kswapd)
		return !request->memcg_lru && sc->nr_reclaimed >= request->goal;

	/* kswapd's count runs on from round to round. */
	if (sc->nr_reclaimed <= request->reclaimed_before)
		return false;
	/* It wakes throttled tasks only between rounds. One missed now is seen after a visit. */
	return waitqueue_active(&pgdat->pfmemalloc_wait) ||
	       sc->nr_reclaimed - request->reclaimed_before >= request->goal ||
	       pgdat_balanced(pgdat, 0, sc->reclaim_idx);
}

/* Each of kswapd's rounds under MGLRU goes through every memcg, so they should be few. */
bool reclaim_wants_reserve(const struct reclaim_request *request)
{
	struct pglist_data *pgdat = NODE_DATA(request->nid);

	return request->kswapd && request->memcg_lru &&
	       !waitqueue_active(&pgdat->pfmemalloc_wait) && /* As above */
	       !compat_memcg_lru_is_done(mem_cgroup_lruvec(NULL, pgdat), request->sc);
}

/* kswapd does the same when its run ends. */
bool reclaim_end_boost(const struct reclaim_request *request)
{
	struct pglist_data *pgdat = NODE_DATA(request->nid);
	struct scan_control *sc = request->sc;
	unsigned long boost = 0, flags;
	int i;

	/* If kswapd forgoes swap it is balanced already, and an empty run would be a failure. */
	if (request->at_limit || !sc->may_swap)
		return false;

	for (i = 0; i <= sc->reclaim_idx; i++) {
		struct zone *zone = &pgdat->node_zones[i];

		/* A boost that this misses may stand. */
		if (!data_race(zone->watermark_boost))
			continue;

		spin_lock_irqsave(&zone->lock, flags);
		boost += zone->watermark_boost;
		WRITE_ONCE(zone->watermark_boost, 0);
		spin_unlock_irqrestore(&zone->lock, flags);
	}
	/* A task gets here while kswapd waits for swap. It still needs its batch. */
	return boost && request->kswapd && pgdat_balanced(pgdat, 0, sc->reclaim_idx);
}

bool reclaim_can_swap(const struct reclaim_request *request, struct mem_cgroup *memcg)
{
	/* kswapd forgoes swap only for a boost. Anonymous pages can leave for a slower node too. */
	return (request->may_swap || request->kswapd) && compat_swappiness(memcg) &&
	       (mem_cgroup_get_nr_swap_pages(memcg) > 0 || compat_can_demote(memcg, request->nid));
}

/* An estimate. A memcg's statistics can be seconds old, so it rests on fresher counts. */
void reclaim_measure_tree(struct reclaim_request *request)
{
	struct pglist_data *pgdat = NODE_DATA(request->nid);
	struct lruvec *lruvec = mem_cgroup_lruvec(request->root, pgdat);
	bool can_swap = reclaim_can_swap(request, request->root);
	long pages, file;

	if (mem_cgroup_is_root(request->root)) {
		file = node_page_state(pgdat, NR_INACTIVE_FILE) +
		       node_page_state(pgdat, NR_ACTIVE_FILE);
		request->tree_size = file + node_page_state(pgdat, NR_INACTIVE_ANON) +
				     node_page_state(pgdat, NR_ACTIVE_ANON);
		request->tree_pages = can_swap ? request->tree_size : file;
		return;
	}

	pages = page_counter_read(&request->root->memory) / num_node_state(N_MEMORY);
	request->tree_size = pages;
	if (!can_swap)
		pages -= lruvec_page_state(lruvec, NR_INACTIVE_ANON) +
			 lruvec_page_state(lruvec, NR_ACTIVE_ANON);
	file = lruvec_page_state(lruvec, NR_INACTIVE_FILE) +
	       lruvec_page_state(lruvec, NR_ACTIVE_FILE);
	request->tree_pages = max(pages, file);
}

/* By the ten seconds' mean that systemd-oomd reads. It cannot run where there is none. */
bool reclaim_is_stalling(struct mem_cgroup *root)
{
#ifdef CONFIG_PSI
	struct psi_group *group = root->css.cgroup->psi;

	/* The average changes slowly, and either value will do. */
	return group && data_race(group->avg[PSI_MEM_FULL][0]) >= STALLING_PERCENT * FIXED_1;
#else
	return false;
#endif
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

/*
 * A leaf that is mostly slab, and much of it, has that to give before a hotter one gives
 * anything. A parent's count of slab includes its descendants'.
 */
static unsigned long slab_supply(const struct reclaim_request *request, struct mem_cgroup *memcg,
				 unsigned long lru_pages)
{
	struct lruvec *lruvec = mem_cgroup_lruvec(memcg, NODE_DATA(request->nid));
	unsigned long slab;

	/* online_cnt counts a css and its online children. */
	if (!request->may_shrink || mem_cgroup_is_root(memcg) ||
	    atomic_read(&memcg->css.online_cnt) != 1)
		return 0;

	slab = lruvec_page_state(lruvec, NR_SLAB_RECLAIMABLE_B) >> PAGE_SHIFT;
	return slab > max(lru_pages, request->tree_pages / SLAB_SHARE) ? slab : 0;
}

void reclaim_supply(const struct reclaim_request *request, struct mem_cgroup *memcg,
		    struct reclaim_supply *supply)
{
	struct lruvec *lruvec = mem_cgroup_lruvec(memcg, NODE_DATA(request->nid));
	unsigned long room = reclaim_unprotected_pages(request->root, memcg);
	unsigned long file = compat_lru_pages(lruvec, true), anon = compat_lru_pages(lruvec, false);

	supply->size[HEAT_FILE] = file;
	supply->size[HEAT_ANON] = anon;
	if (anon && !reclaim_can_swap(request, memcg))
		anon = 0;

	supply->slab = min(slab_supply(request, memcg, file + anon), room);
	supply->spare[HEAT_FILE] = min(file + supply->slab, room);
	supply->spare[HEAT_ANON] = min(anon, room);
	supply->swappiness = compat_swappiness(memcg);
	/* The tree walk enforces memory.low, but the memcg LRU only defers a visit. */
	supply->at_risk = request->memcg_lru && room < file + anon &&
			  READ_ONCE(memcg->memory.elow) > READ_ONCE(memcg->memory.emin);
}
