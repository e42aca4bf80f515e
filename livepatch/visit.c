// SPDX-License-Identifier: GPL-2.0
/* Measures each scan of a memcg, whether the walk by heat or the kernel's own has chosen it. */
#include "module/stats.h"
#include "module/trace.h"
#include "module/tree.h"
#include "compat.h"
#include "visit.h"

/* A pod's limit is as good as its container's own, if the rest has one part in so many or less. */
#define SIDECAR_SHARE	32

static bool fills_target(struct mem_cgroup *memcg, struct mem_cgroup *target)
{
	unsigned long usage = target ? page_counter_read(&target->memory) : 0;

	return usage && page_counter_read(&memcg->memory) >= usage - usage / SIDECAR_SHARE;
}

static enum heat_cause cause_of(const struct heat_context *context, struct mem_cgroup *memcg,
				const struct scan_control *sc)
{
	if (!context && sc->proactive)
		return HEAT_BY_REQUEST;
	if (!context || fills_target(memcg, sc->target_mem_cgroup))
		return HEAT_BY_OWN_LIMIT;
	return HEAT_BY_COMPETITION;
}

/* Pages freed from the LRU lists, whether or not vmscan has added slab to its count yet */
static unsigned long visit_freed(const struct lru_visit *visit)
{
	return visit->sc->nr_reclaimed + *compat_pending_slab() -
	       (visit->context ? visit->context->slab : 0);
}

/* By the price of the tree that is being reclaimed from */
u32 heat_in_walk(const struct heat_context *context, const struct heat_lruvec *vec,
		 enum heat_type type)
{
	return heat_of_pool(vec, type, context->tree ? READ_ONCE(context->tree->roster.price) : 0);
}

void heat_visit_begin(struct lru_visit *visit, struct heat_context *context, struct lruvec *lruvec,
		      struct scan_control *sc)
{
	struct mem_cgroup *memcg = lruvec_memcg(lruvec);
	struct heat_lruvec *vec = heat_table_find(memcg, lruvec_pgdat(lruvec)->node_id);
	int type;

	visit->context = context;
	visit->lruvec = lruvec;
	visit->sc = sc;
	visit->cause = cause_of(context, memcg, sc);
	visit->scanned = sc->nr_scanned;
	visit->freed = visit_freed(visit);
	for (type = 0; type < HEAT_NR_TYPES && context; type++)
		visit->heat[type] = heat_in_walk(context, vec, type);

	/* At a leaf's own limit no clock runs for the watch, and the resident samples go on. */
	heat_evictions_begin(&visit->evictions, vec, context || visit->cause == HEAT_BY_REQUEST);
}

void heat_count_reclaimed(struct heat_context *context, struct heat_lruvec *vec, u32 heat,
			  unsigned long pages)
{
	struct heat_params params = heat_params();
	enum heat_level level = heat_level_of(heat, &params);

	if (!pages)
		return;

	heat_stat_add(HEAT_STAT_RECLAIMED + level, pages);
	if (vec)
		atomic_long_add(pages, &vec->reclaimed[level]);
	if (context->tree)
		atomic_long_add(pages, &context->tree->evicted);
}

/* No hook sees the pages that go to a slower node, nor those that were freed by MADV_FREE. */
static void split_by_type(const struct lru_visit *visit, struct heat_visit *result)
{
	const struct heat_evictions *seen = &visit->evictions;
	u64 anon = min_t(u64, seen->pages[HEAT_ANON], result->reclaimed);
	int type;

	if (visit->sc->file_is_tiny && visit->sc->may_swap)
		anon = heat_sub(result->reclaimed, seen->pages[HEAT_FILE]);
	result->left[HEAT_ANON] = anon;
	result->left[HEAT_FILE] = result->reclaimed - anon;
	for (type = 0; type < HEAT_NR_TYPES && visit->context; type++)
		result->watchable[type] = seen->pages[type];
}

static void trace_visit(const struct lru_visit *visit, const struct heat_visit *result)
{
	u32 heat = visit->heat[result->left[HEAT_ANON] > result->left[HEAT_FILE] ? HEAT_ANON :
										   HEAT_FILE];
	struct heat_params params = heat_params();

	trace_memcg_heat_visit(cgroup_id(lruvec_memcg(visit->lruvec)->css.cgroup),
			       lruvec_pgdat(visit->lruvec)->node_id, heat,
			       heat_level_of(heat, &params), result->scanned, result->reclaimed);
}

void heat_visit_end(struct lru_visit *visit)
{
	struct heat_lruvec *vec = visit->evictions.vec;
	bool by_effort = !heat_is_adaptive();
	struct heat_visit result = {
		.cause = visit->cause,
		.scanned = visit->sc->nr_scanned - visit->scanned,
		.root = mem_cgroup_is_root(lruvec_memcg(visit->lruvec)),
	};
	int type;

	heat_evictions_end(&visit->evictions);
	/* The first MGLRU pads its count to signal that it is done. */
	result.reclaimed = min_t(u64, visit_freed(visit) - visit->freed, result.scanned);
	split_by_type(visit, &result);
	if (by_effort)
		result.activations = lruvec_page_state(visit->lruvec, WORKINGSET_ACTIVATE_ANON) +
				     lruvec_page_state(visit->lruvec, WORKINGSET_ACTIVATE_FILE);
	if (vec && (result.reclaimed || by_effort))
		heat_visit(vec, &result);
	if (!visit->context)
		return;

	for (type = 0; type < HEAT_NR_TYPES; type++)
		if (result.left[type])
			heat_count_reclaimed(visit->context, vec, visit->heat[type],
					     result.left[type]);
	if (trace_memcg_heat_visit_enabled())
		trace_visit(visit, &result);
}
