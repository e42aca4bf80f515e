// SPDX-License-Identifier: GPL-2.0
/* Decides which of the kernel's rounds of reclaim begin with a walk by heat, and starts it. */
#include <linux/mm.h>
#include <linux/compaction.h>

#include "module/harm.h"
#include "module/inject.h"
#include "module/settings.h"
#include "module/slab.h"
#include "module/stats.h"
#include "module/survey.h"
#include "module/table.h"
#include "module/walk.h"
#include "module/watch.h"
#include "compat.h"
#include "steer.h"

/* Half of those after which kswapd gives up */
#define MAX_KSWAPD_FAILURES	8

bool heat_steer_ignores(const struct scan_control *sc)
{
	return heat_mode() == HEAT_MODE_OFF || sc->hibernation_mode || mem_cgroup_disabled() ||
	       !current->reclaim_state || heat_inject_blindness();
}

/* Whether memcgs compete in it */
bool heat_steer_is_contested(const struct scan_control *sc)
{
	struct mem_cgroup *target = sc->target_mem_cgroup;

	/* online_cnt counts a css and its online children. */
	return !sc->proactive && (!target || (READ_ONCE(heat_settings.scope) == HEAT_SCOPE_ALL &&
					      atomic_read(&target->css.online_cnt) > 1));
}

bool heat_steer_open(struct heat_context *context, struct pglist_data *pgdat,
		     struct scan_control *sc, bool memcg_lru)
{
	struct mem_cgroup *root = sc->target_mem_cgroup ?: root_mem_cgroup;

	/* Not every caller holds a reference to its target: 6.1's high_work_func() does not. */
	if (heat_steer_ignores(sc) || !heat_steer_is_contested(sc) || !css_tryget(&root->css))
		return false;

	*context = (struct heat_context) {
		.request.sc = sc,
		.request.root = root,
		.request.nid = pgdat->node_id,
		.request.goal = max(sc->nr_to_reclaim, sc->order ? compact_gap(sc->order) : 0),
		.request.kswapd = current_is_kswapd(),
		.request.at_limit = sc->target_mem_cgroup,
		.request.memcg_lru = memcg_lru,
		.request.may_swap = sc->may_swap,
		.request.may_shrink = sc->gfp_mask & __GFP_FS,
		.request.paced = sc->target_mem_cgroup && reclaim_is_stalling(root),
		.may_writepage = sc->may_writepage,
		.nr_to_reclaim = sc->nr_to_reclaim,
		.nr_scanned = sc->nr_scanned,
		.tree = heat_table_tree(root, pgdat->node_id),
	};
	heat_context_add(context);
	return true;
}

void heat_steer_close(struct heat_context *context)
{
	struct scan_control *sc = context->request.sc;

	sc->may_swap = context->request.may_swap;
	sc->may_writepage = context->may_writepage;
	sc->nr_to_reclaim = context->nr_to_reclaim;
	sc->nr_scanned += context->hidden;
	heat_context_remove(context);
	css_put(&context->request.root->css);
}

/* Only the tree walk clears kswapd's count of failures, so it must not always be left out. */
static bool kswapd_is_failing(const struct reclaim_request *request)
{
	return !request->memcg_lru &&
	       compat_kswapd_failures(NODE_DATA(request->nid)) >= MAX_KSWAPD_FAILURES;
}

static bool may_steer(const struct scan_control *sc, struct lruvec *lruvec)
{
	return heat_mode() == HEAT_MODE_ON && READ_ONCE(heat_watching) &&
	       sc->priority > STOCK_PRIORITY && !sc->memcg_low_reclaim &&
	       !compat_wants_full_walk(sc) && !compat_kills_by_age(lruvec);
}

/* Sets context->done if that leaves nothing for the kernel's own walk to do. */
void heat_steer(struct heat_context *context)
{
	struct reclaim_request *request = &context->request;
	struct scan_control *sc = request->sc;
	struct lruvec *lruvec = mem_cgroup_lruvec(request->root, NODE_DATA(request->nid));
	struct heat_tree *tree = context->tree;
	bool steer = tree && !heat_has_stepped_back(tree) && may_steer(sc, lruvec);

	if (steer && kswapd_is_failing(request)) {
		steer = false;
		/* Cache clears the count as well as swap does, and without a wait. */
		if (reclaim_is_awaited(request) && READ_ONCE(tree->roster.has_cache) &&
		    heat_spares_some(READ_ONCE(tree->roster.limit)))
			compat_ban_swap(sc, lruvec);
	}

	WRITE_ONCE(context->started, true);
	heat_stat_add(steer ? HEAT_STAT_HEAT_WALKS : HEAT_STAT_STOCK_WALKS, 1);
	reclaim_measure_tree(request);
	if (tree)
		heat_survey_if_due(tree, request, false);
	if (!steer)
		return;

	/*
	 * kswapd forgoes swap only on a balanced node, to work off a watermark boost. It stops
	 * at the first empty round, and counts that as a failure only if it has no page at all.
	 */
	request->optional = request->kswapd && !sc->may_swap && sc->nr_reclaimed;
	request->reclaimed_before = sc->nr_reclaimed;

	context->steering = true;
	heat_slab_catch_up(tree, request);
	context->done = heat_walk(tree, request);
	context->steering = false;
	context->fell_short = !context->done && heat_spares_some(READ_ONCE(tree->roster.limit));
	/* Colder memory is on its way to swap. heat_steer_close() undoes this. */
	if (request->spared_swap)
		compat_ban_swap(sc, lruvec);

	/*
	 * Others may use up at once what kswapd has freed. That is no reason to escalate. But
	 * cgroup v1's listeners would hear of it as pressure from the caller of the tree walk.
	 */
	if (context->done && request->kswapd &&
	    (!COMPAT_WRAPS_TREE_WALK || cgroup_subsys_on_dfl(memory_cgrp_subsys)))
		sc->nr_scanned = max(sc->nr_scanned, request->goal);
}
