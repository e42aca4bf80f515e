// SPDX-License-Identifier: GPL-2.0
/*
 * Takes pages in the order of heat, for the classic LRU and MGLRU alike.
 *
 * A walk goes through the stages that have dearer memory behind them. If that falls short, the
 * kernel's own walk follows. So the kernel's escalation, up to the OOM killer, never rests on a
 * memcg that heat hid from it.
 *
 * A task that waits for memory takes only what is quick to get. It passes over the rest, which
 * is for kswapd, or for the worker at a parent's limit.
 */
#include <linux/bitops.h>
#include <linux/hash.h>

#include "livepatch/memcgs.h"
#include "livepatch/reclaim.h"
#include "heat.h"
#include "stats.h"
#include "survey.h"
#include "walk.h"

/* kswapd may need far less than its goal, and finds out only between visits. */
#define VISITS_PER_GOAL		8
#define MAX_VISIT		4096UL
/* Bounds the time that a stage which gives nothing can add to a stall. */
#define SCANS_PER_GOAL		32
/* The kernel's default, from which every walk may swap */
#define FULL_SWAPPINESS		60
/* A reserve, such as a boost of the watermarks, is not worth any page that may be missed. */
#define RESERVE_STAGES		HEAT_STAGE_UNTESTED
/* With so many pages in a round, the kernel's look at every memcg adds about 1% to their cost. */
#define RESERVE_PER_MEMBER	4UL

struct walk {
	struct heat_tree *tree;
	struct reclaim_request *request;
	/* Pages for each visit to take */
	unsigned long batch;
	/* With the present roster */
	unsigned long freed;
	unsigned long scanned[HEAT_NR_STAGES];
	/* The latest victim gave readily, and has more than it is about to use. */
	bool plenty;
	/* The roster has proved out of date. */
	bool stale;
	/* This is not the first roster. */
	bool renewed;
	/* It has met a memory.low that the kernel's own walk would break. */
	bool at_risk;
	/* It takes fresh pages too, as only protected ones are left, or those marked to go last. */
	bool drains;
};

/* Since the survey a victim may have warmed, or its ID may have gone to a new memcg. */
static bool belongs_in(const struct walk *walk, struct mem_cgroup *memcg,
		       const struct heat_lruvec *vec, enum heat_stage stage)
{
	enum heat_override override = heat_override_in(&walk->tree->roster, vec);

	if (override != HEAT_OVERRIDE_NONE || stage == HEAT_STAGE_FIRST)
		return override == HEAT_OVERRIDE_FIRST && stage == HEAT_STAGE_FIRST;
	if (stage == HEAT_STAGE_DEAD && heat_memcg_online(memcg))
		return false;
	return stage == HEAT_STAGE_HOT ||
	       heat_level(vec) <= (stage == HEAT_STAGE_WARM ? HEAT_WARM : HEAT_COLD);
}

/* Cache is the quickest to take and to get back, so the cold give all of theirs first. */
static bool takes_only_cache(enum heat_stage stage)
{
	return stage > HEAT_STAGE_FIRST && stage < HEAT_STAGE_ANON;
}

/*
 * A lower swappiness permits it with only some of the rosters. While there is cache that is not
 * missed, their share falls as the square, since the kernel's own walk then swaps nothing at all.
 */
static bool swappiness_permits(const struct heat_tree *tree, int swappiness)
{
	u32 draw = hash_32(READ_ONCE(tree->surveys), 16) * FULL_SWAPPINESS * FULL_SWAPPINESS >> 16;

	if (READ_ONCE(tree->roster.misses))
		return draw < swappiness * FULL_SWAPPINESS;
	return draw < swappiness * swappiness;
}

static bool may_swap(const struct walk *walk, enum heat_stage stage,
		     const struct reclaim_supply *supply)
{
	struct reclaim_request *request = walk->request;

	if (!request->may_swap || takes_only_cache(stage) || supply->anon <= supply->cache / 8 ||
	    !swappiness_permits(walk->tree, supply->swappiness))
		return false;
	if (request->worker)
		return request->swap_scans < request->goal;
	/* Where there is little cache, the kernel's own walk would swap as well. */
	if (request->kswapd || !READ_ONCE(walk->tree->roster.has_cache))
		return true;

	request->passed_over |= BIT(stage);
	request->spared_swap = true;
	return false;
}

/* Returns whether the memcg has anything for this stage. */
static bool plan_scan(struct walk *walk, struct mem_cgroup *memcg, enum heat_stage stage,
		      struct reclaim_scan *scan)
{
	struct reclaim_supply supply;

	reclaim_protect_path(walk->request->root, memcg);
	reclaim_supply(walk->request, memcg, &supply);
	scan->swap = may_swap(walk, stage, &supply);
	scan->size = supply.cache + (scan->swap ? supply.anon : 0);
	scan->slab = supply.slab;
	walk->at_risk |= supply.at_risk;

	/* The little cache beside a heap is the program itself. */
	if (reclaim_mostly_anon(&supply) && !scan->swap && stage != HEAT_STAGE_STREAM) {
		walk->stale |= takes_only_cache(stage);
		return false;
	}
	return scan->size;
}

/* Takes a few pages of a memcg that is being spared, to see whether it would miss them. */
static void probe(struct walk *walk)
{
	struct reclaim_scan scan = { .wanted = RECLAIM_BATCH, .pages = RECLAIM_BATCH };
	struct reclaim_request *request = walk->request;
	struct mem_cgroup *memcg;
	unsigned long scans = 0, freed = 0;
	struct heat_lruvec *vec;

	if (!READ_ONCE(walk->tree->roster.probe))
		return;
	if (reclaim_is_awaited(request)) {
		/* A probe is in no stage. */
		request->passed_over |= BIT(HEAT_NR_STAGES);
		return;
	}

	memcg = heat_memcg_get_below(request->root, xchg(&walk->tree->roster.probe, 0));
	vec = memcg ? heat_table_find(memcg, request->nid) : NULL;
	request->probing = true;
	if (vec && plan_scan(walk, memcg, HEAT_STAGE_HOT, &scan))
		while (scans++ < RECLAIM_MAX_SCANS && freed < RECLAIM_BATCH / 2)
			freed += reclaim_scan(request, memcg, &scan);
	request->probing = false;
	/* Or it would be due again at once, and stand in the way of the others. */
	if (vec)
		heat_visit(vec, &(struct heat_visit){ .cause = HEAT_BY_PROBE });
	heat_memcg_put(memcg);
}

/* The first scans only find out which pages are idle, so each goes deeper than the last. */
static unsigned long pages_to_scan(const struct walk *walk, const struct reclaim_scan *scan,
				   unsigned long futile)
{
	const struct reclaim_request *request = walk->request;

	if (!futile)
		return max(scan->wanted, RECLAIM_BATCH);
	if (reclaim_is_awaited(request) || (request->worker && scan->swap))
		return walk->batch;
	return clamp(futile / 2, walk->batch, SCANS_PER_GOAL / 4 * walk->batch);
}

static void count_scan(struct walk *walk, const struct heat_lruvec *vec, enum heat_stage stage,
		       const struct reclaim_scan *scan, unsigned long freed)
{
	struct heat_tree *tree = walk->tree;

	walk->freed += freed;
	walk->scanned[stage] += scan->scanned;
	walk->request->swap_scans += scan->swap ? scan->scanned : 0;
	atomic_long_add(freed, &tree->slab_debt);
	if (scan->scanned > 2 * freed) {
		atomic_long_add(scan->scanned - freed, &tree->vain);
		WRITE_ONCE(tree->vain_id, vec->id);
	}
}

/* The worker leaves to the tasks what they can take quickly. */
static bool cache_is_wanted(const struct reclaim_request *request, struct heat_marks *marks, int i)
{
	return !test_bit(i, &marks->dirty) && (!request->worker || test_bit(i, &marks->slow));
}

/* Returns whether the memcg, which is victim @i of its stage, is worth another visit. */
static bool visit(struct walk *walk, struct mem_cgroup *memcg, enum heat_stage stage, int i)
{
	struct heat_victim *victim = &walk->tree->roster.victims[stage][i];
	struct heat_marks *marks = &walk->tree->marks[stage];
	struct reclaim_request *request = walk->request;
	struct heat_lruvec *vec = heat_table_find(memcg, request->nid);
	unsigned long futile = vec ? READ_ONCE(vec->futile) : 0, spare = 0, freed;
	unsigned long fresh = READ_ONCE(victim->fresh);
	bool misplaced = !vec || !belongs_in(walk, memcg, vec, stage), worthwhile;
	struct reclaim_scan scan = { };

	walk->stale |= misplaced;
	if (!misplaced && plan_scan(walk, memcg, stage, &scan))
		spare = heat_sub(scan.size, walk->drains ? 0 : fresh);
	if (!spare || futile >= RECLAIM_MAX_SCANS * scan.size ||
	    (!scan.swap && !cache_is_wanted(request, marks, i))) {
		heat_stat_add(HEAT_STAT_SKIPPED, 1);
		return false;
	}

	scan.wanted = min(clamp(spare, RECLAIM_BATCH, walk->batch), scan.size);
	scan.pages = pages_to_scan(walk, &scan, futile);
	freed = reclaim_scan(request, memcg, &scan);
	count_scan(walk, vec, stage, &scan, freed);

	worthwhile = freed >= scan.wanted || freed >= scan.scanned / 4;
	walk->plenty = worthwhile && spare > freed + 2 * walk->batch;

	/* Only the disk can clean pages, so they are no reason to scan deeper, nor to give up. */
	if (!scan.dirty)
		futile = worthwhile ? 0 : futile + min(scan.scanned, scan.size);
	WRITE_ONCE(vec->futile, min_t(u64, futile, U32_MAX));

	/* A new roster may have another memcg in this place. */
	if (READ_ONCE(victim->id) != vec->id)
		return false;

	heat_victim_set(victim, worthwhile ? heat_sub(scan.size, fresh + freed) :
					     atomic_read(&victim->pages) / 2);
	if (scan.dirty)
		set_bit(i, &marks->dirty);
	else if (reclaim_is_awaited(request) &&
		 futile >= (scan.swap ? RECLAIM_BATCH : RECLAIM_MAX_SCANS * walk->batch))
		set_bit(i, &marks->slow);

	/* Slab comes free after a grace period, and only kswapd can count on it meanwhile. */
	return !scan.dirty && (!scan.slab || !freed || request->kswapd);
}

static s64 victim_size(const struct walk *walk, const struct heat_victim *victim)
{
	return (s64)atomic_read(&victim->pages) + (walk->drains ? READ_ONCE(victim->fresh) : 0);
}

/* The largest that is not @done, or -1 */
static int largest_victim(const struct walk *walk, const struct heat_victim *list,
			  unsigned long done)
{
	int i, best = -1;

	for (i = 0; i < HEAT_STAGE_VICTIMS && READ_ONCE(list[i].id); i++)
		if (!(done & BIT(i)) &&
		    (best < 0 || victim_size(walk, &list[i]) > victim_size(walk, &list[best])))
			best = i;
	return best;
}

/* One that is not @done, or -1. Over successive @turn, each comes up in proportion to its size. */
static int victim_in_turn(const struct walk *walk, const struct heat_victim *list,
			  unsigned long done, u32 turn)
{
	int i, found = -1;
	s64 pages = 0;

	for (i = 0; i < HEAT_STAGE_VICTIMS && READ_ONCE(list[i].id); i++)
		if (!(done & BIT(i)))
			pages += victim_size(walk, &list[i]);

	/* Multiples of the golden ratio are spread evenly. */
	pages = pages * hash_32(turn, 16) >> 16;
	for (i = 0; pages >= 0 && i < HEAT_STAGE_VICTIMS && READ_ONCE(list[i].id); i++) {
		if (done & BIT(i))
			continue;
		pages -= victim_size(walk, &list[i]);
		found = i;
	}
	return found;
}

/* Those that miss their pages share the loss as they would in the kernel's own walk. */
static int next_victim(const struct walk *walk, enum heat_stage stage, unsigned long done)
{
	const struct heat_victim *list = walk->tree->roster.victims[stage];

	if (stage < HEAT_STAGE_WARM)
		return largest_victim(walk, list, done);
	return victim_in_turn(walk, list, done, atomic_inc_return(&walk->tree->marks[stage].turn));
}

/* One that nobody else is visiting, or -1 */
static int claim_victim(const struct walk *walk, enum heat_stage stage, unsigned long done)
{
	unsigned long *claimed = &walk->tree->marks[stage].claimed;
	int i;

	while ((i = next_victim(walk, stage, done | READ_ONCE(*claimed))) >= 0 &&
	       test_and_set_bit(i, claimed))
		done |= BIT(i);
	return i;
}

static int stages(const struct walk *walk)
{
	int stages = walk->at_risk ? HEAT_NR_STAGES : READ_ONCE(walk->tree->roster.stages);

	return min_t(int, stages, walk->request->optional ? RESERVE_STAGES : HEAT_NR_STAGES);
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

/* Returns whether the stage has more to give. */
static bool stage_step(struct walk *walk, enum heat_stage stage, unsigned long *done)
{
	struct heat_victim *list = walk->tree->roster.victims[stage];
	struct heat_marks *marks = &walk->tree->marks[stage];
	struct reclaim_request *request = walk->request;
	struct mem_cgroup *memcg;
	int claim, i;

	if (!READ_ONCE(list->id) ||
	    walk->scanned[stage] >= SCANS_PER_GOAL * max(request->goal, walk->batch))
		return false;

	if (request->worker && !(request->passed_over & BIT(stage)))
		return false;
	if (passes_over_slow(walk) && READ_ONCE(marks->slow)) {
		*done |= READ_ONCE(marks->slow);
		request->passed_over |= BIT(stage);
	}

	/* If all are taken, sharing one is still better than going on to dearer memory. */
	claim = claim_victim(walk, stage, *done);
	i = claim < 0 ? next_victim(walk, stage, *done) : claim;
	if (i < 0) {
		/* A full list may have left some out. Their fresh pages count only in a drain. */
		walk->stale |= walk->drains ? READ_ONCE(list[HEAT_STAGE_VICTIMS - 1].id) :
					      READ_ONCE(walk->tree->roster.overflow) & BIT(stage);
		return false;
	}

	walk->plenty = false;
	memcg = heat_memcg_get_below(request->root, READ_ONCE(list[i].id));
	if (!memcg || !visit(walk, memcg, stage, i))
		*done |= BIT(i);
	heat_memcg_put(memcg);
	if (claim >= 0)
		clear_bit(claim, &marks->claimed);
	return true;
}

static bool must_stop(void)
{
	return heat_mode() != HEAT_MODE_ON || reclaim_is_dying();
}

/* Whether to go on past the goal, so that the kernel's next round comes later */
static bool adds_reserve(const struct walk *walk, enum heat_stage stage)
{
	return walk->plenty && takes_only_cache(stage) && stage < RESERVE_STAGES &&
	       walk->freed < RESERVE_PER_MEMBER * READ_ONCE(walk->tree->members) &&
	       reclaim_wants_reserve(walk->request);
}

/* Returns whether the goal is met. Ends early if there is a new roster. */
static bool walk_roster(struct walk *walk, unsigned int surveys)
{
	struct reclaim_request *request = walk->request;
	struct heat_tree *tree = walk->tree;
	int stage;

	walk->stale = false;
	walk->freed = 0;
	probe(walk);
	for (stage = 0; stage < stages(walk); stage++) {
		unsigned long done = 0;
		bool met = false;

		while (stage_step(walk, stage, &done)) {
			met = met || reclaim_goal_met(request);
			if (met && !adds_reserve(walk, stage))
				return true;
			if (must_stop())
				return met;
			heat_survey_if_due(tree, request, false);
			if (surveys != READ_ONCE(tree->surveys))
				return met;
		}
		if (met)
			return true;
		/* Another survey helps only a walk that the last one has helped. */
		if (walk->stale && (walk->freed || !walk->renewed))
			heat_survey_if_due(tree, request, true);
		if (surveys != READ_ONCE(tree->surveys))
			break;
		if (stage + 1 == min_t(int, stages(walk), RESERVE_STAGES) &&
		    reclaim_end_boost(request))
			return true;
	}
	return false;
}

/* Other reclaimers bring new rosters about too. One that gave nothing ends the walk. */
static bool walk_rosters(struct walk *walk)
{
	for (;; walk->renewed = true) {
		unsigned int surveys = READ_ONCE(walk->tree->surveys);

		if (walk_roster(walk, surveys))
			return true;
		if (surveys == READ_ONCE(walk->tree->surveys) || (walk->renewed && !walk->freed) ||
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

	walk.drains = stages(&walk) == HEAT_NR_STAGES && !request->worker && !must_stop();
	if (walk.drains && walk_rosters(&walk))
		return true;

	return request->optional && READ_ONCE(tree->roster.stages);
}
