// SPDX-License-Identifier: GPL-2.0
/* A tenant's program uses its cache and its heap together, so a miss in either slows both. */
#include "model.h"

static bool is_working(const struct mem_cgroup *tenant, double now_s)
{
	double since_s = now_s - tenant->start_s;

	return since_s >= 0 && now_s < tenant->stop_s &&
	       (since_s < tenant->work_s || fmod(since_s, tenant->period_s) < tenant->work_s);
}

double tenant_intake_per_s(struct mem_cgroup *tenant, double now_s)
{
	double waiting = 0, intake = 0;

	tenant->pace = 0;
	if (!is_working(tenant, now_s))
		return 0;

	for_each_pool(pool, tenant) {
		waiting += pool->touches_per_s * pool_miss_share(pool) * pool->waits * pool->wait_s;
		intake += pool->touches_per_s * pool_intake_share(pool);
	}
	tenant->pace = 1 / (1 + waiting);
	return tenant->pace * intake;
}

void tenant_run(struct mem_cgroup *tenant, double seconds)
{
	if (!tenant->pace && tenant->exits && tenant->pools[HEAT_ANON].pages)
		pool_free(&tenant->pools[HEAT_ANON]);
	for_each_pool(pool, tenant)
		if (tenant->pace && pool->touches_per_s)
			pool_touch(pool, seconds * tenant->pace * pool->touches_per_s);
}
