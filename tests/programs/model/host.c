// SPDX-License-Identifier: GPL-2.0
/*
 * A host in user space, with the module's own sampler, policy, survey and walk:
 * host stock|adaptive|rfc
 *
 * The first line of input describes the host. Each tenant then has one, and one for each pool:
 *
 *   TENANTS PAGES PARENT_LIMIT AWAITED QUICK_SWAP SETTLE_S MEASURE_S
 *   START_S STOP_S PERIOD_S WORK_S STUBBORN SWAPPINESS EXITS PROTECTED LAST IN_PARENT
 *   PAGES TOUCHES_PER_S SKEW WAITS WAIT_S IN_ORDER RESIDENT
 *
 * The output has a line for the host and one for each tenant, which tests/bench/model.py reads.
 */
#include <err.h>
#include <stdio.h>

#include "module/heat.h"
#include "module/sampler.h"
#include "module/stats.h"
#include "module/survey.h"
#include "module/watch.h"
#include "model.h"

#define UPTIME_S		1000
#define MIN_STEPS		2000
#define SWEEP_S			5
/* Rating a crowd is most of the model's work, so it has one whole sweep for so many members. */
#define MEMBERS_PER_SWEEP	250

u64 clock_ns = UPTIME_S * NSEC_PER_SEC;
struct delayed_work *queued_work;
unsigned long heat_stats[HEAT_NR_STATS];
enum heat_fallback heat_fallback;
struct host host;

/* The tenants that ever touch a page */
static struct mem_cgroup **busy;
static int nr_busy;

void heat_guard_time_survey(u64 cpu_ns) { }

/* As module/sweep.c does */
static void sweep(void)
{
	static int sweeps;

	if (sweeps++ % (host.nr_memcgs / MEMBERS_PER_SWEEP + 1) == 0) {
		heat_survey_host(0, true);
		return;
	}
	for (int i = 0; i < nr_busy; i++)
		for (int type = 0; type < HEAT_NR_TYPES; type++)
			heat_pool_rest(&busy[i]->vec.rating.pools[type]);
}

/* Returns the seconds until there is more of it. */
static double do_background_work(double now_s)
{
	static double sweep_s;

	if (now_s >= sweep_s) {
		sweep();
		sweep_s += SWEEP_S;
	}
	if (clock_ns >= queued_work->due_ns)
		queued_work->fn(NULL);
	return (queued_work->due_ns - clock_ns + NSEC_PER_USEC) / 1e9;
}

static void run(double now_s, double end_s)
{
	double longest_s = (end_s - now_s) / MIN_STEPS;

	while (now_s < end_s) {
		double intake = 0, step_s = min(longest_s, end_s - now_s);

		clock_ns = (UPTIME_S + now_s) * NSEC_PER_SEC;
		reclaim_as_needed();
		if (host.loaded)
			step_s = min(step_s, do_background_work(now_s));

		for (int i = 0; i < nr_busy; i++)
			intake += tenant_intake_per_s(busy[i], now_s);
		step_s = min(step_s, reclaim_slack() / intake);
		for (int i = 0; i < nr_busy; i++)
			tenant_run(busy[i], step_s);
		now_s += step_s;
	}
}

static double number(void)
{
	double n;

	if (scanf("%lf", &n) != 1)
		errx(2, "the description ends too soon");
	return n;
}

static void read_pool(struct mem_cgroup *tenant, struct pool *pool)
{
	pool->vec = &tenant->vec;
	pool->type = pool - tenant->pools;
	pool->full_pages = number();
	pool->touches_per_s = number();
	pool->skew = number();
	pool->waits = number();
	pool->wait_s = number();
	pool->in_order = number();
	pool_start(pool, number());
}

static void read_tenant(struct mem_cgroup *tenant)
{
	tenant->start_s = number();
	tenant->stop_s = number();
	tenant->period_s = number();
	tenant->work_s = number();
	tenant->stubborn = number();
	tenant->swappiness = number();
	tenant->exits = number();
	tenant->protected = number();
	tenant->vec.override = number() ? HEAT_OVERRIDE_LAST : HEAT_OVERRIDE_NONE;
	tenant->parent = &host.memcgs[number() ? PARENT : ROOT];
	for_each_pool(pool, tenant)
		read_pool(tenant, pool);
	if (tenant->pools[HEAT_ANON].touches_per_s || tenant->pools[HEAT_FILE].touches_per_s)
		busy[nr_busy++] = tenant;
}

static void report_tenant(struct mem_cgroup *tenant, double measure_s)
{
	const struct heat_tree *tree = heat_survey_tree_of(tenant, 0);
	int price = tree ? tree->roster.price : 0;
	u32 heat;

	heat_explain(&tenant->vec, price, false, &heat);
	for_each_pool(pool, tenant)
		printf("%g %g %g %d ", pool->touches / measure_s, pool->misses / measure_s,
		       pool->size, tenant->vec.rating.pools[pool->type].value);
	printf("%u %d %g %g %g %g\n", heat, price, tenant->harmed_at, tenant->swapped[BY_KSWAPD],
	       tenant->swapped[BY_TASK], tenant->swapped[BY_WORKER]);
}

static void report(double measure_s)
{
	if (host.loaded)
		heat_survey_host(0, false);
	printf("%g %lu\n", heat_stats[HEAT_STAT_SURVEYS] / max(host.turnovers, 1),
	       heat_stats[HEAT_STAT_TABLE_BYTES] + (bss_end - bss_start));
	for_each_tenant(tenant)
		report_tenant(tenant, measure_s);
}

int main(int argc, char **argv)
{
	double settle_s, measure_s;

	if (argc != 2)
		errx(2, "usage: host stock|adaptive|rfc <description");
	host.loaded = strcmp(argv[1], "stock");
	heat_settings.policy = strcmp(argv[1], "rfc") ? HEAT_POLICY_ADAPTIVE : HEAT_POLICY_RFC;

	host.nr_memcgs = FIRST_TENANT + number();
	host.pages = number();
	host.parent_limit = number();
	host.awaited = number();
	host.quick_swap = number();
	settle_s = number();
	measure_s = number();
	busy = calloc(host.nr_memcgs, sizeof(*busy));
	memcgs_create();
	for_each_tenant(tenant)
		read_tenant(tenant);
	memcgs_link();

	if (heat_watch_init(host.pages))
		err(1, "slots");
	heat_watching = true;
	heat_sampler_init(host.pages);

	run(0, settle_s);
	for_each_tenant(tenant)
		for_each_pool(pool, tenant)
			pool->touches = pool->misses = 0;
	run(settle_s, settle_s + measure_s);
	report(measure_s);
	return 0;
}
