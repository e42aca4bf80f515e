// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a policy on one memcg: driver adaptive|rfc. Each line of input is an event, and is answered
 * by a line with the memcg's heat, and with the value, the use and the fresh pages of the pool.
 *
 *   p WARM HOT MAX INTERVAL STEP                     set the tunables
 *   c TYPE PRICE FILE_US ANON_US QUICK SWAPPINESS    choose the pool, and describe its host
 *   l NOW                                            look
 *   v NOW SCANNED RECLAIMED ACTIVATIONS CAUSE ROOT   visit
 *   d NOW COUNT USED_TWICE                           draw so many resident pages
 *   r NOW COUNT US USED                              so many have been watched for so long
 *   w NOW COUNT                                      watch so many evicted pages
 *   b NOW COUNT WAIT_US TICKS                        so many are back, after so many ticks
 *   s NOW TICKS SIZE TICK_PAGES REST                 survey
 */
#include <stdio.h>

#include "module/policy.h"

static struct heat_params params;
static struct heat_rating rating;
static struct heat_costs costs = { { 200, 200 } };
static enum heat_type type = HEAT_FILE;
static int price, swappiness = 60;

static void apply_to_sample(char kind, struct heat_pool *pool, const u64 *n)
{
	if (kind == 'd')
		heat_pool_vote(pool, n[2]);
	if (kind == 'r')
		heat_pool_seen(&rating, type, n[2], n[3]);
	if (kind == 'w')
		heat_pool_watch(pool);
	if (kind == 'b') {
		heat_pool_back(&rating, type, pool->tick - n[3], true);
		heat_pool_waited(pool, n[2]);
	}
}

static void apply_adaptive(char kind, const u64 *n)
{
	struct heat_pool *pool = &rating.pools[type];

	heat_pools_age(&rating, &params, n[0] * USEC_PER_MSEC);
	for (u64 i = 0; strchr("drwb", kind) && i < n[1]; i++)
		apply_to_sample(kind, pool, n);
	if (kind == 'v')
		heat_pool_lost(&rating, type, n[2], n[2]);
	if (kind == 's') {
		if (n[1])
			heat_pool_tick(pool, n[1]);
		if (n[4])
			heat_pool_rest(pool);
		heat_pool_measure(&rating, type, n[2], n[3]);
	}
}

static u32 apply_rfc(char kind, const u64 *n, u32 heat)
{
	struct heat_visit visit = { n[4], n[1], n[2], .activations = n[3], .root = n[5] };

	heat = heat_rfc_age(&rating, &params, heat, n[0]);
	return kind == 'v' ? heat_rfc_visit(&rating, &params, heat, &visit) : heat;
}

int main(int argc, char **argv)
{
	bool rfc = !strcmp(argv[1], "rfc");
	char line[256], kind;
	u64 n[6] = { 0 };
	u32 heat = 0;
	int value;

	while (fgets(line, sizeof(line), stdin)) {
		if (sscanf(line, "%c %lu %lu %lu %lu %lu %lu", &kind, n, n + 1, n + 2, n + 3, n + 4,
			   n + 5) < 2)
			return 1;

		if (kind == 'p') {
			params = (struct heat_params){ n[0], n[1], n[2], n[3], n[4] };
		} else if (kind == 'c') {
			type = n[0];
			price = n[1];
			costs = (struct heat_costs){ { [HEAT_FILE] = n[2], [HEAT_ANON] = n[3] }, n[4] };
			swappiness = n[5];
		} else if (rfc) {
			heat = apply_rfc(kind, n, heat);
		} else {
			apply_adaptive(kind, n);
		}
		value = heat_pool_value(&rating, type, &costs, swappiness);
		printf("%u %d %d %u\n", rfc ? heat : heat_of_value(value, price, &params), value,
		       heat_pool_use(&rating, type), heat_pool_fresh(&rating.pools[type]));
	}
	return 0;
}
