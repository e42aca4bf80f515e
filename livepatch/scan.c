// SPDX-License-Identifier: GPL-2.0
/* Has the kernel scan one memcg as the walk has planned it. */
#include <linux/log2.h>
#include <linux/math.h>
#include <linux/sizes.h>

#include "compat.h"
#include "reclaim.h"

#define DEACTIVATE_FILE		2
#define DEACTIVATE_BOTH		3
/* About as many dentries, with their names, fill a page. */
#define OBJECTS_PER_PAGE	(PAGE_SIZE / 340)
/* Cache waits for the disk if one in so many of the pages that were scanned does, or of all. */
#define DIRTY_SCANNED		4
#define DIRTY_SHARE		8

/* The priority at which a list of @size is scanned for @pages, or for up to twice as many */
static int priority_for(unsigned long size, unsigned long pages)
{
	return ilog2(size / pages | 1);
}

/* By the kernel's own ratio. New pages need that much time for a second use. */
static bool inactive_is_short(struct lruvec *lruvec)
{
	unsigned long pages = compat_lru_pages(lruvec, true), gb = pages / (SZ_1G / PAGE_SIZE);

	return compat_inactive_file(lruvec) * (1 + (int_sqrt(10 * gb) ?: 1)) < pages;
}

/*
 * The classic LRU scans both lists at one priority. A scan is sized as if the inactive list had
 * at least the geometric mean of the two sizes, which bounds what it takes off the active one.
 */
static void aim_at_cache(struct scan_control *sc, struct lruvec *lruvec,
			 const struct reclaim_scan *scan, unsigned long size)
{
	unsigned long inactive = min(compat_inactive_file(lruvec), size);
	unsigned long least = 1UL << ilog2(size * scan->pages | 1) / 2;

	sc->may_deactivate = inactive_is_short(lruvec) ? DEACTIVATE_FILE : 0;
	sc->priority = priority_for(max(inactive, least), scan->pages);
}

/* Unlike the classic LRU, MGLRU does not scale a scan down by the memcg's protection. */
static int mglru_priority(struct scan_control *sc, struct lruvec *lruvec, unsigned long pages)
{
	unsigned long size = compat_lru_pages(lruvec, true);
	int priority;

	if (compat_mglru_counts_anon(sc))
		size += compat_lru_pages(lruvec, false);
	priority = priority_for(size, pages);
	/* It does not age at the default priority. */
	return priority == DEF_PRIORITY ? priority - 1 : priority;
}

/* It can be seconds old. */
static unsigned long dirty_pages(struct lruvec *lruvec)
{
	return lruvec_page_state_local(lruvec, NR_FILE_DIRTY) +
	       lruvec_page_state_local(lruvec, NR_WRITEBACK);
}

/* MGLRU does not say why a page has stayed. */
static bool met_dirty_pages(const struct scan_control *sc, struct lruvec *lruvec,
			    unsigned long size)
{
	return sc->nr.dirty > sc->nr_scanned / DIRTY_SCANNED ||
	       dirty_pages(lruvec) > size / DIRTY_SHARE;
}

static unsigned long scan_lists(const struct reclaim_request *request, struct lruvec *lruvec,
				struct reclaim_scan *scan)
{
	unsigned long size = scan->size - scan->slab, freed;
	/* On a copy, a scan that finds little does not make the kernel think it has tried hard. */
	struct scan_control sc = *request->sc;

	sc.nr_to_reclaim = scan->wanted;
	sc.nr_scanned = 0;
	sc.nr_reclaimed = 0;
	memset(&sc.nr, 0, sizeof(sc.nr));
	sc.may_swap = 1;
	if (!scan->swap)
		compat_ban_swap(&sc, lruvec);
	/* The first MGLRU keeps freed pages unless it may write, and so swap a few others. */
	if (scan->lazyfree && !reclaim_is_awaited(request))
		sc.may_writepage = request->sc->may_writepage;
	sc.may_deactivate = DEACTIVATE_BOTH;
	sc.cache_trim_mode = 0;
	/*
	 * Or shrink_one() would take a poor yield for pressure, and clamp the memcg's sockets.
	 * But proactive reclaim keeps the pages that a slower node has no room for.
	 */
	sc.proactive = request->memcg_lru && request->kswapd && !numa_demotion_enabled;
	if (scan->swap)
		compat_aim_at_anon(&sc, lruvec);
	if (compat_uses_mglru(lruvec))
		sc.priority = mglru_priority(&sc, lruvec, min(scan->pages, size));
	else if (scan->swap)
		sc.priority = priority_for(size, scan->pages);
	else
		aim_at_cache(&sc, lruvec, scan, size);
	if (!scan->swap && compat_aging_stirs_dirty(lruvec) &&
	    dirty_pages(lruvec) > compat_lru_pages(lruvec, true) / 4 * 3)
		sc.priority = DEF_PRIORITY;
	/* At 0 the kernel takes itself to be near OOM, and ignores swappiness. */
	sc.priority = max_t(int, sc.priority, scan->swap);

	compat_shrink(lruvec, &sc, request->memcg_lru);
	if (!sc.nr_scanned && compat_age_for_kswapd(lruvec, &sc, scan->swap))
		compat_shrink(lruvec, &sc, request->memcg_lru);
	compat_keep_aging_hint(request->sc, &sc);

	/* MGLRU scans a removed memcg whole, whatever the priority. */
	scan->scanned = max(scan->scanned, sc.nr_scanned);
	/* The first MGLRU pads its count to signal that it is done. */
	freed = min(sc.nr_reclaimed, sc.nr_scanned);
	scan->dirty = !scan->swap && freed < scan->wanted / 2 && met_dirty_pages(&sc, lruvec, size);
	request->sc->nr_reclaimed += freed;
	request->sc->nr_scanned += freed;
	return freed;
}

static unsigned long shrink_objects(const struct reclaim_request *request, struct mem_cgroup *memcg,
				    int priority)
{
	unsigned long room = reclaim_unprotected_pages(request->root, memcg), objects;
	unsigned long usage = page_counter_read(&memcg->memory), *pending = compat_pending_slab();

	if (!room)
		return 0;
	/* Shrinkers know nothing of protection, and scan twice the share that they are asked to. */
	if (room < usage)
		priority = max(priority, priority_for(usage, room) + 2);
	objects = shrink_slab(request->sc->gfp_mask, request->nid, memcg, priority);

	/* A memcg gains nothing from a page whose objects were charged to others. */
	if (!request->sc->target_mem_cgroup)
		request->sc->nr_reclaimed += *pending;
	*pending = 0;
	return objects;
}

/*
 * Most objects are freed by RCU, and their pages come free only after a grace period. Unless
 * it is credited with them now, kswapd spends that time on the hot.
 */
static unsigned long scan_slab(const struct reclaim_request *request, struct mem_cgroup *memcg,
			       const struct reclaim_scan *scan)
{
	unsigned long before = request->sc->nr_reclaimed, pages;
	int priority = priority_for(scan->size, scan->pages);

	pages = shrink_objects(request, memcg, priority) / OBJECTS_PER_PAGE;
	if (request->kswapd)
		request->sc->nr_reclaimed = max(request->sc->nr_reclaimed, before + pages);
	return pages;
}

unsigned long reclaim_scan(const struct reclaim_request *request, struct mem_cgroup *memcg,
			   struct reclaim_scan *scan)
{
	struct lruvec *lruvec = mem_cgroup_lruvec(memcg, NODE_DATA(request->nid));
	unsigned long freed = scan->slab ? scan_slab(request, memcg, scan) : 0;

	if (scan->size > scan->slab)
		freed += scan_lists(request, lruvec, scan);
	cond_resched();
	return freed;
}

void reclaim_shrink_slab(const struct reclaim_request *request, struct mem_cgroup *memcg,
			 int priority)
{
	shrink_objects(request, memcg, priority);
}
