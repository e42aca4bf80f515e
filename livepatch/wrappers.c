// SPDX-License-Identifier: GPL-2.0
/*
 * The replacements for the kernel's functions. Each calls its original and copies none,
 * except that a new memcg enters the memcg LRU by memcg_lru.c.
 *
 * Livepatch switches a task only while none of these functions is on its stack, so within
 * one walk a task sees all of the wrappers or none. A livepatch stacked on top can still
 * hide any one of them. The order of victims may suffer then, but every walk still ends.
 */
#include "module/guard.h"
#include "module/heat.h"
#include "module/inject.h"
#include "module/slab.h"
#include "module/stats.h"
#include "module/table.h"
#include "module/tunables.h"
#include "context.h"
#include "memcg_lru.h"
#include "pages.h"
#include "tour.h"
#include "visit.h"
#include "wrappers.h"

/* From here down reclaim is in trouble, or is node reclaim, and gets the stock walk. */
#define STOCK_PRIORITY		4

enum reclaim_kind {
	RECLAIM_IGNORED,
	/* A limit that no heat order applies to */
	RECLAIM_OWN_LIMIT,
	/* Memcgs compete */
	RECLAIM_CONTESTED,
};

static enum reclaim_kind reclaim_kind(const struct scan_control *sc)
{
	struct mem_cgroup *target = sc->target_mem_cgroup;

	if (heat_mode() == HEAT_MODE_OFF || sc->proactive || sc->hibernation_mode ||
	    mem_cgroup_disabled() || heat_inject_blindness())
		return RECLAIM_IGNORED;
	/* online_cnt counts a css and its online children. */
	if (target &&
	    (heat_scope() == HEAT_SCOPE_GLOBAL || atomic_read(&target->css.online_cnt) <= 1))
		return RECLAIM_OWN_LIMIT;
	return RECLAIM_CONTESTED;
}

static bool may_steer(const struct reclaim_request *request)
{
	const struct scan_control *sc = request->sc;

	return heat_mode() == HEAT_MODE_ON && heat_pages_are_followed() &&
	       sc->priority > STOCK_PRIORITY && !sc->memcg_low_reclaim &&
	       !compat_wants_full_walk(sc) &&
	       !compat_kills_by_age(mem_cgroup_lruvec(request->root, request->pgdat));
}

static bool context_open(struct heat_context *context, pg_data_t *pgdat, struct scan_control *sc)
{
	struct mem_cgroup *root = sc->target_mem_cgroup ?: root_mem_cgroup;

	/* Not every caller holds a reference to its target: 6.1's high_work_func() does not. */
	if (reclaim_kind(sc) != RECLAIM_CONTESTED || !css_tryget(&root->css))
		return false;

	*context = (struct heat_context) {
		.request.sc = sc,
		.request.root = root,
		.request.pgdat = pgdat,
		.request.may_shrink = sc->gfp_mask & __GFP_FS,
	};
	context->request.tree_pages = reclaim_tree_pages(&context->request);
	heat_context_add(context);

	if (may_steer(&context->request)) {
		context->nested++;
		heat_slab_catch_up(&context->request);
		context->nested--;
	}
	return true;
}

static void walk_finish(struct heat_context *context)
{
	if (context->walk.request)
		context->request.sc->nr_to_reclaim = context->request.goal;
	heat_walk_end(&context->walk);
}

/*
 * While MGLRU is being switched on or off, newer kernels follow the memcg LRU with the tree
 * walk. That is a walk of its own, and needs the goal back.
 */
static void leave_memcg_lru(struct heat_context *context)
{
	if (context && context->started && !context->nested) {
		walk_finish(context);
		context->started = false;
	}
}

static void context_close(struct heat_context *context)
{
	walk_finish(context);
	heat_context_remove(context);
	css_put(&context->request.root->css);
}

static struct heat_context *context_for(const struct scan_control *sc)
{
	struct heat_context *context = heat_context_find();

	return context && context->request.sc == sc ? context : NULL;
}

/* Not at context_open(): MGLRU picks its priority and resets its count after that. */
static bool walk_start(struct heat_context *context, bool memcg_lru)
{
	struct reclaim_request *request = &context->request;
	struct scan_control *sc = request->sc;

	WRITE_ONCE(context->counted, true);
	if (!may_steer(request)) {
		heat_walk_end(&context->walk);
		heat_stat_add(HEAT_STAT_STOCK_WALKS, 1);
		return false;
	}

	request->goal = sc->nr_to_reclaim;
	request->reclaimed_before = reclaim_progress(request);
	request->priority = sc->priority;
	request->last_chance = sc->priority == STOCK_PRIORITY + 1;
	request->memcg_lru = memcg_lru;
	/*
	 * kswapd forgoes swap only on a balanced node, to work off a watermark boost. It stops
	 * at the first empty walk, and counts that as a failure only if it has no page at all.
	 */
	request->boost = current_is_kswapd() && !sc->may_swap;
	request->optional = request->boost && sc->nr_reclaimed;
	heat_walk_begin(&context->walk, request);
	return true;
}

#ifdef WRAP_shrink_node
void heat_wrap_shrink_node(pg_data_t *pgdat, struct scan_control *sc)
{
	struct heat_context context;
	bool open = true;

#ifdef HAVE_shrink_node_memcgs
	/* The tree walk has a wrapper of its own. This one is for the memcg LRU. */
	open = !sc->target_mem_cgroup && compat_uses_mglru(mem_cgroup_lruvec(NULL, pgdat));
#endif
	open = open && context_open(&context, pgdat, sc);
	heat_original_shrink_node(pgdat, sc);
	if (open)
		context_close(&context);
}
#endif

#ifdef HAVE_shrink_node_memcgs
void heat_wrap_shrink_node_memcgs(pg_data_t *pgdat, struct scan_control *sc)
{
	struct heat_context context;
	bool open;

	leave_memcg_lru(context_for(sc));
	open = context_open(&context, pgdat, sc);
	heat_original_shrink_node_memcgs(pgdat, sc);
	if (open)
		context_close(&context);
}
#endif

static bool tour_ends_here(void)
{
	struct reclaim_request request;

	if (!heat_tour_begun(&request))
		return false;

	return heat_tour_may_end(&request, reclaim_kind(request.sc) == RECLAIM_CONTESTED &&
				 may_steer(&request));
}

/*
 * Hands the tree walk its victims. As with the original, the caller owns a reference to
 * each but the root, and gives it back here or in mem_cgroup_iter_break(). The walk's own
 * references are separate, so it does not need to see a break.
 */
struct mem_cgroup *heat_wrap_mem_cgroup_iter(struct mem_cgroup *root, struct mem_cgroup *prev,
					     struct mem_cgroup_reclaim_cookie *cookie)
{
	struct heat_context *context = heat_context_find();
	struct mem_cgroup *next;

	/* The caller holds no reference to the root, so there is none to give back. */
	if (!context && !root && !cookie && prev && prev == root_mem_cgroup && tour_ends_here())
		return NULL;

	leave_memcg_lru(context);
	if (!context || context->nested || root != context->request.sc->target_mem_cgroup ||
	    !(prev ? !!heat_context_turn(context, prev) : walk_start(context, false)))
		return heat_original_mem_cgroup_iter(root, prev, cookie);

	mem_cgroup_iter_break(root, prev);
	next = heat_walk_next(&context->walk);
	if (!next && !prev) {
		/* The caller would dereference it. */
		heat_guard_trip(HEAT_FALLBACK_INVARIANT, "a walk found no first victim");
		heat_walk_end(&context->walk);
		return heat_original_mem_cgroup_iter(root, prev, cookie);
	}
	if (next && next != context->request.root)
		css_get(&next->css);
	return next;
}

void heat_wrap_shrink_lruvec(struct lruvec *lruvec, struct scan_control *sc)
{
	struct heat_context *context = context_for(sc);
	struct mem_cgroup *memcg = lruvec_memcg(lruvec);
	struct lru_visit visit;

	if ((!context && reclaim_kind(sc) != RECLAIM_OWN_LIMIT) || !css_tryget(&memcg->css)) {
		heat_original_shrink_lruvec(lruvec, sc);
		return;
	}

	if (context && !context->flushed && sc->priority <= STOCK_PRIORITY &&
	    heat_mode() == HEAT_MODE_ON && reclaim_can_swap(&context->request, memcg))
		context->flushed = compat_unstick_anon(lruvec, sc);

	heat_visit_begin(&visit, context, lruvec, sc);
	heat_original_shrink_lruvec(lruvec, sc);
	if (visit.turn && (!visit.turn->stock || sc->priority < visit.priority) &&
	    sc->nr_scanned == visit.scanned &&
	    compat_age_for_kswapd(lruvec, sc, reclaim_can_swap(&context->request, memcg)))
		heat_original_shrink_lruvec(lruvec, sc);
	heat_visit_end(&visit);
	css_put(&memcg->css);
}

#ifdef HAVE_shrink_one
static int visit_one(struct heat_context *context, struct lruvec *lruvec, struct scan_control *sc)
{
	struct lru_visit visit;
	int rotation;

	heat_visit_begin(&visit, context, lruvec, sc);
	rotation = heat_original_shrink_one(lruvec, sc);
	heat_visit_end(&visit);
	return rotation;
}

static void walk_for_memcg_lru(struct heat_context *context)
{
	struct reclaim_request *request = &context->request;
	struct mem_cgroup *memcg;

	context->started = true;
	if (!walk_start(context, true))
		return;

	while ((memcg = heat_walk_next(&context->walk)))
		visit_one(context, mem_cgroup_lruvec(memcg, request->pgdat), request->sc);
	/* Spares the memcg LRU offering all the rest in vain. walk_finish() restores it. */
	request->sc->nr_to_reclaim = 0;
}

/*
 * The first memcg that the memcg LRU offers sets off the whole walk, and the rest are
 * declined. Returning 0 rotates nobody, which leaves the memcg LRU sound for a rollback.
 */
int heat_wrap_shrink_one(struct lruvec *lruvec, struct scan_control *sc)
{
	struct heat_context *context = context_for(sc);

	if (context && !context->started)
		walk_for_memcg_lru(context);
	if (context && context->walk.request)
		return 0;

	/* Steering may have stopped since kswapd's tour was ended early. */
	if (current_is_kswapd() && !mem_cgroup_disabled())
		reclaim_protect_path(root_mem_cgroup, lruvec_memcg(lruvec));
	return context ? visit_one(context, lruvec, sc) : heat_original_shrink_one(lruvec, sc);
}
#endif

unsigned long heat_wrap_shrink_slab(gfp_t gfp, int nid, struct mem_cgroup *memcg, int priority)
{
	struct heat_context *context = heat_context_find();
	const struct heat_turn *turn = heat_context_turn(context, memcg);
	unsigned long objects, pages;

	if (!context)
		return heat_original_shrink_slab(gfp, nid, memcg, priority);

	/* heat_slab_catch_up() makes up for what is left out here. */
	if (turn && !turn->stock && !turn->slab) {
		/* Another livepatch hides our shrink_lruvec(), and no visit is measured. */
		if (!context->nested && !context->walk.visited)
			heat_walk_give_up(&context->walk);
		return 0;
	}

	if (memcg && may_steer(&context->request) &&
	    heat_slab_is_evidence(&context->request, memcg))
		return 0;
	if (turn)
		priority = turn->priority;

	context->nested++;
	pages = compat_pending_slab();
	objects = heat_original_shrink_slab(gfp, nid, memcg, priority);
	pages = compat_pending_slab() - pages;
	context->nested--;

	if (pages) {
		struct heat_node *node = heat_table_find(memcg, nid);

		context->slab += pages;
		heat_stat_add(HEAT_STAT_RECLAIMED_SLAB, pages);
		heat_note_reclaimed(node, heat_level(node), pages);
	}
	if (turn && turn->slab)
		context->slab += heat_walk_shrank_slab(&context->walk, objects, pages);
	return objects;
}

#ifdef HAVE_lru_gen_online_memcg
void heat_wrap_lru_gen_online_memcg(struct mem_cgroup *memcg)
{
	if (heat_mode() == HEAT_MODE_OFF)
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
	}
	return err;
}

void heat_wrap_mem_cgroup_css_free(struct cgroup_subsys_state *css)
{
	heat_table_remove(mem_cgroup_from_css(css));
	heat_original_mem_cgroup_css_free(css);
}
