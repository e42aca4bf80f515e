// SPDX-License-Identifier: GPL-2.0
/*
 * Goes through a tree's memcgs to let time pass for them, to find the price, and to write
 * down whom the walks should visit. So a walk looks at its victims only, and takes no lock.
 *
 * Whichever reclaimer finds a survey due makes it. The others go on with the old roster.
 */
#include <linux/jiffies.h>
#include <linux/sched.h>

#include "livepatch/memcgs.h"
#include "livepatch/reclaim.h"
#include "harm.h"
#include "heat.h"
#include "stats.h"
#include "survey.h"
#include "watch.h"

/* So many pages are lost for each memcg between surveys, which bounds their cost for a page. */
#define PAGES_PER_MEMBER	64
/* Memcgs grow and protections change while nothing is evicted, too. */
#define MAX_AGE_MS		1000
#define MAX_AGE_MS_PER_MEMBER	1
/* A tree may grow by one part in so many between surveys. */
#define GROWTH_SHARE		8
#define MAX_TICKS		(HEAT_TURNOVER_TICKS / 8)
/* A probe is a small share of a memcg. */
#define MIN_PROBED		(16 * RECLAIM_BATCH)

struct survey {
	struct heat_tree *tree;
	const struct reclaim_request *request;
	unsigned long evicted;
	unsigned long pages[HEAT_STAGE_LAST + 1];
	struct reclaim_supply total;
	unsigned long probed_pages;
};

static enum heat_stage cold_stage(struct mem_cgroup *memcg, const struct reclaim_supply *supply,
				  struct heat_advice advice)
{
	if (advice.stream)
		return HEAT_STAGE_STREAM;
	if (reclaim_mostly_anon(supply))
		return HEAT_STAGE_ANON;
	/* A restarted service may be using all that its old cgroup holds. */
	if (!heat_memcg_online(memcg) && (!advice.untested || supply->cache < MIN_PROBED))
		return HEAT_STAGE_DEAD;
	return advice.untested ? HEAT_STAGE_UNTESTED : HEAT_STAGE_IDLE;
}

static enum heat_stage stage_of(const struct survey *survey, struct mem_cgroup *memcg,
				const struct heat_lruvec *vec, const struct reclaim_supply *supply,
				struct heat_advice advice)
{
	enum heat_override override = heat_override_in(&survey->tree->draft, vec);
	enum heat_level level = heat_level(vec);

	if (override != HEAT_OVERRIDE_NONE)
		return override == HEAT_OVERRIDE_FIRST ? HEAT_STAGE_FIRST : HEAT_STAGE_LAST;
	if (level == HEAT_COLD)
		return cold_stage(memcg, supply, advice);
	return level == HEAT_WARM ? HEAT_STAGE_WARM : HEAT_STAGE_HOT;
}

/* Keeps the largest, in order. */
static void draft_add(struct heat_roster *draft, enum heat_stage stage, int id, int pages,
		      u32 fresh)
{
	struct heat_victim *list = draft->victims[stage], *last = &list[HEAT_STAGE_VICTIMS - 1];
	int i;

	if (last->id && min(pages, atomic_read(&last->pages)) >= (fresh ? RECLAIM_BATCH : 0))
		draft->overflow |= BIT(stage);
	for (i = HEAT_STAGE_VICTIMS; i && (!list[i - 1].id ||
					   atomic_read(&list[i - 1].pages) < pages); i--)
		if (i < HEAT_STAGE_VICTIMS)
			list[i] = list[i - 1];
	if (i < HEAT_STAGE_VICTIMS)
		list[i] = (struct heat_victim) { id, ATOMIC_INIT(pages), fresh };
}

static bool roster_is_old(const struct heat_tree *tree)
{
	unsigned long max_age_ms = MAX_AGE_MS + MAX_AGE_MS_PER_MEMBER * READ_ONCE(tree->members);

	return jiffies - READ_ONCE(tree->surveyed_at) > msecs_to_jiffies(max_age_ms);
}

/* Whoever is filling memory with a new heap would wait for each page of it that went to swap. */
static bool is_allocating(const struct survey *survey, struct heat_lruvec *vec, u64 pages)
{
	u32 before = READ_ONCE(vec->anon), anon = min_t(u64, pages, INT_MAX);

	WRITE_ONCE(vec->anon, heat_steady_size(before, anon));
	/* What it did before the shortage says nothing. */
	return heat_sub(anon, before) > survey->evicted / 4 + RECLAIM_BATCH &&
	       survey->evicted && !roster_is_old(survey->tree);
}

static void enroll(struct survey *survey, struct mem_cgroup *memcg, struct heat_lruvec *vec)
{
	struct heat_tree *tree = survey->tree;
	struct heat_advice advice = heat_advise(vec, &tree->peers);
	unsigned long futile = READ_ONCE(vec->futile), size, fresh = 0;
	struct reclaim_supply supply;
	enum heat_stage stage;

	/* What was in use, or pinned, is tried again within a turnover or so. */
	if (futile)
		WRITE_ONCE(vec->futile, futile - DIV_ROUND_UP(futile * tree->peers.ticks,
							      HEAT_TURNOVER_TICKS));

	reclaim_supply(survey->request, memcg, &supply);
	size = supply.cache + supply.anon;
	stage = stage_of(survey, memcg, vec, &supply, advice);
	survey->total.cache += supply.cache;
	survey->total.anon += supply.anon;
	survey->pages[stage] += size;
	survey->pages[HEAT_STAGE_LAST] += supply.at_risk;
	if (is_allocating(survey, vec, supply.anon) && stage == HEAT_STAGE_ANON)
		return;
	if (stage == HEAT_STAGE_LAST)
		return;

	/* Its protected cache has room for them too. */
	if (stage > HEAT_STAGE_DEAD && advice.fresh)
		fresh = heat_sub(advice.fresh,
				 heat_sub(reclaim_cache_pages(memcg, vec->nid), supply.cache));

	/* A drained stream will soon have more. The last few pages of the living are left alone. */
	if (stage == HEAT_STAGE_STREAM || (futile < RECLAIM_MAX_SCANS * size &&
					   (size >= RECLAIM_BATCH || stage == HEAT_STAGE_DEAD)))
		draft_add(&tree->draft, stage, vec->id, min_t(u64, heat_sub(size, fresh), INT_MAX),
			  fresh);

	/* Cold anonymous memory is not probed, as it goes only after all cold cache. */
	if (advice.probe && stage > HEAT_STAGE_STREAM && stage != HEAT_STAGE_ANON &&
	    size > survey->probed_pages) {
		survey->probed_pages = size;
		tree->draft.probe = vec->id;
	}
}

/* Steering needs a reason: a tick's worth of dearer memory, or any that is to go last. */
static int stages_to_steer(const struct survey *survey)
{
	unsigned long dearer = 0;
	int stage;

	if (survey->pages[HEAT_STAGE_LAST])
		return HEAT_NR_STAGES;

	for (stage = HEAT_NR_STAGES - 1; stage; stage--) {
		dearer += survey->pages[stage];
		if (dearer > survey->request->tree_pages / HEAT_TURNOVER_TICKS)
			break;
	}
	return stage;
}

static void roster_publish(struct heat_tree *tree)
{
	const struct heat_roster *draft = &tree->draft;
	struct heat_roster *roster = &tree->roster;
	int stage, i;

	for (stage = 0; stage < HEAT_NR_STAGES; stage++) {
		const struct heat_victim *from = draft->victims[stage];
		struct heat_victim *to = roster->victims[stage];

		for (i = 0; i < HEAT_STAGE_VICTIMS && (from[i].id || to[i].id); i++) {
			WRITE_ONCE(to[i].id, from[i].id);
			atomic_set(&to[i].pages, atomic_read(&from[i].pages));
			WRITE_ONCE(to[i].fresh, from[i].fresh);
		}
		WRITE_ONCE(tree->marks[stage].slow, 0);
		WRITE_ONCE(tree->marks[stage].dirty, 0);
	}
	WRITE_ONCE(roster->overflow, draft->overflow);
	WRITE_ONCE(roster->stages, draft->stages);
	WRITE_ONCE(roster->probe, draft->probe);
	WRITE_ONCE(roster->top, draft->top);
	WRITE_ONCE(roster->has_cache, draft->has_cache);
	WRITE_ONCE(roster->misses, draft->misses);
}

static unsigned long tick_pages(const struct reclaim_request *request)
{
	return request->tree_pages / HEAT_TURNOVER_TICKS + 1;
}

static void peers_begin(struct heat_tree *tree, const struct reclaim_request *request,
			unsigned long evicted)
{
	tree->untimed += evicted;
	tree->peers = (struct heat_peers) {
		.tree_pages = request->tree_pages,
		.ticks = min_t(unsigned long, tree->untimed / tick_pages(request), MAX_TICKS),
		.slots = heat_watch_slots,
	};
	tree->untimed %= tick_pages(request);
}

static void survey_tree(struct heat_tree *tree, const struct reclaim_request *request)
{
	struct survey survey = { .tree = tree, .request = request, .probed_pages = MIN_PROBED };
	const struct heat_policy *policy = heat_policy();
	struct mem_cgroup *root = request->root, *memcg = NULL;
	unsigned int members = 0;
	struct heat_lruvec *vec;

	WRITE_ONCE(tree->writes, atomic_read(&heat_settings.writes));
	survey.evicted = atomic_long_xchg(&tree->evicted, 0);
	tree->review.evicted += survey.evicted;
	peers_begin(tree, request, survey.evicted);
	while ((memcg = heat_memcg_next(root, memcg))) {
		vec = heat_table_find(memcg, request->nid);
		if (vec)
			heat_tally(vec, reclaim_cache_pages(memcg, request->nid),
				   heat_memcg_online(memcg), &tree->peers);
		members++;
	}
	if (policy->price)
		policy->price(&tree->peers);

	memset(&tree->draft, 0, sizeof(tree->draft));
	tree->draft.top = READ_ONCE(heat_table_find(root, request->nid)->override);
	while ((memcg = heat_memcg_next(root, memcg))) {
		reclaim_protect(root, memcg);
		vec = heat_table_find(memcg, request->nid);
		if (vec)
			enroll(&survey, memcg, vec);
	}
	tree->draft.stages = stages_to_steer(&survey);
	tree->draft.has_cache = !reclaim_mostly_anon(&survey.total);
	tree->draft.misses = tree->peers.price;
	tree->draft.probe = heat_harm_review(tree, request) ?: tree->draft.probe;

	roster_publish(tree);
	WRITE_ONCE(tree->members, members);
	WRITE_ONCE(tree->pages, request->tree_pages);
	WRITE_ONCE(tree->surveyed_at, jiffies);
	WRITE_ONCE(tree->surveys, tree->surveys + 1);
	heat_stat_add(HEAT_STAT_SURVEYS, 1);
}

/* A memcg that has filled free memory is on no list, so no walk would find it misplaced. */
static bool has_grown(const struct heat_tree *tree, const struct reclaim_request *request)
{
	return heat_sub(request->tree_pages, READ_ONCE(tree->pages)) >
	       max_t(unsigned long, request->tree_pages / GROWTH_SHARE, READ_ONCE(tree->members));
}

static bool is_due(struct heat_tree *tree, const struct reclaim_request *request, bool stale)
{
	unsigned long members = READ_ONCE(tree->members);
	unsigned long pages = max(PAGES_PER_MEMBER * members, tick_pages(request));

	return !members || atomic_long_read(&tree->evicted) >= (stale ? members : pages) ||
	       roster_is_old(tree) || has_grown(tree, request) ||
	       READ_ONCE(tree->writes) != atomic_read(&heat_settings.writes);
}

/* @stale: the caller has found the roster out of date, which is worth a look for each page. */
void heat_survey_if_due(struct heat_tree *tree, const struct reclaim_request *request, bool stale)
{
	u64 began_ns;

	if (!is_due(tree, request, stale) || test_and_set_bit_lock(0, &tree->surveying))
		return;

	began_ns = reclaim_cpu_time_ns();
	if (is_due(tree, request, stale))
		survey_tree(tree, request);
	clear_bit_unlock(0, &tree->surveying);

	if (reclaim_cpu_time_ns() - began_ns > NSEC_PER_SEC)
		heat_guard_strike(HEAT_FALLBACK_WALK_TIME);
}
