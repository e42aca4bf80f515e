// SPDX-License-Identifier: GPL-2.0
/*
 * The replacements for the kernel's functions. Each calls its original and copies none,
 * except that a new memcg enters the memcg LRU by memcg_lru.c.
 *
 * Livepatch switches a task only while none of these functions is on its stack, so within
 * one walk a task sees all of the wrappers or none. A livepatch stacked on top can still
 * hide any one of them. The order of victims may suffer then, but every walk still ends.
 */
#include "module/override.h"
#include "module/stats.h"
#include "memcg_lru.h"
#include "steer.h"
#include "visit.h"
#include "worker.h"
#include "wrappers.h"

#ifdef HAVE_shrink_node_memcgs
void heat_wrap_shrink_node_memcgs(pg_data_t *pgdat, struct scan_control *sc)
{
	struct heat_context context;

	if (!heat_steer_open(&context, pgdat, sc, false)) {
		heat_original_shrink_node_memcgs(pgdat, sc);
		return;
	}

	heat_steer(&context);
	if (!context.done)
		heat_original_shrink_node_memcgs(pgdat, sc);
	/* Or the caller would take it that all the pages that it has met were dirty. */
	else
		sc->nr.file_taken += sc->nr_reclaimed - context.request.reclaimed_before;
	heat_worker_follow(&context);
	heat_steer_close(&context);
}
#endif

#ifdef COMPAT_WRAPS_SHRINK_NODE
void heat_wrap_shrink_node(pg_data_t *pgdat, struct scan_control *sc)
{
	bool memcg_lru = !sc->target_mem_cgroup && !mem_cgroup_disabled() &&
			 compat_uses_memcg_lru(pgdat);
	struct heat_context context;

	if ((COMPAT_WRAPS_TREE_WALK && !memcg_lru) ||
	    !heat_steer_open(&context, pgdat, sc, memcg_lru)) {
		heat_original_shrink_node(pgdat, sc);
		return;
	}

	/* The memcg LRU has to be set up first, so there heat_wrap_shrink_one() steers. */
	if (!memcg_lru)
		heat_steer(&context);
	if (context.done)
		compat_report_pressure(sc, sc->nr_reclaimed - context.request.reclaimed_before);
	else
		heat_original_shrink_node(pgdat, sc);
	heat_worker_follow(&context);
	heat_steer_close(&context);
}
#endif

void heat_wrap_shrink_lruvec(struct lruvec *lruvec, struct scan_control *sc)
{
	struct heat_context *context = heat_context_find();
	struct mem_cgroup *memcg = lruvec_memcg(lruvec);
	unsigned long reclaimed = sc->nr_reclaimed;
	struct lru_visit visit;

	if ((!context && (heat_steer_ignores(sc) || heat_steer_is_contested(sc))) ||
	    !css_tryget(&memcg->css)) {
		heat_original_shrink_lruvec(lruvec, sc);
		return;
	}

	if (context && !context->flushed && context->request.sc->priority <= STOCK_PRIORITY &&
	    heat_mode() == HEAT_MODE_ON)
		context->flushed = compat_unstick_lists(lruvec, sc,
							reclaim_can_swap(&context->request, memcg));

	heat_visit_begin(&visit, context, lruvec, sc);
	heat_original_shrink_lruvec(lruvec, sc);
	heat_visit_end(&visit);
	/*
	 * The kernel turns to heaps when little cache is easy to get, and the walk has taken that.
	 * On cgroup v2, vmpressure() would clamp the sockets of one that is all in use.
	 */
	if (context && context->fell_short && cgroup_subsys_on_dfl(memory_cgrp_subsys) &&
	    compat_lru_pages(lruvec, false) > compat_lru_pages(lruvec, true)) {
		unsigned long vain = heat_sub(sc->nr_scanned - visit.scanned,
					      sc->nr_reclaimed - reclaimed);

		sc->nr_scanned -= vain;
		context->hidden += vain;
	}
	css_put(&memcg->css);
}

#ifdef HAVE_shrink_one
/*
 * The first memcg that the memcg LRU offers sets off the walk by heat. If that is enough, the
 * offers are declined. Returning 0 rotates nobody, so the memcg LRU stays sound for a rollback.
 */
int heat_wrap_shrink_one(struct lruvec *lruvec, struct scan_control *sc)
{
	struct heat_context *context = heat_context_find();
	struct lru_visit visit;
	int rotation;

	if (!context)
		return heat_original_shrink_one(lruvec, sc);

	if (!context->started)
		heat_steer(context);
	if (context->done) {
		/* Spares the memcg LRU offering all the rest. heat_steer_close() undoes it. */
		sc->nr_to_reclaim = 0;
		return 0;
	}

	context->in_visit = context->steering;
	heat_visit_begin(&visit, context, lruvec, sc);
	rotation = heat_original_shrink_one(lruvec, sc);
	heat_visit_end(&visit);
	context->in_visit = false;
	return rotation;
}
#endif

unsigned long heat_wrap_shrink_slab(gfp_t gfp, int nid, struct mem_cgroup *memcg, int priority)
{
	struct heat_context *context = heat_context_find();
	unsigned long objects, pages;

	if (!context)
		return heat_original_shrink_slab(gfp, nid, memcg, priority);
	/* heat_slab_catch_up() makes up for it. */
	if (context->in_visit)
		return 0;

	pages = *compat_pending_slab();
	objects = heat_original_shrink_slab(gfp, nid, memcg, priority);
	pages = *compat_pending_slab() - pages;
	if (pages) {
		struct heat_lruvec *vec = memcg ? heat_table_find(memcg, nid) : NULL;

		context->slab += pages;
		heat_stat_add(HEAT_STAT_RECLAIMED_SLAB, pages);
		heat_count_reclaimed(context, vec, heat_in_walk(context, vec, HEAT_FILE), pages);
	}
	return objects;
}

#ifdef HAVE_lru_gen_online_memcg
void heat_wrap_lru_gen_online_memcg(struct mem_cgroup *memcg)
{
	if (heat_mode() != HEAT_MODE_ON)
		heat_original_lru_gen_online_memcg(memcg);
	else
		heat_memcg_lru_enter(memcg);
}
#endif

int heat_wrap_mem_cgroup_css_online(struct cgroup_subsys_state *css)
{
	int err = heat_original_mem_cgroup_css_online(css);

	if (err) {
		/* The kernel would free it first, and take it out of the IDR only then. */
		spin_lock_bh(&cgroup_idr_lock);
		idr_replace(&memory_cgrp_subsys.css_idr, NULL, css->id);
		spin_unlock_bh(&cgroup_idr_lock);
	} else if (heat_mode() != HEAT_MODE_OFF) {
		heat_table_add(mem_cgroup_from_css(css));
		heat_override_refresh(mem_cgroup_from_css(css));
	}
	return err;
}

void heat_wrap_mem_cgroup_css_free(struct cgroup_subsys_state *css)
{
	heat_table_remove(mem_cgroup_from_css(css));
	heat_original_mem_cgroup_css_free(css);
}
