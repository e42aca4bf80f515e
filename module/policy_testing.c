// SPDX-License-Identifier: GPL-2.0
/* Policies that only a build with TESTING=1 has. */
#include "policy.h"

static void alike_age(struct heat_rating *r, const struct heat_params *p, u64 now_ms)
{
}

static void alike_visit(struct heat_rating *r, const struct heat_params *p,
			const struct heat_visit *visit)
{
}

/* Everyone stays cold, which shows what the walk gains without heat. */
const struct heat_policy heat_policy_alike = {
	.age = alike_age,
	.visit = alike_visit,
};
