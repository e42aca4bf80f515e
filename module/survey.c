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
#include "inject.h"
#include "miss.h"
#include "sampler.h"
#include "stats.h"
#include "survey.h"

/* So many pages are lost for each memcg between surveys, which bounds their cost for a page. */
#define PAGES_PER_MEMBER	64
/* Memcgs grow and protections change while nothing is evicted, too. */
#define MAX_AGE_MS		1000
#define MAX_AGE_MS_PER_MEMBER	1
/* A tree may grow by one part in so many between surveys. */
#define GROWTH_SHARE		8
/* A tree that is nearly empty turns over in no time, which must not wipe out what is known. */
#define MAX_TICKS		(HEAT_TURNOVER_TICKS / 8)
/* For so long after its latest survey, a parent's price gives its members their heat. */
#define SHOWN_FOR		(60 * HZ)
/* Less cache than one part in so many of the heaps is their programs, and no supply. */
#define CACHE_SHARE		8
/* Among so many memcgs, the kernel's look at each costs more than the pages that it frees. */
#define CROWD			64

struct survey {
	struct heat_tree *tree;
	const struct reclaim_request *request;
	struct heat_moment moment;
	struct heat_market market;
	/* A pool with fewer pages sets no price, and is no reason to steer. */
	unsigned long small;
	unsigned int members;
	unsigned int pools;
	unsigned long spare[HEAT_NR_TYPES];
	/* The latest stage that does not depend on the price and has a pool that is not small */
	int top_stage;
};

static bool is_shown(const struct heat_tree *tree)
{
	return tree && READ_ONCE(tree->members) &&
	       jiffies - READ_ONCE(tree->surveyed_at) < SHOWN_FOR;
}

/* The innermost tree in which the memcg has lately had to compete, or the host's, or NULL */
const struct heat_tree *heat_survey_tree_of(struct mem_cgroup *memcg, int nid)
{
	const struct heat_tree *tree;

	do {
		tree = heat_table_tree_if_any(heat_table_find(memcg, nid));
	} while (!is_shown(tree) && (memcg = heat_memcg_parent(memcg)));
	return tree;
}

/* What was in use, or pinned, is tried again within a turnover or so. */
static bool is_futile(struct heat_pool *pool, unsigned long pages, u32 ticks)
{
	u64 futile = READ_ONCE(pool->futile);

	if (futile)
		WRITE_ONCE(pool->futile,
			   futile - DIV_ROUND_UP(futile * ticks, HEAT_TURNOVER_TICKS));
	return futile >= RECLAIM_MAX_SCANS * pages && futile;
}

static void enroll(struct survey *survey, struct mem_cgroup *memcg, struct heat_lruvec *vec,
		   const struct reclaim_supply *supply, enum heat_type type,
		   struct heat_offer *offer)
{
	enum heat_override override = heat_override_in(&survey->tree->roster, vec);
	unsigned long pages = supply->spare[type], fresh = 0;
	struct heat_candidate candidate = { };
	int stage = HEAT_STAGE_FIRST;
	bool small;

	/* Its protected pages have room for the fresh ones too. */
	if (override != HEAT_OVERRIDE_FIRST && heat_memcg_online(memcg))
		fresh = heat_sub(offer->fresh, heat_sub(supply->size[type], pages));
	/* A drained stream will soon have more. The last few pages of the living are left alone. */
	if (!fresh && pages < (heat_memcg_online(memcg) ? RECLAIM_BATCH : 1))
		return;

	survey->pools++;
	survey->spare[type] += pages;
	small = pages < survey->small && fresh <= 2 * RECLAIM_BATCH;
	if (override == HEAT_OVERRIDE_LAST) {
		survey->top_stage = HEAT_NR_STAGES;
		return;
	}
	if (is_futile(&vec->rating.pools[type], pages, survey->moment.ticks))
		return;

	if (offer->freed) {
		offer->value = 1;
		offer->use = HEAT_READ_ONCE;
		fresh = 0;
	}
	candidate.staged = override == HEAT_OVERRIDE_FIRST || !heat_is_adaptive();
	if (!candidate.staged && !small && !offer->freed) {
		heat_market_add(&survey->market, offer->value, offer->use, offer->losing);
	} else if (candidate.staged && override != HEAT_OVERRIDE_FIRST) {
		struct heat_params params = heat_params();

		stage = HEAT_STAGE_LEVEL + heat_level_of(READ_ONCE(vec->heat), &params);
		survey->top_stage = max(survey->top_stage, small ? 0 : stage);
	}

	candidate.victim = (struct heat_victim) {
		.id = vec->id,
		.pages = min_t(unsigned long, max(pages, fresh), U32_MAX),
		.fresh = fresh,
		.rank = HEAT_RANK(stage, offer->value),
		.last = offer->last,
		.freed = offer->freed,
		.type = type,
		.missing = !small && offer->use == HEAT_IN_USE && offer->losing,
		.idle = type == HEAT_FILE && offer->use != HEAT_IN_USE,
	};
	heat_draft_add(&survey->tree->draft, candidate, small);
}

/* Returns how many memcgs it has met. */
static unsigned int rate_members(struct survey *survey)
{
	const struct reclaim_request *request = survey->request;
	int price = survey->tree->roster.price, inner = INT_MAX, type;
	struct heat_offer offers[HEAT_NR_TYPES];
	struct mem_cgroup *memcg = NULL;
	struct reclaim_supply supply;
	unsigned int members = 0;
	struct heat_lruvec *vec;

	for (; (memcg = heat_memcg_next(request->root, memcg)); members++) {
		/* Reclaim at a limit may be using the effective protections of its own tree. */
		if (request->sc)
			reclaim_protect(request->root, memcg);
		vec = heat_table_find(memcg, request->nid);
		if (!vec)
			continue;

		/* @inner is the depth of the top of the inner tree that the memcg is in, if any. */
		if (heat_memcg_depth(memcg) <= inner)
			inner = members && is_shown(heat_table_tree_if_any(vec)) ?
				heat_memcg_depth(memcg) : INT_MAX;
		survey->moment.price = inner == INT_MAX ? price : 0;

		reclaim_supply(request, memcg, &supply);
		heat_rate(vec, &supply, &survey->moment, offers);
		if (supply.at_risk)
			survey->top_stage = HEAT_NR_STAGES;
		for (type = 0; type < HEAT_NR_TYPES; type++)
			if (offers[type].value)
				enroll(survey, memcg, vec, &supply, type, &offers[type]);
	}
	return members;
}

static void publish(struct survey *survey)
{
	struct heat_market *market = &survey->market;
	struct heat_tree *tree = survey->tree;
	struct heat_roster *roster = &tree->roster;
	int price = heat_market_price(market), least_heap_value = 0;
	int dearest = price ? heat_stage_of(market->highest, price) : HEAT_STAGE_FIRST;

	/* No page is written while there is cache that nobody has used again. */
	if (market->lowest_read_once)
		least_heap_value = market->lowest_read_once + HEAT_BAND;
	/* Steering needs a reason: dearer memory to spare. */
	survey->top_stage = max(survey->top_stage, dearest);
	/* In a crowd the cold pay without one, as the rest may be too small to count. */
	if (price && survey->members >= CROWD)
		survey->top_stage = max(survey->top_stage, HEAT_STAGE_LEVEL + HEAT_WARM);

	heat_draft_publish(&tree->draft, roster, price ?: roster->price, least_heap_value);
	WRITE_ONCE(roster->quick_swap, survey->moment.costs.quick_swap);
	heat_roster_set_limit(roster, HEAT_RANK(survey->top_stage, 0), market->highest);
	WRITE_ONCE(roster->has_hot, dearest == HEAT_STAGE_LEVEL + HEAT_HOT);
	WRITE_ONCE(roster->floored, price < market->lowest_in_use);
	WRITE_ONCE(tree->exhausted, false);
	WRITE_ONCE(roster->has_cache,
		   survey->spare[HEAT_FILE] >= survey->spare[HEAT_ANON] / CACHE_SHARE);
	WRITE_ONCE(tree->slow, 0);
	WRITE_ONCE(tree->dirty, 0);
	WRITE_ONCE(tree->surveys, tree->surveys + 1);
}

static unsigned long tick_pages(const struct reclaim_request *request)
{
	return request->tree_pages / HEAT_TURNOVER_TICKS + 1;
}

static unsigned int survey_tree(struct heat_tree *tree, const struct reclaim_request *request,
				bool rest)
{
	unsigned long evicted = atomic_long_xchg(&tree->evicted, 0), tick = tick_pages(request);
	struct survey survey = {
		.tree = tree,
		.request = request,
		.moment.costs = heat_miss_costs(),
		.moment.tick_pages = tick,
		.moment.ticks = min_t(unsigned long, (tree->untimed + evicted) / tick, MAX_TICKS),
		.moment.rest = rest,
		.market.missing = READ_ONCE(tree->exhausted),
		/* So the small ones never hold more than half of the tree. */
		.small = min(tick, request->tree_pages / (2 * tree->pools + 1)),
	};

	tree->untimed = (tree->untimed + evicted) % tick;
	heat_sampler_follow(max_t(u64, evicted, heat_sub(request->tree_size, tree->rated_pages)));
	tree->rated_pages = request->tree_size;
	heat_harm_review(tree, request, evicted);

	heat_draft_begin(&tree->draft);
	WRITE_ONCE(tree->roster.top,
		   READ_ONCE(heat_table_find(request->root, request->nid)->override));
	survey.members = rate_members(&survey);
	tree->pools = survey.pools;
	publish(&survey);
	return survey.members;
}

static bool is_due(struct heat_tree *tree, const struct reclaim_request *request, bool stale)
{
	unsigned long members = READ_ONCE(tree->members);
	unsigned long usual = max(PAGES_PER_MEMBER * members, tick_pages(request));
	unsigned long max_age = msecs_to_jiffies(MAX_AGE_MS + MAX_AGE_MS_PER_MEMBER * members);

	/* A memcg that has filled free memory is on no list, so no walk would find it misplaced. */
	return !members || atomic_long_read(&tree->evicted) >= (stale ? members : usual) ||
	       jiffies - READ_ONCE(tree->surveyed_at) > max_age ||
	       heat_sub(request->tree_size, READ_ONCE(tree->pages)) >
	       max(request->tree_pages / GROWTH_SHARE, members) ||
	       READ_ONCE(tree->writes) != atomic_read(&heat_settings.writes);
}

/* @stale: the caller has found the roster out of date, which is worth a look for each page. */
void heat_survey_if_due(struct heat_tree *tree, const struct reclaim_request *request, bool stale)
{
	u64 began_ns;

	if (!is_due(tree, request, stale) || test_and_set_bit_lock(0, &tree->surveying))
		return;

	began_ns = reclaim_cpu_time_ns();
	if (is_due(tree, request, stale)) {
		WRITE_ONCE(tree->writes, atomic_read(&heat_settings.writes));
		heat_inject_slow_survey();
		WRITE_ONCE(tree->members, survey_tree(tree, request, false));
		WRITE_ONCE(tree->pages, request->tree_size);
		WRITE_ONCE(tree->surveyed_at, jiffies);
		heat_stat_add(HEAT_STAT_SURVEYS, 1);
	}
	clear_bit_unlock(0, &tree->surveying);
	heat_guard_time_survey(reclaim_cpu_time_ns() - began_ns);
}

/*
 * Brings a node's values and price up to date, whether or not memory is short. That leaves the
 * next survey as due as it was. Under rfc a look changes heat, so only reclaim may take one.
 */
void heat_survey_host(int nid, bool sweep)
{
	struct reclaim_request request;
	struct heat_tree *tree;

	if (heat_mode() == HEAT_MODE_OFF || !heat_is_adaptive() || !reclaim_imagine(&request, nid))
		return;

	tree = heat_table_tree(request.root, nid);
	if (!tree || test_and_set_bit_lock(0, &tree->surveying))
		return;

	survey_tree(tree, &request, sweep);
	clear_bit_unlock(0, &tree->surveying);
}
