// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a policy on one memcg: driver adaptive|rfc. Each line of input is an event, and is
 * answered by a line with the heat, and 1 if the last survey found a stream or else 0.
 *
 *   p WARM HOT MAX INTERVAL STEP                     set the tunables
 *   l NOW                                            look
 *   v NOW SCANNED RECLAIMED ACTIVATIONS CAUSE ROOT   visit
 *   w NOW COUNT                                      watch so many pages
 *   b NOW COUNT COST TICKS                           so many are back, after so many ticks
 *   s NOW TICKS CACHE TREE_PAGES ONLINE              survey a tree that has no other memcg
 */
#include <stdio.h>

#include "module/policy.h"

static const struct heat_policy *policy;
static struct heat_params params;
static struct heat_rating rating;
static struct heat_advice advice;

static void survey(u32 ticks, u64 cache, u64 tree_pages, bool online)
{
	struct heat_peers peers = { .tree_pages = tree_pages, .ticks = ticks, .slots = 1 << 14 };

	policy->tally(&rating, &params, cache, online, &peers);
	policy->price(&peers);
	advice = policy->advise(&rating, &params, &peers);
}

static void apply(char kind, const u64 *n)
{
	policy->age(&rating, &params, n[0]);
	if (kind == 'v')
		policy->visit(&rating, &params,
			      &(struct heat_visit){ n[4], n[1], n[2], n[2], n[2], n[3], n[5] });
	if (kind == 's' && policy->tally)
		survey(n[1], n[2], n[3], n[4]);
	for (u64 i = 0; kind == 'w' && policy->watch && i < n[1]; i++)
		policy->watch(&rating);
	for (u64 i = 0; kind == 'b' && policy->back && i < n[1]; i++)
		policy->back(&rating, &params, rating.tick - n[3], n[2]);
}

int main(int argc, char **argv)
{
	char line[256], kind;
	u64 n[6] = { 0 };

	policy = strcmp(argv[1], "rfc") ? &heat_policy_adaptive : &heat_policy_rfc;
	while (fgets(line, sizeof(line), stdin)) {
		if (sscanf(line, "%c %lu %lu %lu %lu %lu %lu", &kind, n, n + 1, n + 2, n + 3, n + 4,
			   n + 5) < 2)
			return 1;

		if (kind == 'p')
			params = (struct heat_params){ n[0], n[1], n[2], n[3], n[4] };
		else
			apply(kind, n);
		printf("%u %d\n", rating.heat, advice.stream);
	}
	return 0;
}
