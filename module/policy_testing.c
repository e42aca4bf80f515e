// SPDX-License-Identifier: GPL-2.0
/* Policies that only a build with TESTING=1 has. */
#include <linux/delay.h>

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
