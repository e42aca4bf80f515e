// SPDX-License-Identifier: GPL-2.0
/*
 * Takes pages in the order of heat, for the classic LRU and MGLRU alike.
 *
 * 1. The cheapest pools of the roster pay, as long as there is dearer memory to spare.
 * 2. If that falls short, the kernel's own walk follows. So its escalation, up to the OOM killer,
 *    never rests on a memcg that heat hid from it.
 * 3. A pool keeps its fresh pages, unless only protected ones are left, or those that go last.
 * 4. A task that waits for memory passes over what is slow to get. That is for kswapd, or for
 *    the worker at a parent's limit.
 * 5. A pool that gives little is scanned deeper, and then left alone. So is one that is dirty.
 * 6. A reserve, such as a boost of the watermarks, is not worth any page that may be missed.
 */
#include <linux/bitops.h>

#include "livepatch/memcgs.h"
#include "livepatch/reclaim.h"
#include "heat.h"
#include "inject.h"
#include "stats.h"
#include "survey.h"
#include "walk.h"

/* kswapd may need far less than its goal, and finds out only between visits. */
#define VISITS_PER_GOAL		8
#define MAX_VISIT		4096UL
/* Bounds the time that a stage which gives nothing can add to a stall. */
#define SCANS_PER_GOAL		32
/* The deepest scan, in batches */
#define MAX_DEPTH		8
/* A visit is worth it if it frees one in so many of the pages that it scans, */
#define SCANS_PER_PAGE		4
/* and counts as in vain from so many. */
#define VAIN_SCANS_PER_PAGE	2
/* With so many pages in a round, the kernel's look at every memcg adds about 1% to their cost. */
#define RESERVE_PER_MEMBER	4UL

struct walk {
	struct heat_tree *tree;
	struct reclaim_request *request;
	/* Pages for each visit to take */
	unsigned long batch;
	unsigned long scanned[HEAT_NR_STAGES];
	/* It has met a memory.low that the kernel's own walk would break. */
	bool at_risk;
	/* It takes fresh pages too. */
	bool drains;

	/* The rest is about the present roster: which one that is, */
	unsigned int survey;
	/* the victims that it has nothing more to ask of, */
	unsigned long done;
	/* and the pages that they have given. */
	unsigned long freed;
	/* It has proved out of date. */
	bool stale;
	/* The latest victim was idle, gave readily, and has more than it is about to use. */
	bool plenty;
};

static bool may_swap(const struct walk *walk)
{
	const struct heat_roster *roster = &walk->tree->roster;
	struct reclaim_request *request = walk->request;

	if (!request->may_swap)
		return false;
	if (!reclaim_is_awaited(request))
		return !request->paced || request->swap_scans < request->goal;
	/* Where there is little cache, the kernel's own walk would swap as well. */
	if (!READ_ONCE(roster->has_cache) || (READ_ONCE(roster->quick_swap) && !request->paced))
		return true;

	request->passed_over = true;
	request->spared_swap = true;
	return false;
}

/* The first scans only find out which pages are idle, so each goes deeper than the last. */
static unsigned long pages_to_scan(const struct walk *walk, const struct reclaim_scan *scan,
				   unsigned long futile)
{
	if (!futile)
		return max(scan->wanted, RECLAIM_BATCH);
	if (reclaim_is_awaited(walk->request) || (walk->request->paced && scan->swap))
		return walk->batch;
	return clamp(futile / 2, walk->batch, MAX_DEPTH * walk->batch);
}

/* Returns the pages that the pool has to give, less its fresh ones. */
static unsigned long plan_scan(struct walk *walk, struct mem_cgroup *memcg,
			       const struct heat_victim *victim, struct reclaim_scan *scan)
{
	struct reclaim_supply supply;

	reclaim_protect_path(walk->request->root, memcg);
	reclaim_supply(walk->request, memcg, &supply);
	walk->at_risk |= supply.at_risk;
	scan->swap = victim->type == HEAT_ANON;
	scan->lazyfree = victim->freed;
	scan->size = supply.spare[victim->type];
	scan->slab = scan->swap ? 0 : supply.slab;
	/* One that has run dry may have set the price. */
	walk->stale |= !victim->fresh && scan->size < RECLAIM_BATCH;
	return heat_sub(scan->size, walk->drains ? 0 : victim->fresh);
}

static void count_scan(struct walk *walk, const struct heat_victim *victim,
		       const struct reclaim_scan *scan, unsigned long freed)
{
	struct heat_tree *tree = walk->tree;

	walk->freed += freed;
	walk->scanned[victim->rank / HEAT_MAX_VALUE] += scan->scanned;
	walk->request->swap_scans += scan->swap ? scan->scanned : 0;
	atomic_long_add(freed, &tree->slab_debt);
	if (scan->scanned > VAIN_SCANS_PER_PAGE * freed) {
		atomic_long_add(scan->scanned - freed, &tree->vain);
		WRITE_ONCE(tree->vain_id, victim->id);
	}
}

/* Since the survey it may have begun to miss its pages, or its ID may have gone to a new memcg. */
static bool is_misplaced(const struct walk *walk, const struct heat_lruvec *vec,
			 const struct heat_victim *victim)
{
	bool first = victim->rank < HEAT_RANK(HEAT_STAGE_LEVEL, 0);

	if (!vec || heat_override_in(&walk->tree->roster, vec) !=
		    (first ? HEAT_OVERRIDE_FIRST : HEAT_OVERRIDE_NONE))
		return true;
	return !first && heat_has_risen(vec, victim->type, victim->last, victim->freed);
}

/* A scan takes whole folios. A pool that has given more than it was asked for sits out turns. */
static bool sits_out(const struct walk *walk, struct heat_pool *pool)
{
	unsigned long ahead = READ_ONCE(pool->ahead), turn = walk->batch / RECLAIM_BATCH;

	if (ahead < turn)
		return false;

	WRITE_ONCE(pool->ahead, ahead - turn);
	return true;
}

static void count_excess(const struct walk *walk, struct heat_pool *pool, unsigned long freed)
{
	if (freed > walk->batch)
		WRITE_ONCE(pool->ahead, min_t(u64, READ_ONCE(pool->ahead) +
					      (freed - walk->batch) / RECLAIM_BATCH, U8_MAX));
}

/* Returns whether the pool, which is victim @i of the roster, is worth another visit. */
static bool visit(struct walk *walk, struct mem_cgroup *memcg, const struct heat_victim *victim,
		  int i)
{
	struct reclaim_request *request = walk->request;
	struct heat_lruvec *vec = heat_table_find(memcg, request->nid);
	unsigned long futile = 0, spare = 0, freed;
	struct heat_tree *tree = walk->tree;
	struct reclaim_scan scan = { };
	struct heat_pool *pool = NULL;
	bool worthwhile;

	if (is_misplaced(walk, vec, victim)) {
		walk->stale = true;
	} else {
		pool = &vec->rating.pools[victim->type];
		if (sits_out(walk, pool))
			return true;
		futile = READ_ONCE(pool->futile);
		spare = plan_scan(walk, memcg, victim, &scan);
	}
	if (!spare || futile >= RECLAIM_MAX_SCANS * scan.size || (scan.swap && !may_swap(walk))) {
		heat_stat_add(HEAT_STAT_SKIPPED, 1);
		return false;
	}

	scan.wanted = min(clamp(spare, RECLAIM_BATCH, walk->batch), scan.size);
	scan.pages = pages_to_scan(walk, &scan, futile);
	scan.scanned = scan.pages;
	freed = heat_inject_vain_scan() ? 0 : reclaim_scan(request, memcg, &scan);
	count_scan(walk, victim, &scan, freed);
	count_excess(walk, pool, freed);

	worthwhile = freed >= scan.wanted || freed >= scan.scanned / SCANS_PER_PAGE;
	walk->plenty = victim->idle && worthwhile && spare > freed + 2 * walk->batch;
	/* Only the disk can clean pages, so they are no reason to scan deeper, nor to give up. */
	if (!scan.dirty)
		futile = worthwhile ? 0 : futile + min(scan.scanned, scan.size);
	WRITE_ONCE(pool->futile, min_t(u64, futile, U32_MAX));

	/* A new roster may have another pool in this place. */
	if (walk->survey != READ_ONCE(tree->surveys))
		return false;
	if (scan.dirty)
		set_bit(i, &tree->dirty);
	else if (reclaim_is_awaited(request) && futile >= RECLAIM_MAX_SCANS * walk->batch)
		set_bit(i, &tree->slow);

	/* Slab comes free after a grace period, and only kswapd can count on it meanwhile. */
	return !scan.dirty && (!scan.slab || !freed || request->kswapd);
}

static int rank_limit(const struct walk *walk)
{
	return walk->at_risk ? HEAT_ALL_RANKS : READ_ONCE(walk->tree->roster.limit);
}

/*
 * The memcg LRU would take all that is wanted from its next memcg, even from a protected one.
 * That is worth more scans of cache, but no wait for swap.
 */
static bool passes_over_slow(const struct walk *walk)
{
	return reclaim_is_awaited(walk->request) &&
	       !(walk->drains && walk->request->memcg_lru &&
		 READ_ONCE(walk->tree->roster.has_cache));
}

/* Returns a victim of the cheapest band that is left, and copies it. At the end that is -1. */
static int choose(struct walk *walk, struct heat_victim *victim)
{
	struct heat_tree *tree = walk->tree;
	const struct heat_roster *roster = &tree->roster;
	unsigned long open = (BIT(READ_ONCE(roster->count)) - 1) & ~READ_ONCE(tree->dirty);
	unsigned long budget = SCANS_PER_GOAL * max(walk->request->goal, walk->batch);
	u32 turn = atomic_inc_return(&tree->turn);

	/* The limit may cut through a band. */
	while (open && READ_ONCE(roster->victims[__fls(open)].rank) >= rank_limit(walk))
		open &= ~BIT(__fls(open));

	while ((open &= ~walk->done)) {
		unsigned long free = open & ~READ_ONCE(tree->claimed);
		int i = heat_roster_pick(roster, open, turn), other;

		/* Another reclaimer is there. Sharing is still better than dearer memory. */
		if (free && !(free & BIT(i))) {
			other = heat_roster_pick(roster, free, turn);
			if (READ_ONCE(roster->victims[other].rank) <
			    READ_ONCE(roster->victims[__ffs(open)].rank) + HEAT_BAND)
				i = other;
		}

		/* It may be torn, so the limit also keeps its rank within the stages. */
		*victim = data_race(roster->victims[i]);
		barrier();
		if (victim->rank >= rank_limit(walk))
			break;
		if (passes_over_slow(walk) && test_bit(i, &tree->slow))
			walk->request->passed_over = true;
		else if (walk->scanned[victim->rank / HEAT_MAX_VALUE] < budget)
			return i;
		walk->done |= BIT(i);
	}
	victim->rank = rank_limit(walk);
	victim->idle = false;
	return -1;
}

static void step(struct walk *walk, const struct heat_victim *victim, int i)
{
	struct mem_cgroup *memcg = heat_memcg_get_below(walk->request->root, victim->id);
	bool claimed = !test_and_set_bit(i, &walk->tree->claimed);

	if (!memcg || !visit(walk, memcg, victim, i)) {
		walk->done |= BIT(i);
		walk->plenty = false;
	}
	heat_memcg_put(memcg);
	if (claimed)
		clear_bit(i, &walk->tree->claimed);
}

static bool must_stop(void)
{
	return heat_mode() != HEAT_MODE_ON || reclaim_is_dying();
}

/* Whether to go on past the goal, so that the kernel's next round comes later */
static bool adds_reserve(const struct walk *walk)
{
	return walk->plenty && walk->freed < RESERVE_PER_MEMBER * READ_ONCE(walk->tree->members) &&
	       reclaim_wants_reserve(walk->request);
}

/* Whether a new survey might find more to take, or cheaper memory than @next */
static bool has_missed_some(struct walk *walk, const struct heat_victim *next, bool at_end)
{
	const struct heat_roster *roster = &walk->tree->roster;

	/* Idle memory has run out. The price has to rise, to tell those that are in use apart. */
	if (at_end && READ_ONCE(roster->floored) && !walk->request->optional) {
		WRITE_ONCE(walk->tree->exhausted, true);
		return true;
	}
	/* Fresh pages count only in a drain, so a pool that has no others is not on record. */
	if (walk->stale || (at_end && walk->drains))
		return true;
	return READ_ONCE(roster->left_out) + (at_end ? 0 : HEAT_BAND) < next->rank;
}

/* Returns whether the goal is met. Ends early if there is a new roster. */
static bool walk_roster(struct walk *walk, bool first)
{
	struct reclaim_request *request = walk->request;
	struct heat_tree *tree = walk->tree;
	bool spares = heat_spares_some(rank_limit(walk));
	bool met = false, boosted = spares;
	struct heat_victim victim;

	while (!must_stop() && walk->survey == READ_ONCE(tree->surveys)) {
		int i = choose(walk, &victim);

		if (met && !victim.idle)
			break;
		/* Another survey helps only a walk that the last one has helped. */
		if (has_missed_some(walk, &victim, i < 0) && (first || walk->freed))
			heat_survey_if_due(tree, request, true);
		if (walk->survey != READ_ONCE(tree->surveys))
			break;
		if (!victim.idle && victim.rank >= HEAT_RANK(HEAT_STAGE_LEVEL, 0)) {
			if (request->optional || (boosted && reclaim_end_boost(request)))
				return spares;
			boosted = false;
		}
		if (i < 0)
			break;

		step(walk, &victim, i);
		met = met || reclaim_goal_met(request);
		if (met && !adds_reserve(walk))
			break;
		heat_survey_if_due(tree, request, false);
	}
	return met;
}

/* Other reclaimers bring new rosters about too. One that gave nothing ends the walk. */
static bool walk_rosters(struct walk *walk)
{
	bool first;

	for (first = true;; first = false) {
		walk->survey = READ_ONCE(walk->tree->surveys);
		walk->done = 0;
		walk->freed = 0;
		walk->stale = false;
		if (walk_roster(walk, first))
			return true;
		if (walk->survey == READ_ONCE(walk->tree->surveys) || !(first || walk->freed) ||
		    must_stop())
			return false;
	}
}

/* Returns whether the kernel's own walk can be left out. */
bool heat_walk(struct heat_tree *tree, struct reclaim_request *request)
{
	struct walk walk = {
		.tree = tree,
		.request = request,
		.batch = clamp(request->goal / VISITS_PER_GOAL, RECLAIM_BATCH, MAX_VISIT),
	};

	if (walk_rosters(&walk))
		return true;

	walk.drains = rank_limit(&walk) == HEAT_ALL_RANKS && !request->worker && !must_stop();
	return walk.drains && walk_rosters(&walk);
}
