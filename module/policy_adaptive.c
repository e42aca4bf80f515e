// SPDX-License-Identifier: GPL-2.0
/*
 * Heat as refault cost per page taken: a memcg is hot if it misses what it loses.
 * Given time, any random reader does. So one that asks for its pages back much less
 * promptly than its peers is warm at most.
 * docs/policy.md gives the reasons for the numbers.
 */
#include <linux/limits.h>
#include <linux/minmax.h>

#include "policy.h"

/* A random refault waits for a read. A sequential one rides on it, and costs 1. */
#define RANDOM_COST		64
#define AROUND_COST		(RANDOM_COST / 2)

/* The sums lose an eighth with each tick, which halves them in about a second. */
#define TICK_MS			200
#define FADE_SHIFT		3
#define TICKS_TO_FORGET		256
#define MAX_DEBT_TICKS		16

/* Costs per page taken, in 1/SCALE, that earn 0, 1/3, 2/3 and all of max_heat */
#define SCALE			48
#define NR_BANDS		3
static const u64 knees[NR_BANDS + 1] = {
	0,
	SCALE * RANDOM_COST / 16,
	SCALE * RANDOM_COST / 6,
	SCALE * RANDOM_COST / 2,
};

/* Watched pages: so many a tick. Promptness rests on the latest few hundred. */
#define WATCHED_PER_TICK	128
#define MIN_JUDGED		(64 * RANDOM_COST)
#define MAX_JUDGED		(512 * RANDOM_COST)
#define JUDGED_FADE_SHIFT	6
#define TICKS_TO_JUDGE		5
/* The promptness of a memcg whose every page is back within a second */
#define ALL_PROMPT		1024
#define RECORD_LIFE_MS		2000
#define PROOF_SHIFT		4
#define RATION_SHIFT		6
#define MIN_RATION		32

/* Fewer pages than this are too small a sample of a memcg to judge it by. */
static u64 adaptive_sample(u64 size)
{
	return max_t(u64, size / 128, 64);
}

/* Pages that a probe may scan for each tick */
static u64 adaptive_quota(const struct heat_rating *r, u64 size)
{
	/* Refaults come only as fast as a disk reads, so faster losses would seem unmissed. */
	if (r->leading)
		return adaptive_sample(size) / 4;
	/* A stream replaces what it loses, and pays before an idle memcg that may yet wake. */
	return (adaptive_sample(size) + min(r->taken, r->intake)) / 4;
}

static u64 adaptive_contested_cost(const struct heat_rating *r)
{
	/* Doubled, so that jitter between evictions and their refaults leaves nothing over. */
	return heat_sub(r->cost, 2 * r->self_evicted * RANDOM_COST);
}

static u32 adaptive_ceiling(const struct heat_rating *r, const struct heat_params *p)
{
	return r->outranked ? p->hot_threshold - 1 : p->max_heat;
}

static u32 adaptive_score(const struct heat_rating *r, const struct heat_params *p)
{
	u64 ratio = adaptive_contested_cost(r) * SCALE / (r->taken + adaptive_sample(r->size));
	int band;

	for (band = 0; band < NR_BANDS; band++) {
		u64 width = knees[band + 1] - knees[band];

		if (ratio < knees[band + 1])
			return p->max_heat * (band * width + ratio - knees[band]) /
			       (NR_BANDS * width);
	}
	return p->max_heat;
}

static void adaptive_fade(u64 *sum)
{
	*sum = heat_sub(*sum, (*sum >> FADE_SHIFT) + 1);
}

static bool adaptive_is_sampled(const struct heat_rating *r)
{
	return r->taken >= 2 * adaptive_sample(r->size);
}

static bool adaptive_is_disproved(const struct heat_rating *r, const struct heat_params *p)
{
	return adaptive_is_sampled(r) && adaptive_score(r, p) < p->max_heat / 6;
}

/* A watched page counts against its memcg bit by bit, over the time that it has to return. */
static void adaptive_judge(struct heat_rating *r)
{
	u32 due = (r->pending_cost + TICKS_TO_JUDGE - 1) / TICKS_TO_JUDGE;
	u32 kept = min_t(u32, r->judged_cost + due, MAX_JUDGED);

	r->pending_cost -= due;
	r->judged_cost += due;
	if (!due)
		kept = heat_sub(kept, (kept >> JUDGED_FADE_SHIFT) + 1);

	r->demand_cost = kept ? (u64)r->demand_cost * kept / r->judged_cost : 0;
	r->along_cost = kept ? (u64)r->along_cost * kept / r->judged_cost : 0;
	r->judged_cost = kept;
	r->watched = 0;
}

static u32 adaptive_promptness(const struct heat_rating *r, u32 cost)
{
	return min_t(u32, cost * ALL_PROMPT / r->judged_cost, ALL_PROMPT);
}

/* The first pages that a memcg loses may be any that it has, so a lead takes seconds to earn. */
static void adaptive_prove(struct heat_rating *r)
{
	u32 prompt = r->judged_cost < MIN_JUDGED ? 0 : adaptive_promptness(r, r->demand_cost);

	r->proven = min(prompt, r->proven + (prompt >> PROOF_SHIFT) + 1);
}

/*
 * A rank can be wrong for a second or two, which must not cost most of a working set. The
 * bound is on size, or those who outrank a memcg would pay for what it takes back.
 */
static void adaptive_ration(struct heat_rating *r)
{
	u64 size = r->rationed ? max(r->least_size, r->size) : r->size;

	r->least_size = size - (size >> RATION_SHIFT);
}

static void adaptive_tick(struct heat_rating *r, const struct heat_params *p)
{
	/* Pages that went unmissed disprove a rating, which then need not wait for decay. */
	if (adaptive_is_sampled(r)) {
		u32 score = adaptive_score(r, p);

		if (score < r->heat)
			r->heat -= (r->heat - score + 3ULL) / 4;
	}

	adaptive_fade(&r->cost);
	adaptive_fade(&r->taken);
	adaptive_fade(&r->intake);
	adaptive_fade(&r->self_evicted);
	adaptive_judge(r);
	adaptive_prove(r);
	adaptive_ration(r);
	r->scanned = heat_sub(r->scanned, adaptive_quota(r, r->size));
}

static void adaptive_age(struct heat_rating *r, const struct heat_params *p, u64 now_ms)
{
	u64 ticks = heat_sub(now_ms, r->tick_ms) / TICK_MS;
	u64 steps = heat_sub(now_ms, r->decayed_ms) / p->decay_interval_ms;

	r->decayed_ms += steps * p->decay_interval_ms;
	r->heat = min(r->heat, p->max_heat);
	r->heat = heat_sub(r->heat, min_t(u64, steps, r->heat) * p->decay_step);

	r->tick_ms += ticks * TICK_MS;
	for (ticks = min_t(u64, ticks, TICKS_TO_FORGET); ticks; ticks--) {
		adaptive_tick(r, p);
		if (!r->cost && !r->taken && !r->intake && !r->self_evicted && !r->judged_cost &&
		    !r->scanned)
			break;
	}
}

/* A scan that frees next to nothing has found the pages in use, and need not soon be repeated. */
static u64 adaptive_effort(const struct heat_visit *visit)
{
	u64 effort = max(visit->scanned, visit->planned);

	return visit->reclaimed < visit->scanned / 4 ? effort * MAX_DEBT_TICKS / 2 : effort;
}

static void adaptive_visit(struct heat_rating *r, const struct heat_params *p,
			   const struct heat_visit *visit)
{
	if (visit->mostly_cache)
		r->intake += heat_sub(visit->size + visit->reclaimed, r->size);
	r->size = visit->size;
	if (visit->own_limit) {
		r->self_evicted += visit->reclaimed;
	} else {
		r->taken += visit->reclaimed;
		r->scanned = min(r->scanned + adaptive_effort(visit),
				 MAX_DEBT_TICKS * adaptive_quota(r, r->size));
		r->watched += visit->watched;
		r->pending_cost += visit->watched * RANDOM_COST;
	}
}

/* Heat rises at once and falls slowly, so a memcg does not flap at a threshold. */
static void adaptive_refault(struct heat_rating *r, const struct heat_params *p, u64 now_ms,
			     u64 pages, enum heat_refault_kind kind, bool prompt)
{
	u32 cost = kind == HEAT_REFAULT_RANDOM ? RANDOM_COST :
		   kind == HEAT_REFAULT_AROUND ? AROUND_COST : 1;
	u32 *prompt_cost = kind == HEAT_REFAULT_RANDOM ? &r->demand_cost : &r->along_cost;
	u32 score;

	r->cost += cost + pages - 1;
	if (prompt)
		*prompt_cost = min_t(u32, *prompt_cost + cost, 2 * MAX_JUDGED);

	score = min(adaptive_score(r, p), adaptive_ceiling(r, p));
	if (score > r->heat) {
		r->heat = score;
		r->decayed_ms = now_ms;
	}
}

static bool record_is_stale(const struct heat_record *record, u64 now_ms)
{
	return !record->set_ms || heat_sub(now_ms, record->set_ms) > RECORD_LIFE_MS;
}

/*
 * Only the slowest of those who pay are outranked. Were it everyone behind the fastest, one
 * small and very busy memcg would leave no difference among the rest.
 */
static void adaptive_rank(struct heat_rating *r, const struct heat_params *p,
			  struct heat_peers *peers)
{
	struct heat_record *fastest = &peers->fastest, *slowest = &peers->slowest;
	u32 factor = r->outranked ? 2 : 3, prompt, floor;
	u64 now_ms = r->tick_ms;

	r->outranked = false;
	r->leading = false;
	r->rationed = false;
	if (r->judged_cost < MIN_JUDGED)
		return;

	/* Readahead blurs the measure, so it counts for a memcg and never against its peers. */
	if (r->heat && (r->proven >= fastest->value || record_is_stale(fastest, now_ms)) &&
	    (r->size >= slowest->size / 16 || record_is_stale(slowest, now_ms)))
		*fastest = (struct heat_record) { now_ms, r->size, r->proven };

	/*
	 * A starved memcg slows down, and would stay outranked for that alone. So it counts as
	 * no less prompt than half the share of its size that it refaults in a second.
	 */
	floor = min_t(u64, adaptive_contested_cost(r) * 5 / (r->size + 1), ALL_PROMPT);
	prompt = max(adaptive_promptness(r, r->demand_cost + r->along_cost), floor);
	if (r->heat >= p->warm_threshold && r->pending_cost &&
	    (prompt <= slowest->value || record_is_stale(slowest, now_ms)))
		*slowest = (struct heat_record) { now_ms, r->size, prompt };

	if (record_is_stale(fastest, now_ms) || prompt * factor >= fastest->value)
		r->leading = prompt >= ALL_PROMPT / 64 && !adaptive_is_disproved(r, p);
	else
		r->outranked = record_is_stale(slowest, now_ms) ||
			       prompt <= slowest->value * factor;
	r->heat = min(r->heat, adaptive_ceiling(r, p));
	r->rationed = r->outranked && r->heat >= p->warm_threshold;
}

/* What a memcg loses while it is idle says nothing about how it ranks once it is busy. */
static u32 adaptive_to_watch(const struct heat_rating *r)
{
	return r->heat || r->leading ? heat_sub(WATCHED_PER_TICK, r->watched) : 0;
}

/*
 * Refaults lag evictions by seconds, so a memcg may be cold only because nothing was taken
 * from it lately. It gets a small probe, which grows while it streams and stays cold.
 * One that led when it was last measured is never pressed for more.
 */
static u64 adaptive_allowance(const struct heat_rating *r, u64 size, bool pressed)
{
	u64 probe = heat_sub(adaptive_quota(r, size), r->scanned);
	u64 ration = heat_sub(max(size, r->size), r->least_size);

	if (!pressed || r->leading)
		return probe;
	if (!r->rationed)
		return U64_MAX;
	/* A visit for the last few pages takes none, and the walk would repeat it in vain. */
	return ration < MIN_RATION ? probe : max(probe, ration);
}

static const char *adaptive_explain(const struct heat_rating *r, const struct heat_params *p)
{
	bool warm = r->heat >= p->warm_threshold;

	if (warm && r->outranked)
		return "outranked";
	if (warm && adaptive_score(r, p) >= p->warm_threshold)
		return "missing_pages";
	if (warm || (r->leading && r->judged_cost >= MIN_JUDGED))
		return "cooling";
	if (r->self_evicted > r->taken)
		return "own_limit";
	return r->taken ? "sparing_pages" : "untested";
}

const struct heat_policy heat_policy_adaptive = {
	.age = adaptive_age,
	.visit = adaptive_visit,
	.refault = adaptive_refault,
	.rank = adaptive_rank,
	.to_watch = adaptive_to_watch,
	.allowance = adaptive_allowance,
	.explain = adaptive_explain,
};
