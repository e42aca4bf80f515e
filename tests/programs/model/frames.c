// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for livepatch/frames.c. A page's fate is cast when it is drawn, and kept in its frame:
 * @index is its pool's progress at its next use, @pfn the departures after which it has gone, and
 * @list its tier.
 */
#include "livepatch/frames.h"
#include "model.h"

/* In @list: it bears the mark of a use from before the first look. */
#define REFERENCED	TIERS
/* Fractions in @index and @pfn */
#define UNIT		1024

/* A Fenwick tree of the pools' sizes, from index 1 */
static double *sums;
static int nr_sums;

void frames_charge(const struct pool *pool, double change)
{
	int index = pool->vec->id - 1;

	if (!sums) {
		nr_sums = roundup_pow_of_two(host.nr_memcgs * HEAT_NR_TYPES);
		sums = calloc(nr_sums + 1, sizeof(*sums));
	}
	for (int i = index * HEAT_NR_TYPES + pool->type + 1; i <= nr_sums; i += i & -i)
		sums[i] += change;
	for (struct mem_cgroup *memcg = &host.memcgs[index]; memcg; memcg = memcg->parent)
		memcg->usage[pool->type] += change;
}

/* NULL for a free page */
static const struct pool *pool_at(double page)
{
	int i = 0;

	for (int step = nr_sums / 2; step; step /= 2) {
		if (sums[i + step] <= page) {
			i += step;
			page -= sums[i];
		}
	}
	return i / HEAT_NR_TYPES < host.nr_memcgs ?
	       &host.memcgs[i / HEAT_NR_TYPES].pools[i % HEAT_NR_TYPES] : NULL;
}

static double departures(const struct pool *pool, int tier)
{
	return pool->in_order ? pool->evicted : pool->tiers[tier].departures * UNIT;
}

bool heat_frame_draw(struct heat_frame *frame, enum heat_past *past)
{
	double page = uniform() * host.pages, stay, unused;
	const struct pool *pool = page < sums[nr_sums] ? pool_at(page) : NULL;
	int tier = 0;

	*frame = (struct heat_frame) { .pfn = random_u64() };
	if (!pool || pool->size < 1)
		return false;

	page = uniform() * pool->size;
	if (pool->in_order) {
		stay = page;
		unused = pool->full_pages - pool->size + page;
	} else {
		for (; tier < pool->nr_tiers - 1 && page >= pool->tiers[tier].resident; tier++)
			page -= pool->tiers[tier].resident;
		stay = exponential() * UNIT;
		unused = pool_touches_until_use(pool, tier);
	}
	frame->mapping = pool;
	frame->pfn = (departures(pool, tier) + stay) * UNIT;
	frame->index = (pool->progress + unused) * UNIT + 1;
	frame->list = tier | REFERENCED;
	frame->owner = heat_owner_of(pool->vec, pool->type);
	*past = pool_draw_used_twice(pool) ? HEAT_PAST_TWICE : HEAT_PAST_ONCE;
	return true;
}

enum heat_sight heat_frame_look(struct heat_frame *frame, bool last, unsigned int *mappings)
{
	const struct pool *pool = frame->mapping;
	double overdue = pool->progress - (double)frame->index / UNIT;
	bool used = overdue >= 0 || frame->list & REFERENCED;

	frame->list &= ~REFERENCED;
	if (departures(pool, frame->list) * UNIT > frame->pfn)
		return HEAT_SIGHT_GONE;

	*mappings += pool->type == HEAT_ANON;
	if (overdue >= 0)
		frame->index = (pool->progress + pool_touches_until_use(pool, frame->list) -
				(pool->in_order ? fmod(overdue, pool->full_pages) : 0)) * UNIT + 1;
	return used ? HEAT_SIGHT_USED : HEAT_SIGHT_UNUSED;
}
