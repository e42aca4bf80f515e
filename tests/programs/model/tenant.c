// SPDX-License-Identifier: GPL-2.0
/* The model's tenants: random readers that wait for each miss, and streams that do not. */
#include <math.h>

#include "module/watch.h"
#include "tenant.h"

/* As many as the module watches in one visit */
#define MAX_FOLIOS	256
#define READAHEAD	32

static double popularity(const struct mem_cgroup *tenant, int tier)
{
	return pow((tier + 1.0) / TIERS, 1 / tenant->skew) - pow(1.0 * tier / TIERS, 1 / tenant->skew);
}

static double absent_share(const struct mem_cgroup *tenant, int tier)
{
	return 1 - tenant->resident[tier] * TIERS / tenant->pages;
}

/* Pages that are equally popular are equally likely to go, which makes one tier of them. */
static void level_tiers(struct mem_cgroup *tenant)
{
	double each = tenant_size(tenant) / TIERS;

	for (int tier = 0; tier < TIERS && tenant->skew == 1; tier++)
		tenant->resident[tier] = each;
}

/* A random reader begins with all its data in memory. */
void tenant_start(struct mem_cgroup *tenant)
{
	for (int tier = 0; tier < TIERS && !tenant->in_order; tier++)
		tenant->resident[tier] = tenant->pages / TIERS;
}

double tenant_size(const struct mem_cgroup *tenant)
{
	double pages = 0;

	for (int tier = 0; tier < TIERS; tier++)
		pages += tenant->resident[tier];
	return pages;
}

/* A loop that does not fit misses every page under LRU. */
static double miss_share(const struct mem_cgroup *tenant)
{
	double share = 0;

	if (tenant->in_order)
		return tenant_size(tenant) < tenant->pages - 1;

	for (int tier = 0; tier < TIERS; tier++)
		share += popularity(tenant, tier) * absent_share(tenant, tier);
	return share;
}

static double touches_per_s(const struct mem_cgroup *tenant, double now_s, double disk_s)
{
	if (!tenant->touches_per_s || now_s < tenant->start_s || now_s >= tenant->stop_s ||
	    fmod(now_s - tenant->start_s, tenant->period_s) >= tenant->work_s)
		return 0;
	if (tenant->in_order)
		return tenant->touches_per_s;
	return 1 / (1 / tenant->touches_per_s + miss_share(tenant) * disk_s);
}

double tenant_intake_per_s(const struct mem_cgroup *tenant, double now_s, double disk_s)
{
	double touches = touches_per_s(tenant, now_s, disk_s);

	return touches ? touches * miss_share(tenant) : 0;
}

static void bring_back(struct mem_cgroup *tenant, const double *chance)
{
	for (size_t i = 0; i < tenant->nr_lost; i++) {
		struct lost_page *page = &tenant->lost[i];
		bool random = !tenant->in_order || page->position % READAHEAD == 0;

		if (tenant->in_order ? tenant->progress < page->due : drand48() >= chance[page->tier])
			continue;

		heat_watch_back(page->position, 1, random ? HEAT_COST_RANDOM : HEAT_COST_SEQUENTIAL);
		*page = tenant->lost[--tenant->nr_lost];
		i--;
	}
}

void tenant_run(struct mem_cgroup *tenant, double now_s, double seconds, double disk_s)
{
	double touches = seconds * touches_per_s(tenant, now_s, disk_s), chance[TIERS];
	double before = tenant_size(tenant);

	if (!touches)
		return;

	for (int tier = 0; tier < TIERS; tier++) {
		double absent = tenant->pages / TIERS - tenant->resident[tier];

		chance[tier] = -expm1(-touches * popularity(tenant, tier) * TIERS / tenant->pages);
		tenant->resident[tier] += tenant->in_order ? fmin(touches / TIERS, absent) :
							     chance[tier] * absent;
	}
	tenant->progress += touches;
	tenant->touches += touches;
	tenant->misses += tenant_size(tenant) - before;
	if (!tenant->in_order || tenant->progress > tenant->pages)
		atomic_long_add(tenant_size(tenant) - before + drand48(), &tenant->vec.refaulted);
	bring_back(tenant, chance);
}

static void watch_folio(struct mem_cgroup *tenant, int tier, unsigned long pages)
{
	u64 position = (u64)lrand48() << 31 | lrand48() | 1UL << 63;

	if (!heat_watch_samples(&tenant->vec, position, pages))
		return;

	heat_watch_evicted(&tenant->vec, position);
	tenant->lost = reallocarray(tenant->lost, tenant->nr_lost + 1, sizeof(*tenant->lost));
	tenant->lost[tenant->nr_lost++] = (struct lost_page) {
		position, tier, tenant->progress + tenant->pages - tenant_size(tenant)
	};
}

void tenant_evict(struct mem_cgroup *tenant, double pages, bool watch)
{
	double folio = ceil(pages / MAX_FOLIOS);

	for (int tier = TIERS - 1; tier >= 0 && pages > 0; tier--) {
		double taken = fmin(pages, tenant->resident[tier]);

		tenant->resident[tier] -= taken;
		pages -= taken;
		for (taken -= folio * drand48(); watch && taken > 0; taken -= folio)
			watch_folio(tenant, tier, folio);
	}
	level_tiers(tenant);
}
