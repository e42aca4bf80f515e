// SPDX-License-Identifier: GPL-2.0
/* Sets the kernel's scan of one memcg up as the walk has planned it, and measures it. */
#include "module/table.h"
#include "module/trace.h"
#include "compat.h"
#include "visit.h"

#define DEACTIVATE_BOTH		3

/* A pod's limit is as good as its container's own, if nothing else in the pod has any size. */
static bool fills_target(struct mem_cgroup *memcg, struct mem_cgroup *target)
{
	unsigned long usage = target ? page_counter_read(&target->memory) : 0;

	return usage && page_counter_read(&memcg->memory) >= usage - usage / 32;
}

/* Pages freed from the LRU lists, whether or not vmscan has added slab to its count yet */
static unsigned long visit_freed(const struct lru_visit *visit)
{
	return visit->sc->nr_reclaimed + compat_pending_slab() -
	       (visit->context ? visit->context->slab : 0);
}

static void follow_turn(const struct heat_turn *turn, struct scan_control *sc)
{
	sc->priority = turn->priority;
	if (turn->dig) {
		sc->may_deactivate = DEACTIVATE_BOTH;
		sc->cache_trim_mode = 0;
		sc->file_is_tiny = turn->anon_only;
	}
}

static bool is_mostly_cache(struct lruvec *lruvec)
{
	return compat_lru_pages(lruvec, true) >= compat_lru_pages(lruvec, false);
}

/* A program misses its own text at once, which must not vouch for a heap that went unscanned. */
static bool is_fair_sample(const struct lru_visit *visit)
{
	return !visit->own_limit && (!visit->sc->cache_trim_mode || is_mostly_cache(visit->lruvec));
}

void heat_visit_begin(struct lru_visit *visit, struct heat_context *context, struct lruvec *lruvec,
		      struct scan_control *sc)
{
	struct mem_cgroup *memcg = lruvec_memcg(lruvec);

	*visit = (struct lru_visit) {
		.context = context,
		.lruvec = lruvec,
		.sc = sc,
		.node = heat_table_find(memcg, lruvec_pgdat(lruvec)->node_id),
		.turn = heat_context_turn(context, memcg),
		.own_limit = !context || fills_target(memcg, sc->target_mem_cgroup),
		.scanned = sc->nr_scanned,
		.priority = sc->priority,
		.may_deactivate = sc->may_deactivate,
		.cache_trim_mode = sc->cache_trim_mode,
		.file_is_tiny = sc->file_is_tiny,
	};
	visit->look = heat_look(visit->node);
	visit->freed = visit_freed(visit);

	if (context)
		context->nested++;
	if (visit->turn)
		follow_turn(visit->turn, sc);
	if (visit->look.to_watch && is_fair_sample(visit))
		heat_watch_begin(&visit->watch, visit->look.to_watch);
}

void heat_visit_end(struct lru_visit *visit)
{
	struct mem_cgroup *memcg = lruvec_memcg(visit->lruvec);
	int nid = lruvec_pgdat(visit->lruvec)->node_id;
	struct scan_control *sc = visit->sc;
	struct heat_visit result = {
		.scanned = sc->nr_scanned - visit->scanned,
		.size = reclaim_lru_pages(memcg, nid),
		.activations = lruvec_page_state(visit->lruvec, WORKINGSET_ACTIVATE_ANON) +
			       lruvec_page_state(visit->lruvec, WORKINGSET_ACTIVATE_FILE),
		.own_limit = visit->own_limit,
		.root = mem_cgroup_is_root(memcg),
		.watched = heat_watch_end(&visit->watch),
		.planned = visit->turn ? visit->turn->budget : 0,
		.mostly_cache = is_mostly_cache(visit->lruvec),
	};

	if (visit->turn && visit->turn->slab)
		result.size = max_t(u64, result.size, visit->turn->size);
	/* The first MGLRU pads its count to signal that it is done. */
	result.reclaimed = min_t(u64, visit_freed(visit) - visit->freed, result.scanned);
	heat_note_visit(visit->node, &result);
	if (visit->context) {
		heat_note_reclaimed(visit->node, visit->look.level, result.reclaimed);
		trace_memcg_heat_visit(cgroup_id(memcg->css.cgroup), nid, visit->look.heat,
				       visit->look.level, result.scanned, result.reclaimed);
		visit->context->nested--;
	}
	if (!visit->turn)
		return;

	sc->priority = visit->priority;
	sc->may_deactivate = visit->may_deactivate;
	sc->cache_trim_mode = visit->cache_trim_mode;
	sc->file_is_tiny = visit->file_is_tiny;
	heat_walk_visited(&visit->context->walk, result.scanned, result.reclaimed);
}
