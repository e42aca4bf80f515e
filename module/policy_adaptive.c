// SPDX-License-Identifier: GPL-2.0
/*
 * Heat as refault cost per page taken: a memcg is hot if it misses what it loses.
 * docs/policy.md gives the reasons for the numbers.
 */
#include <linux/minmax.h>

#include "policy.h"

/* A random refault waits for a read. A sequential one rides on it, and costs 1. */
#define RANDOM_COST		64

/* The sums lose an eighth with each tick, which halves them in about a second. */
#define TICK_MS			200
#define FADE_SHIFT		3
#define TICKS_TO_FORGET		128

/* Costs per page taken, in 1/SCALE, that earn 0, 1/3, 2/3 and all of max_heat */
#define SCALE			48
#define NR_BANDS		3
static const u64 knees[NR_BANDS + 1] = {
	0,
	SCALE * RANDOM_COST / 16,
	SCALE * RANDOM_COST / 6,
	SCALE * RANDOM_COST / 2,
};

/* Fewer pages than this are too small a sample of a memcg to judge it by. */
static u64 adaptive_sample(u64 size)
{
	return max_t(u64, size / 128, 64);
}

static u32 adaptive_score(const struct heat_rating *r, const struct heat_params *p)
{
	/* Doubled, so that jitter between evictions and their refaults leaves nothing over. */
	u64 cost = heat_sub(r->cost, 2 * r->self_evicted * RANDOM_COST);
	u64 ratio = cost * SCALE / (r->taken + adaptive_sample(r->size));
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

static void adaptive_tick(struct heat_rating *r, const struct heat_params *p)
{
	/* Pages that went unmissed disprove a rating, which then need not wait for decay. */
	if (r->taken >= 2 * adaptive_sample(r->size)) {
		u32 score = adaptive_score(r, p);

		if (score < r->heat)
			r->heat -= (r->heat - score + 3ULL) / 4;
	}

	adaptive_fade(&r->cost);
	adaptive_fade(&r->taken);
	adaptive_fade(&r->self_evicted);
	r->scanned = 0;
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
		if (!r->cost && !r->taken && !r->self_evicted)
			break;
	}
}

static void adaptive_visit(struct heat_rating *r, const struct heat_params *p,
			   const struct heat_visit *visit)
{
	r->size = visit->size;
	if (visit->own_limit) {
		r->self_evicted += visit->reclaimed;
	} else {
		r->taken += visit->reclaimed;
		r->scanned += visit->scanned;
	}
}

/* Heat rises at once and falls slowly, so a memcg does not flap at a threshold. */
static void adaptive_refault(struct heat_rating *r, const struct heat_params *p, u64 now_ms,
			     u64 pages, bool sequential)
{
	u32 score;

	r->cost += pages + (sequential ? 0 : RANDOM_COST - 1);

	score = adaptive_score(r, p);
	if (score > r->heat) {
		r->heat = score;
		r->decayed_ms = now_ms;
	}
}

/*
 * Refaults lag evictions by seconds, so a memcg may be cold only because nothing was taken
 * from it lately. It gets a small probe, which grows for as long as it stays cold.
 */
static u64 adaptive_allowance(const struct heat_rating *r, u64 size)
{
	return heat_sub((adaptive_sample(size) + r->taken) / 4, r->scanned);
}

const struct heat_policy heat_policy_adaptive = {
	.age = adaptive_age,
	.visit = adaptive_visit,
	.refault = adaptive_refault,
	.allowance = adaptive_allowance,
};
