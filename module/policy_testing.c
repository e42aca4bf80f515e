// SPDX-License-Identifier: GPL-2.0
/* Policies that only a build with TESTING=1 has. */
#include <linux/delay.h>
#include <linux/log2.h>

#include "policy.h"

static void stay_cold(struct heat_rating *r, const struct heat_params *p, u64 now_ms)
{
	r->heat = 0;
}

static void stay_hot(struct heat_rating *r, const struct heat_params *p, u64 now_ms)
{
	r->heat = p->max_heat;
}

static void leave_the_scale(struct heat_rating *r, const struct heat_params *p, u64 now_ms)
{
	r->heat = p->max_heat + 1;
}

static void spare_the_unmissed(struct heat_rating *r, const struct heat_params *p, u64 now_ms)
{
	r->heat = r->cost > 16 * HEAT_COST_RANDOM ? 0 : p->max_heat;
}

static void watch_a_few(struct heat_rating *r, const struct heat_params *p, u64 cache, bool online,
			struct heat_peers *peers)
{
	r->shift = ilog2(peers->tree_pages / 4096 | 1);
}

static void ignore_watch(struct heat_rating *r)
{
}

static void add_cost(struct heat_rating *r, const struct heat_params *p, u32 tick, u32 cost)
{
	r->cost += cost;
}

static void ignore_visit(struct heat_rating *r, const struct heat_params *p,
			 const struct heat_visit *visit)
{
}

static void dither(struct heat_peers *peers)
{
	mdelay(1200);
}

/* Shows what the walk gains without heat. */
const struct heat_policy heat_policy_alike = { .age = stay_cold, .visit = ignore_visit };

/* The rest are bad on purpose, for the guard to deal with. */
const struct heat_policy heat_policy_hoard = { .age = stay_hot, .visit = ignore_visit };
const struct heat_policy heat_policy_wild = { .age = leave_the_scale, .visit = ignore_visit };
const struct heat_policy heat_policy_slow = {
	.age = stay_cold,
	.visit = ignore_visit,
	.price = dither,
};

const struct heat_policy heat_policy_backwards = {
	.age = spare_the_unmissed,
	.visit = ignore_visit,
	.watch = ignore_watch,
	.back = add_cost,
	.tally = watch_a_few,
};
