// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's reclaim, with the part of livepatch/ that lets the module steer it. It takes no
 * time. kswapd serves the host. Tasks serve the parent at its limit, and the worker follows them.
 */
#include <err.h>

#include "livepatch/memcgs.h"
#include "livepatch/reclaim.h"
#include "module/harm.h"
#include "module/heat.h"
#include "module/survey.h"
#include "module/walk.h"
#include "model.h"

/* kswapd frees this share of memory each time. */
#define WATERMARK_GAP	(1.0 / 256)
/* In a large tree, one round stands for those of many tasks. */
#define TASK_ROUNDS	4096
/* The kernel swaps nothing while one part in so many of the tree is cache that was read once. */
#define TRIM_SHARE	8
/* As in livepatch/worker.c */
#define ROOM_SHARE	64
#define MAX_ROOM	(32 * RECLAIM_BATCH)

struct scan_control {
	unsigned long nr_reclaimed;
};

void reclaim_protect(struct mem_cgroup *root, struct mem_cgroup *memcg) { }
void reclaim_protect_path(struct mem_cgroup *root, struct mem_cgroup *memcg) { }
u64 reclaim_cpu_time_ns(void) { return 0; }
bool reclaim_end_boost(const struct reclaim_request *request) { return false; }
bool reclaim_wants_reserve(const struct reclaim_request *request) { return false; }
bool reclaim_is_dying(void) { return false; }
bool reclaim_swap_is_quick(void) { return host.quick_swap; }

static double free_pages(void)
{
	return host.pages - usage_of(&host.memcgs[ROOT]);
}

bool reclaim_imagine(struct reclaim_request *request, int nid)
{
	*request = (struct reclaim_request) {
		.root = &host.memcgs[ROOT],
		.tree_pages = max(usage_of(&host.memcgs[ROOT]), 0),
		.tree_size = max(usage_of(&host.memcgs[ROOT]), 0),
		.kswapd = true,
		.may_swap = true,
	};
	return true;
}

bool reclaim_goal_met(const struct reclaim_request *request)
{
	return request->sc->nr_reclaimed >= request->goal ||
	       (request->kswapd && free_pages() >= host.pages * WATERMARK_GAP);
}

static double spare(const struct mem_cgroup *memcg, enum heat_type type)
{
	return memcg->protected || (type == HEAT_ANON && !memcg->swappiness) ?
	       0 : memcg->pools[type].size;
}

void reclaim_supply(const struct reclaim_request *request, struct mem_cgroup *memcg,
		    struct reclaim_supply *supply)
{
	*supply = (struct reclaim_supply) { .swappiness = memcg->swappiness };
	for (int type = 0; type < HEAT_NR_TYPES; type++) {
		supply->size[type] = (long)memcg->pools[type].size;
		supply->spare[type] = (long)spare(memcg, type);
	}
}

static unsigned long take(const struct reclaim_request *request, struct mem_cgroup *tenant,
			  enum heat_type type, unsigned long wanted)
{
	unsigned long pages = min_t(long, wanted, tenant->pools[type].size);
	struct heat_visit visit = { HEAT_BY_COMPETITION, pages, pages };

	if (!pages)
		return 0;

	pool_evict(&tenant->pools[type], pages, host.loaded && heat_is_adaptive());
	request->sc->nr_reclaimed += pages;
	host.turnovers += pages / host.pages;
	if (type == HEAT_ANON)
		tenant->swapped[request->kswapd ? BY_KSWAPD :
				request->worker ? BY_WORKER : BY_TASK] += pages;
	if (host.loaded) {
		visit.left[type] = pages;
		visit.watchable[type] = heat_is_adaptive() ? pages : 0;
		heat_visit(&tenant->vec, &visit);
		atomic_long_add(pages, &request->root->vec.tree->evicted);
	}
	return pages;
}

unsigned long reclaim_scan(const struct reclaim_request *request, struct mem_cgroup *memcg,
			   struct reclaim_scan *scan)
{
	if (uniform() < memcg->stubborn)
		return 0;
	return take(request, memcg, scan->swap ? HEAT_ANON : HEAT_FILE, scan->wanted);
}

static double stock_weight(const struct mem_cgroup *memcg, enum heat_type type)
{
	return spare(memcg, type) * (type == HEAT_ANON ? memcg->swappiness : 200 - memcg->swappiness);
}

/* Takes from every pool by its size and its swappiness. */
static void stock_walk(const struct reclaim_request *request, double wanted)
{
	double weights[HEAT_NR_TYPES] = { }, cache = 0, read_once = 0, sum;
	struct mem_cgroup *memcg = NULL;
	int first, type;

	while ((memcg = heat_memcg_next(request->root, memcg))) {
		cache += spare(memcg, HEAT_FILE);
		read_once += max(spare(memcg, HEAT_FILE) - memcg->pools[HEAT_FILE].reused, 0);
		for (type = 0; type < HEAT_NR_TYPES; type++)
			weights[type] += stock_weight(memcg, type);
	}
	first = (request->spared_swap && cache > wanted) ||
		read_once > request->tree_pages / TRIM_SHARE ? HEAT_FILE : HEAT_ANON;
	sum = weights[HEAT_FILE] + (first == HEAT_ANON ? weights[HEAT_ANON] : 0);
	if (sum < 200 * RECLAIM_BATCH)
		errx(1, "out of memory");

	while ((memcg = heat_memcg_next(request->root, memcg)))
		for (type = first; type < HEAT_NR_TYPES; type++)
			if (spare(memcg, type))
				take(request, memcg, type,
				     wanted * stock_weight(memcg, type) / sum + uniform());
}

/* One round, as in livepatch/steer.c. Returns whether it has passed slow work over. */
static bool reclaim(struct mem_cgroup *root, enum reclaimer who, unsigned long goal)
{
	struct heat_tree *tree = heat_table_tree(root, 0);
	struct scan_control sc = { };
	struct reclaim_request request = {
		.sc = &sc,
		.root = root,
		.goal = goal,
		.tree_pages = usage_of(root),
		.tree_size = usage_of(root),
		.kswapd = who == BY_KSWAPD,
		.worker = who == BY_WORKER,
		.at_limit = root->parent,
		.may_swap = true,
	};

	if (host.loaded)
		heat_survey_if_due(tree, &request, false);
	if (host.loaded && !heat_has_stepped_back(tree) && heat_walk(tree, &request))
		return request.passed_over;

	if (request.kswapd)
		stock_walk(&request, host.pages * WATERMARK_GAP - free_pages() + 1);
	else if (!request.worker)
		stock_walk(&request, heat_sub(goal, sc.nr_reclaimed));
	if (tree->review.victim && !host.memcgs[tree->review.victim - 1].harmed_at)
		host.memcgs[tree->review.victim - 1].harmed_at = host.turnovers;
	return request.passed_over;
}

static bool task_reclaims(struct mem_cgroup *root)
{
	return reclaim(root, BY_TASK, max(usage_of(root) / TASK_ROUNDS, RECLAIM_BATCH));
}

/* So many pages may come in before the next reclaim_as_needed(). */
double reclaim_slack(void)
{
	return min(host.pages, host.parent_limit) * WATERMARK_GAP / 2;
}

void reclaim_as_needed(void)
{
	struct mem_cgroup *root = &host.memcgs[ROOT], *parent = &host.memcgs[PARENT];
	double gap = host.pages * WATERMARK_GAP, before;

	while (usage_of(parent) > host.parent_limit)
		if (task_reclaims(parent))
			reclaim(parent, BY_WORKER,
				clamp(usage_of(parent) / ROOM_SHARE, RECLAIM_BATCH, MAX_ROOM));

	before = free_pages();
	if (before >= gap / 4)
		return;

	while (free_pages() < before + host.awaited * (gap - before))
		task_reclaims(root);
	while (free_pages() < gap)
		reclaim(root, BY_KSWAPD, 4 * gap);
}
