// SPDX-License-Identifier: GPL-2.0
/* Pages are used, leave and come back. The module hears of it as from livepatch/pages.c. */
#include "module/miss.h"
#include "module/watch.h"
#include "model.h"

/* As many as the module watches in one visit */
#define MAX_WATCHED	256

static void resize(struct pool *pool, struct tier *tier, double change)
{
	tier->resident += change;
	pool->size += change;
	frames_charge(pool, change);
}

void pool_start(struct pool *pool, bool resident)
{
	int n = pool->in_order || pool->skew == 1 ? 1 : TIERS;

	pool->nr_tiers = n;
	pool->pages = resident || pool->type == HEAT_FILE ? pool->full_pages : 0;
	for (int i = 0; i < n; i++) {
		pool->tiers[i].popularity = pow((i + 1.0) / n, 1 / pool->skew) -
					    pow(1.0 * i / n, 1 / pool->skew);
		resize(pool, &pool->tiers[i], resident * pool->pages / n);
	}
	pool->reused = pool->in_order ? 0 : pool->size;
}

/* Nobody tells the module of the watched pages that will now never come back. */
void pool_free(struct pool *pool)
{
	pool->evicted += pool->size;
	for (int i = 0; i < pool->nr_tiers; i++) {
		pool->tiers[i].departures += log(U32_MAX);
		resize(pool, &pool->tiers[i], -pool->tiers[i].resident);
	}
	pool->pages = pool->size = pool->reused = pool->nr_lost = 0;
}

static bool is_allocating(const struct pool *pool)
{
	return pool->pages < pool->full_pages;
}

double pool_miss_share(const struct pool *pool)
{
	double share = 1;

	if (is_allocating(pool) || !pool->pages)
		return 0;
	/* A loop that does not fit misses every page under LRU. */
	if (pool->in_order)
		return pool->size < pool->pages - 1;

	for (const struct tier *tier = pool->tiers; tier < pool->tiers + pool->nr_tiers; tier++)
		share -= tier->popularity * tier->resident * pool->nr_tiers / pool->pages;
	return max(share, 0);
}

double pool_intake_share(const struct pool *pool)
{
	return is_allocating(pool) ? 1 : pool_miss_share(pool);
}

/* Of a page that has just been used */
double pool_touches_until_use(const struct pool *pool, int tier)
{
	if (pool->in_order)
		return pool->full_pages;
	return exponential() * pool->full_pages / pool->nr_tiers / pool->tiers[tier].popularity;
}

bool pool_draw_used_twice(const struct pool *pool)
{
	return pool->type == HEAT_ANON || uniform() * pool->size < pool->reused;
}

static void lost_push(struct pool *pool, struct lost_page page)
{
	size_t i = ++pool->nr_lost;

	if (powerof2(i))
		pool->lost = reallocarray(pool->lost, 2 * i, sizeof(page));
	for (; i > 1 && pool->lost[i / 2].due > page.due; i /= 2)
		pool->lost[i] = pool->lost[i / 2];
	pool->lost[i] = page;
}

static u64 lost_pop(struct pool *pool)
{
	struct lost_page *lost = pool->lost, first = lost[1], last = lost[pool->nr_lost--];
	size_t i = 1;

	for (size_t child = 2; child <= pool->nr_lost; i = child, child *= 2) {
		child += child < pool->nr_lost && lost[child + 1].due < lost[child].due;
		if (lost[child].due >= last.due)
			break;
		lost[i] = lost[child];
	}
	lost[i] = last;
	return first.position;
}

/* The wait is already in the tenant's pace, so the clock is only lent to the timer. */
static void read_back(struct pool *pool, u64 position)
{
	u64 wait_ns = pool->wait_s * NSEC_PER_SEC;

	if (!heat_watch_back(position, 1, position))
		return;

	clock_ns += wait_ns;
	heat_miss_end(position, uniform() < pool->waits);
	clock_ns -= wait_ns;
}

/* Returns how many pages that brings in. */
static double tier_touch(struct pool *pool, struct tier *tier, double touches)
{
	double pages = pool->pages / pool->nr_tiers, absent = pages - tier->resident;

	if (absent <= 0)
		return 0;
	return pool->in_order ? min(touches, absent) :
				-expm1(-touches * tier->popularity / pages) * absent;
}

void pool_touch(struct pool *pool, double touches)
{
	double born = min(touches, pool->full_pages - pool->pages), misses = 0;

	for (struct tier *tier = pool->tiers; tier < pool->tiers + pool->nr_tiers; tier++) {
		double missed = tier_touch(pool, tier, touches - born);

		if (missed || born)
			resize(pool, tier, missed + born / pool->nr_tiers);
		misses += missed;
	}
	pool->pages += born;
	pool->progress += touches;
	pool->touches += touches;
	pool->misses += misses;
	pool->reused += min((touches - misses) / (pool->size + 1), 1) * (pool->size - pool->reused);
	while (pool->nr_lost && pool->lost[1].due <= pool->progress)
		read_back(pool, lost_pop(pool));
}

static void watch_page(struct pool *pool, int tier, double taken)
{
	struct lost_page page = { random_u64() | BIT(63), pool->progress };

	page.due += pool->in_order ? pool->pages - pool->size + uniform() * taken :
				     pool_touches_until_use(pool, tier);
	heat_watch_evicted(pool->vec, pool->type, page.position, pool_draw_used_twice(pool));
	lost_push(pool, page);
}

void pool_evict(struct pool *pool, double pages, bool watch)
{
	const struct heat_pool *rating = &pool->vec->rating.pools[pool->type];
	int to_watch = watch ? MAX_WATCHED : 0;

	pool->evicted += pages;
	for (int i = pool->nr_tiers - 1; i >= 0 && pages > 0; i--) {
		struct tier *tier = &pool->tiers[i];
		double taken = min(pages, tier->resident);

		if (taken <= 0)
			continue;

		/* In runs that have one watched page each, which may change the length of the next */
		for (u64 left = taken + uniform(), part; left && to_watch; left -= part) {
			part = min(left, BIT(rating->shift));
			if (heat_watch_samples(rating, random_u64(), part)) {
				watch_page(pool, i, taken);
				to_watch--;
			}
		}
		if (!pool->in_order)
			tier->departures -= log1p(-taken / (tier->resident + 1e-9));
		pool->reused *= 1 - min(taken / pool->size, 1);
		resize(pool, tier, -taken);
		pages -= taken;
	}
}
