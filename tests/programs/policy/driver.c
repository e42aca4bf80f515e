// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a policy in user space: driver adaptive|rfc. Each line of input is one event for the
 * chosen memcg, and is answered by a line with its heat, its allowance, and its allowance
 * when it is pressed.
 *
 *   p WARM HOT MAX INTERVAL STEP                          set the tunables
 *   m MEMCG                                               choose one of eight on a node
 *   l NOW                                                 look
 *   v NOW SCANNED RECLAIMED SIZE ACTIVATIONS OWN ROOT     visit; the memcg is mostly cache,
 *     HEAP                                                unless HEAP
 *   r NOW PAGES KIND COUNT PROMPT                         refault, COUNT times; PROMPT of
 *                                                         them were watched
 */
#include <linux/minmax.h>
#include <stdio.h>
#include <string.h>

#include "module/policy.h"

static const struct heat_policy *policy;
static struct heat_params params;

static void look(struct heat_rating *r, u64 now_ms)
{
	static struct heat_peers peers;
	u64 tick_ms = r->tick_ms;

	policy->age(r, &params, now_ms);
	if (policy->rank && r->tick_ms != tick_ms)
		policy->rank(r, &params, &peers);
}

static void visit(struct heat_rating *r, const u64 *n)
{
	struct heat_visit done = { n[1], n[2], n[3], n[4], n[5], n[6], .mostly_cache = !n[7] };

	if (policy->to_watch)
		done.watched = min(done.reclaimed, policy->to_watch(r));
	policy->visit(r, &params, &done);
}

static u64 allowance(const struct heat_rating *r, bool pressed)
{
	return policy->allowance ? policy->allowance(r, r->size, pressed) : 0;
}

int main(int argc, char **argv)
{
	struct heat_rating ratings[8] = { 0 }, *r = ratings;
	char line[256], kind;
	u64 n[8] = { 0 };

	policy = strcmp(argv[1], "rfc") ? &heat_policy_adaptive : &heat_policy_rfc;
	while (fgets(line, sizeof(line), stdin)) {
		if (sscanf(line, "%c %lu %lu %lu %lu %lu %lu %lu %lu", &kind, n, n + 1, n + 2,
			   n + 3, n + 4, n + 5, n + 6, n + 7) < 2)
			return 1;

		if (kind == 'p')
			params = (struct heat_params){ n[0], n[1], n[2], n[3], n[4] };
		else if (kind == 'm')
			r = &ratings[n[0] % 8];
		else
			look(r, n[0]);

		if (kind == 'v')
			visit(r, n);
		for (u64 i = 0; kind == 'r' && policy->refault && i < n[3]; i++)
			policy->refault(r, &params, n[0], n[1], n[2], i < n[4]);

		printf("%u %lu %lu\n", r->heat, allowance(r, false), allowance(r, true));
	}
	return 0;
}
