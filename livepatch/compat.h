/* SPDX-License-Identifier: GPL-2.0 */
/* The target kernel's private declarations, and the ways in which kernels differ. */
#ifndef MEMCG_HEAT_COMPAT_H
#define MEMCG_HEAT_COMPAT_H

#include <linux/ftrace.h>
#include <linux/memcontrol.h>
#include <linux/memory-tiers.h>
#include <linux/mm.h>
#include <linux/mm_inline.h>
#include <linux/swap.h>
#include <linux/vmpressure.h>
#include <linux/workqueue.h>

#ifdef CONFIG_ARM64
#include "arch/arm64.h"
#else
#include "arch/x86.h"
#endif
#include "target.h"

extern const char __start_notes[], __stop_notes[];
extern unsigned long lru_gen_min_ttl;
extern int vm_swappiness;
extern struct swap_info_struct *swap_info[];
extern spinlock_t cgroup_idr_lock;
extern struct mutex event_mutex, klp_mutex;
extern struct klp_patch *klp_transition_patch;

/* The function that holds the tree walk */
#ifdef HAVE_shrink_node_memcgs
#define compat_tree_walk shrink_node_memcgs
#define COMPAT_WRAPS_TREE_WALK true
#else
#define compat_tree_walk shrink_node
#define COMPAT_WRAPS_TREE_WALK false
#endif

/* Its caller is patched where that is inlined, and for the sake of the memcg LRU. */
#if !defined(HAVE_shrink_node_memcgs) || defined(HAVE_shrink_one)
#define COMPAT_WRAPS_SHRINK_NODE
#endif

/* The function that goes through the memcg LRU */
#if defined(HAVE_shrink_many)
#define compat_memcg_lru_walk shrink_many
#elif defined(HAVE_lru_gen_shrink_node)
#define compat_memcg_lru_walk lru_gen_shrink_node
#else
#define compat_memcg_lru_walk shrink_node
#endif

/* The shared queue whose work may run on any CPU. Under its old name it logs a warning. */
#ifdef HAVE___WQ_DEPRECATED
#define compat_unbound_wq system_dfl_wq
#else
#define compat_unbound_wq system_unbound_wq
#endif

/* The kernel is retrying a reclaim that failed, and wants every memcg visited. */
static inline bool compat_wants_full_walk(const struct scan_control *sc)
{
#ifdef HAVE_scan_control_memcg_full_walk
	return sc->memcg_full_walk;
#else
	return false;
#endif
}

/* Pages that shrinkers freed and that vmscan has yet to add to sc->nr_reclaimed */
static inline unsigned long *compat_pending_slab(void)
{
#ifdef HAVE_reclaim_state_reclaimed_slab
	return &current->reclaim_state->reclaimed_slab;
#else
	return &current->reclaim_state->reclaimed;
#endif
}

/* The kernel's helper for this has left the public headers. Only cgroup v1 has a setting. */
static inline int compat_swappiness(struct mem_cgroup *memcg)
{
#ifdef HAVE_mem_cgroup_swappiness
	if (memcg->css.parent && !cgroup_subsys_on_dfl(memory_cgrp_subsys))
		return READ_ONCE(memcg->swappiness);
#endif
	return READ_ONCE(vm_swappiness);
}

/* Its runs in a row that freed nothing: an int in some kernels, and an atomic_t in others */
static inline int compat_kswapd_failures(struct pglist_data *pgdat)
{
	static_assert(sizeof(pgdat->kswapd_failures) == sizeof(int));
	return READ_ONCE(*(int *)&pgdat->kswapd_failures);
}

typedef void vmpressure_fn(gfp_t, struct mem_cgroup *, bool, unsigned long, unsigned long);
typedef void vmpressure_order_fn(gfp_t, int, struct mem_cgroup *, bool, unsigned long,
				 unsigned long);

#define compat_if_of_type(fn, type) __builtin_choose_expr(__same_type(fn, type), fn, NULL)

/* Tells cgroup v1's listeners of a round without the tree walk, which would have told them. */
static inline void compat_report_pressure(const struct scan_control *sc, unsigned long pages)
{
	vmpressure_fn *plain = compat_if_of_type(vmpressure, vmpressure_fn);
	vmpressure_order_fn *with_order = compat_if_of_type(vmpressure, vmpressure_order_fn);

	BUILD_BUG_ON(!__same_type(vmpressure, vmpressure_fn) &&
		     !__same_type(vmpressure, vmpressure_order_fn));
	if (cgroup_subsys_on_dfl(memory_cgrp_subsys))
		return;
	if (plain)
		plain(sc->gfp_mask, sc->target_mem_cgroup, true, pages, pages);
	else
		with_order(sc->gfp_mask, sc->order, sc->target_mem_cgroup, true, pages, pages);
}

/* Whether there is a slower node for the memcg's pages. Newer kernels heed its cpuset in that. */
static inline bool compat_can_demote(struct mem_cgroup *memcg, int nid)
{
	nodemask_t slower;

	if (!numa_demotion_enabled)
		return false;

	node_get_allowed_targets(NODE_DATA(nid), &slower);
#if defined(HAVE_mem_cgroup_node_filter_allowed)
	mem_cgroup_node_filter_allowed(memcg, &slower);
#elif defined(HAVE_mem_cgroup_node_allowed)
	for_each_node_mask(nid, slower)
		if (!mem_cgroup_node_allowed(memcg, nid))
			node_clear(nid, slower);
#endif
	return !nodes_empty(slower);
}

/*
 * Once events, these became counters of each node, and direct reclaim's now includes the limits
 * of cgroups. Either way of reading them compiles.
 */
static inline unsigned long compat_pages_scanned(void)
{
#ifdef HAVE_PGSCAN_KSWAPD
	return global_node_page_state(PGSCAN_KSWAPD);
#else
	static unsigned long events[NR_VM_EVENT_ITEMS];

	all_vm_events(events);
	return events[PGSCAN_KSWAPD] + events[PGSCAN_DIRECT];
#endif
}

/* The function that reads a folio from swap, and which of its arguments that folio is */
#ifdef HAVE_swap_readpage
#define compat_swap_read swap_readpage
#else
#define compat_swap_read swap_read_folio
#endif
/* Only its address is used. */
void compat_swap_read(void);
#ifdef HAVE_swap_io_ctx_sis
#define COMPAT_SWAP_READ_FOLIO	1
#else
#define COMPAT_SWAP_READ_FOLIO	0
#endif

/* A word in some kernels, and a structure around one in others */
#define compat_page_flags(page) ((unsigned long *)&(page)->flags)

#define COMPAT_ACTIVE_LIST	(-2)

/* Its generation under MGLRU. Otherwise COMPAT_ACTIVE_LIST, or another number below 0. */
static inline int compat_folio_list(struct folio *folio)
{
#ifdef CONFIG_LRU_GEN
	if (folio_lru_gen(folio) >= 0)
		return folio_lru_gen(folio);
#endif
	return folio_test_active(folio) ? COMPAT_ACTIVE_LIST : -1;
}

/* Newer kernels count a second read here, and set PG_workingset only after several. */
static inline bool compat_folio_refs(struct folio *folio)
{
	return READ_ONCE(*compat_page_flags(&folio->page)) & LRU_REFS_MASK;
}

static inline bool compat_uses_mglru(struct lruvec *lruvec)
{
#ifdef CONFIG_LRU_GEN
	return READ_ONCE(lruvec->lrugen.enabled);
#else
	return false;
#endif
}

/* Whether global reclaim goes through the memcg LRU, and not through the tree */
static inline bool compat_uses_memcg_lru(struct pglist_data *pgdat)
{
#ifdef HAVE_shrink_one
	return compat_uses_mglru(mem_cgroup_lruvec(NULL, pgdat));
#else
	return false;
#endif
}

/* With min_ttl_ms set, MGLRU kills when every generation is young. Deep scans make them so. */
static inline bool compat_kills_by_age(struct lruvec *lruvec)
{
#ifdef CONFIG_LRU_GEN
	return compat_uses_mglru(lruvec) && READ_ONCE(lru_gen_min_ttl);
#else
	return false;
#endif
}

/* Pages on the anon or the file lists. Each LRU keeps its own count, and only its own. */
static inline unsigned long compat_lru_pages(struct lruvec *lruvec, bool file)
{
	enum lru_list inactive = file ? LRU_INACTIVE_FILE : LRU_INACTIVE_ANON;
	int zones = READ_ONCE(lruvec_pgdat(lruvec)->nr_zones), zone;
	long pages = 0;

	for (zone = 0; zone < zones; zone++) {
#ifdef CONFIG_LRU_GEN
		int gen;

		if (compat_uses_mglru(lruvec)) {
			for (gen = 0; gen < MAX_NR_GENS; gen++)
				pages += READ_ONCE(lruvec->lrugen.nr_pages[gen][file][zone]);
			continue;
		}
#endif
		pages += mem_cgroup_get_zone_lru_size(lruvec, inactive, zone) +
			 mem_cgroup_get_zone_lru_size(lruvec, inactive + LRU_ACTIVE, zone);
	}
	return max(pages, 0L);
}

/* On the classic LRU */
static inline unsigned long compat_list_pages(struct lruvec *lruvec, enum lru_list lru,
					      int top_zone)
{
	unsigned long pages = 0;
	int zone;

	for (zone = 0; zone <= top_zone; zone++)
		pages += mem_cgroup_get_zone_lru_size(lruvec, lru, zone);
	return pages;
}

static inline unsigned long compat_inactive_file(struct lruvec *lruvec)
{
	return compat_list_pages(lruvec, LRU_INACTIVE_FILE, MAX_NR_ZONES - 1);
}

/* Scans one memcg by the function that the kernel's own walk would use. */
static inline void compat_shrink(struct lruvec *lruvec, struct scan_control *sc, bool memcg_lru)
{
#ifdef HAVE_shrink_one
	if (memcg_lru) {
		shrink_one(lruvec, sc);
		return;
	}
#endif
	shrink_lruvec(lruvec, sc);
}

#ifdef HAVE_try_to_inc_max_seq
#define COMPAT_FIRST_MGLRU	true
#else
#define COMPAT_FIRST_MGLRU	false
#endif

/* In global reclaim, the first MGLRU takes a ban on swapping for a swappiness of 1. */
static inline bool compat_swaps_anyway(const struct scan_control *sc)
{
	return COMPAT_FIRST_MGLRU && !sc->target_mem_cgroup;
}

/* There, only a ban on writing keeps it from swapping. @lruvec is any on the node. */
static inline void compat_ban_swap(struct scan_control *sc, struct lruvec *lruvec)
{
	sc->may_swap = 0;
	if (compat_swaps_anyway(sc) && compat_uses_mglru(lruvec))
		sc->may_writepage = 0;
}

/*
 * MGLRU takes the heap first, and the cache only where that is all young. The swappiness of 201
 * that newer kernels have would turn the order of the cache around. The first MGLRU cannot be
 * told at all, and proactive reclaim would keep the pages that a slower node has no room for.
 */
static inline void compat_aim_at_anon(struct scan_control *sc, struct lruvec *lruvec)
{
#ifdef HAVE_scan_control_proactive_swappiness
	static int swappiness = 200;

	if (compat_uses_mglru(lruvec) && !numa_demotion_enabled) {
		sc->proactive = 1;
		sc->proactive_swappiness = &swappiness;
	}
#endif
	sc->file_is_tiny = 1;
}

/* Whether a scan's share is one of the anonymous pages too */
static inline bool compat_mglru_counts_anon(const struct scan_control *sc)
{
	return sc->may_swap || (compat_swaps_anyway(sc) && get_nr_swap_pages() > 0);
}

/* Once a memcg has been aged, each scan of the first MGLRU sorts thousands of its dirty pages. */
static inline bool compat_aging_stirs_dirty(struct lruvec *lruvec)
{
	return COMPAT_FIRST_MGLRU && compat_uses_mglru(lruvec);
}

/* The first MGLRU's kswapd ages every memcg, unless a scan has told it that it need not. */
static inline void compat_keep_aging_hint(struct scan_control *sc, const struct scan_control *copy)
{
#ifdef HAVE_try_to_inc_max_seq
	sc->memcgs_need_aging = copy->memcgs_need_aging;
#endif
}

static inline bool compat_memcg_lru_is_done(struct lruvec *lruvec, struct scan_control *sc)
{
#ifdef HAVE_should_abort_scan
	return should_abort_scan(lruvec, sc);
#else
	return true;
#endif
}

/* A flush ends this state. A list that is merely short can stay so for good. */
static inline bool compat_heap_is_all_active(struct lruvec *lruvec, int top_zone)
{
	return !compat_list_pages(lruvec, LRU_INACTIVE_ANON, top_zone) &&
	       compat_list_pages(lruvec, LRU_ACTIVE_ANON, top_zone) >= SWAP_CLUSTER_MAX;
}

/*
 * Many a memcg has little inactive cache. Once its statistics say so, a flush adds nothing.
 * On 7.2 the local ones never get what removed children have left, so the active figure is that
 * of the subtree.
 */
static inline bool compat_cache_is_spent_unseen(struct lruvec *lruvec)
{
	return lruvec_page_state_local(lruvec, NR_INACTIVE_FILE) >=
	       lruvec_page_state(lruvec, NR_ACTIVE_FILE) / SWAP_CLUSTER_MAX &&
	       compat_inactive_file(lruvec) <
	       compat_list_pages(lruvec, LRU_ACTIVE_FILE, MAX_NR_ZONES - 1) / SWAP_CLUSTER_MAX;
}

/*
 * The classic LRU refills an inactive list only if its statistics show it to be short. Where
 * those may be seconds old, a heap that is all active can meet the OOM killer with swap to
 * spare, and a stream loses its readahead, which earns it heat. Older kernels bring them up to
 * date for each walk. Returns whether it has asked for a flush, which covers the whole tree.
 */
static inline bool compat_unstick_lists(struct lruvec *lruvec, struct scan_control *sc, bool anon)
{
#ifdef HAVE_mem_cgroup_flush_stats
	if (compat_uses_mglru(lruvec))
		return false;

	if (compat_cache_is_spent_unseen(lruvec) ||
	    (anon && compat_heap_is_all_active(lruvec, sc->reclaim_idx))) {
		mem_cgroup_flush_stats(sc->target_mem_cgroup);
		return true;
	}
#endif
	return false;
}

/*
 * The first MGLRU's kswapd passes over a memcg that needs aging, and leaves that to its next
 * round. By then the hot would have paid in its place. Returns whether a new scan may help.
 */
static inline bool compat_age_for_kswapd(struct lruvec *lruvec, struct scan_control *sc,
					 bool can_swap)
{
#ifdef HAVE_try_to_inc_max_seq
	unsigned long max_seq = READ_ONCE(lruvec->lrugen.max_seq);
	bool aged;

	if (!current_is_kswapd() || !compat_uses_mglru(lruvec) || sc->priority == DEF_PRIORITY ||
	    READ_ONCE(lruvec->lrugen.min_seq[!can_swap]) + MIN_NR_GENS < max_seq)
		return false;

	set_mm_walk(lruvec_pgdat(lruvec));
	aged = try_to_inc_max_seq(lruvec, max_seq, sc, can_swap, false);
	current->reclaim_state->mm_walk = NULL;
	return aged;
#else
	return false;
#endif
}

#endif
