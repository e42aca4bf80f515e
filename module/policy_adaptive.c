// SPDX-License-Identifier: GPL-2.0
/*
 * What a page of memory is worth
 *
 * If a page is taken, its task will want it again at some rate, and will then wait for it. So
 * taking it costs
 *
 *	value = rate x wait
 *
 * seconds in each second, and the host waits least if it gives up its cheapest pages first. The
 * kernel's lists already order the pages within a pool, which is a memcg's cache or its heap on
 * one node. What is missing is a value for each pool, to order the pools by.
 *
 * The rate. Watch some pages, and divide the hits by the time for which all of them were watched:
 *
 *	rate = hits / exposure
 *
 * Pages that are used every T score 1/T, however many there are. A sample ends at its hit, so
 * the least used pages of a pool fill most of the exposure, and those are the ones that it would
 * lose. A sample is a resident page, or one that has been evicted. While a pool is losing pages
 * only the latter count, as they are its margin exactly.
 *
 * Silence. Pages are often used all at once: by a collector, or by a service that wakes. A
 * thousand silent samples then say no more than one does, which is that the pool has slept for
 * t, and may sleep about as long again. So the rate falls no faster than c/t. With nothing but
 * silence to go by, pools are thus ordered by age, as the pages of an LRU are: old cache goes
 * before a service that is loading. c grows with the hits that a pool has had, so a backup goes
 * before a service that is asleep.
 *
 * The wait. It is timed for the evicted samples that come back. Readahead shares one wait among
 * many pages, or hides it, which makes a loop cheaper than a random reader.
 *
 * All of this is in wall time, and only ratios of values matter, so no constant here is a time.
 * What has to fade does so by the clock of evictions, as in mm/workingset.c: a host with more
 * memory or less traffic has a slower one.
 */
#include <linux/build_bug.h>
#include <linux/limits.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/mm.h>
#include <linux/time64.h>

#include "policy.h"

#define TURNOVER	HEAT_TURNOVER_TICKS
/* One sample, in @hits, @absent and @exposure */
#define ONE		256
/* The hits that count. They give the rate within an eighth. */
#define WINDOW		(64 * ONE)
/* Fewer hits may be chance, such as a page that was caught in the middle of its one use. */
#define ENOUGH_HITS	(4 * ONE)
/* A pool has fallen silent when it is so many hits short. */
#define MISSING_HITS	(16 * ONE)
/* Keeps the logarithm of a rate above 0. */
#define RATE_BIAS	(64 * HEAT_DOUBLING)

/*
 * Silence weighs as much as so many samples would, which makes c 1/2 for a heap with a full
 * window. Cache is less often used all at once, and a service that has ended has to make room.
 */
static const u32 silent_samples[HEAT_NR_TYPES] = { [HEAT_ANON] = 128, [HEAT_FILE] = 1024 };
/*
 * The hits that a silent pool is credited with. Cache that was read once gets so little that a
 * backup goes before a service which has slept a hundred times as long. A pool that goes on reading
 * and does not miss what it loses is not asleep, so its silence counts for more still.
 */
#define BENEFIT		(WINDOW / 2)
#define ONCE_BENEFIT	(BENEFIT / 256)
#define STREAM_BENEFIT	(ONCE_BENEFIT / 16)
/* So many samples in a row change the mind on whether cache was read once. */
#define MAX_VOTES	8
/* Half the range of @heard_ms: 25 days */
#define MAX_SILENCE_MS	S32_MAX

/* So many of a pool's evicted pages are watched in a turnover, whatever its size. */
#define WATCHED		1024
/* memory.reclaim takes pages while no time passes. */
#define MAX_ABSENT	(4 * WATCHED * ONE)
#define MAX_SHIFT	24
/* An absent page's weight falls by 1/e in a turnover, and so halves in this time. */
#define HALF_LIFE	177
/* How far back losses count, and how many of them are evidence enough by themselves */
#define LOST_TICKS	16
#define LOSING_PAGES	(2 * WINDOW / ONE)
/* Growth of a few batches is no news, however small the pool. */
#define SLACK_PAGES	64
/* Isolated pages are missing from a size, and may reappear: at most two of the largest folios. */
#define MAX_ISOLATED	(2UL << (PMD_SHIFT - PAGE_SHIFT))

/* How far back intake counts. A pool keeps half of that, so that its readahead is read once. */
#define INTAKE_TICKS	4
/* In a small tree it keeps up to four times its intake, for a few of the default windows. */
#define READAHEAD_PAGES	256
#define READAHEAD_SHARE	4

/*
 * The misses whose waits count, which are those of about a turnover. Readahead brings the first
 * pages of a loss back in bulk and the rest singly, so a shorter memory would find each loss cheap.
 */
#define TIMED		(WATCHED - 1)
static_assert(!(TIMED >> (32 - HEAT_TICK_BITS)));
/* Until a pool's own say otherwise, it is credited with so many of the host's usual waits. */
#define UNTIMED		2
/* An anonymous page has to be written first. A disk does that slowly, and in the way of reads. */
#define QUICK_SWAP_COST	2
#define SLOW_SWAP_COST	8
/* Swappiness is the relative cost of the two types. The default leaves the measured ones alone. */
#define FULL_SWAPPINESS	200
#define EVEN_SWAPPINESS	60

/* Loses 1/@life with each tick. */
static u32 fade(u64 sum, u32 ticks, u32 life)
{
	u64 factor = BIT(16) - BIT(16) / life;

	for (; ticks && sum; ticks /= 2, factor = factor * factor >> 16)
		if (ticks & 1)
			sum = sum * factor >> 16;
	return sum;
}

static u32 add_u32(u32 sum, u64 more)
{
	return min_t(u64, sum + more, U32_MAX);
}

static void expose(struct heat_pool *pool, u32 samples, u64 us)
{
	pool->exposure = min_t(u64, pool->exposure + samples * min_t(u64, us, BIT(40)), BIT(62));
}

static u32 now_ms(const struct heat_rating *r)
{
	return r->now_us / USEC_PER_MSEC;
}

static u32 silence_ms(const struct heat_rating *r, enum heat_type type)
{
	const struct heat_pool *pool = &r->pools[type];

	return pool->peak ? min_t(u32, now_ms(r) - pool->heard_ms, MAX_SILENCE_MS) : 0;
}

bool heat_pool_is_losing(const struct heat_pool *pool)
{
	return pool->lost >= LOSING_PAGES;
}

/* Until a sample shows a second use, all that is known of cache is that it was read. */
static bool is_read_once(const struct heat_pool *pool, enum heat_type type)
{
	return type == HEAT_FILE && pool->votes >= 0 && pool->hits < ENOUGH_HITS;
}

static int rate_of(u64 hits, u64 exposure)
{
	return RATE_BIAS + heat_log(hits) - heat_log(exposure);
}

static int rate_by_hits(const struct heat_pool *pool)
{
	return pool->hits ? rate_of(pool->hits, pool->exposure) : 0;
}

static u32 benefit_of(const struct heat_pool *pool, enum heat_type type)
{
	if (!is_read_once(pool, type))
		return BENEFIT;
	return heat_pool_is_losing(pool) && pool->intake ? STREAM_BENEFIT : ONCE_BENEFIT;
}

/* c/t. Silence is no reason to think better of a pool than its last hit did. */
static int rate_by_silence(const struct heat_rating *r, enum heat_type type)
{
	const struct heat_pool *pool = &r->pools[type];
	u64 us = (silence_ms(r, type) + 1ULL) * USEC_PER_MSEC;
	u32 benefit = benefit_of(pool, type);
	int rate = rate_of(max_t(u32, pool->hits, benefit), us * ONE * silent_samples[type]);

	return pool->hits ? min_t(int, rate, pool->last) : rate;
}

/* Whether so many hits have failed to come since the last one that it cannot be chance */
static bool is_silent(const struct heat_pool *pool)
{
	return pool->last - rate_by_hits(pool) >
	       heat_log(pool->hits + MISSING_HITS) - heat_log(pool->hits);
}

static int rate_earned(const struct heat_rating *r, enum heat_type type)
{
	int by_hits = rate_by_hits(&r->pools[type]), by_silence = rate_by_silence(r, type);

	return is_silent(&r->pools[type]) ? by_silence : max(by_hits, by_silence);
}

/* New evidence displaces old. Time alone does not, so a pool without samples keeps its rate. */
static void hit(struct heat_rating *r, enum heat_type type, u32 weight)
{
	struct heat_pool *pool = &r->pools[type];
	int least = rate_by_silence(r, type) - HEAT_DOUBLING;

	pool->hits += weight;
	/* The silence that ends here must not count for more afterwards than it did meanwhile. */
	if (rate_by_hits(pool) < least)
		pool->exposure >>= (least - rate_by_hits(pool)) / HEAT_DOUBLING;
	if (pool->hits > WINDOW) {
		pool->exposure -= pool->exposure / pool->hits * (pool->hits - WINDOW);
		pool->hits = WINDOW;
	}

	WRITE_ONCE(pool->last, rate_by_hits(pool));
	pool->heard_ms = now_ms(r);
	if (pool->hits >= ENOUGH_HITS)
		pool->held = max(pool->held, pool->last);
}

void heat_pools_age(struct heat_rating *r, const struct heat_params *p, u64 now_us)
{
	u64 intervals = heat_sub(now_us / USEC_PER_MSEC, r->decayed_ms) / p->decay_interval_ms;
	u64 heat = min_t(u64, intervals, U32_MAX) * p->decay_step;
	u32 decay = heat ? heat_as_steps(heat, p) : 0;
	struct heat_pool *pool;

	/* On a long scale, several intervals go by for one step. */
	if (decay)
		r->decayed_ms += intervals * p->decay_interval_ms;
	for (pool = r->pools; pool < r->pools + HEAT_NR_TYPES; pool++) {
		expose(pool, pool->absent, heat_sub(now_us, r->now_us));
		/* Decay is for what resident samples have found. Real losses leave no doubt. */
		pool->held = heat_pool_is_losing(pool) ? 0 : heat_sub(pool->held, decay);
	}
	r->now_us = max(now_us, r->now_us);
}

void heat_pool_vote(struct heat_pool *pool, bool used_twice)
{
	pool->votes = clamp(pool->votes + (used_twice ? -1 : 1), -MAX_VOTES, MAX_VOTES);
}

/* A resident page has been watched for @us more, and was or was not used in that time. */
void heat_pool_seen(struct heat_rating *r, enum heat_type type, u64 us, bool used)
{
	struct heat_pool *pool = &r->pools[type];

	expose(pool, ONE, used ? us / 2 : us);
	if (!used)
		return;

	hit(r, type, ONE);
	/* What it lost in an earlier shortage leaves the window as all other evidence does. */
	pool->tick += TURNOVER * ONE / WINDOW;
	pool->absent = fade(pool->absent, TURNOVER * ONE / WINDOW, TURNOVER);
}

/*
 * Watches half as many pages from now on, and counts the earlier ones half. Otherwise the first
 * losses, which are all watched for quick evidence, would outweigh the rest when they return.
 */
static void thin_out(struct heat_pool *pool)
{
	WRITE_ONCE(pool->shift, pool->shift + 1);
	pool->tick += HALF_LIFE;
	pool->absent /= 2;
}

static int shift_for_losses(const struct heat_pool *pool)
{
	return min(ilog2((u64)pool->lost * (TURNOVER / LOST_TICKS) / WATCHED | 1), MAX_SHIFT);
}

/* An evicted page will be looked out for. */
void heat_pool_watch(struct heat_pool *pool)
{
	pool->absent = min_t(u32, pool->absent, MAX_ABSENT) + ONE;
	if (pool->absent > MAX_ABSENT && pool->shift < MAX_SHIFT)
		thin_out(pool);
}

/*
 * That page is no longer looked out for. @tick has the low bits of the pool's from when it left.
 * Its weight has faded since, or a stream's old pages would outweigh all news.
 */
void heat_pool_back(struct heat_rating *r, enum heat_type type, u32 tick, bool wanted)
{
	struct heat_pool *pool = &r->pools[type];
	u32 weight = fade(ONE, (pool->tick - tick) % BIT(HEAT_TICK_BITS), TURNOVER);

	pool->absent = heat_sub(pool->absent, weight);
	if (!wanted)
		return;

	if (weight)
		hit(r, type, weight);
	if (pool->timed < TIMED)
		pool->timed++;
	else
		pool->waited_us -= pool->waited_us / TIMED;
}

void heat_pool_waited(struct heat_pool *pool, u32 us)
{
	pool->waited_us = add_u32(pool->waited_us, us);
}

void heat_pool_lost(struct heat_rating *r, enum heat_type type, u64 left, u64 watchable)
{
	struct heat_pool *pool = &r->pools[type];
	u64 known = type == HEAT_FILE ? min_t(u64, left, r->dropped) : 0;

	/* Subtracted twice, they would count as intake. */
	r->dropped -= known;
	pool->size = heat_sub(pool->size, left - known);
	pool->lost = add_u32(pool->lost, watchable);
	while (pool->shift < shift_for_losses(pool))
		thin_out(pool);
}

void heat_pool_measure(struct heat_rating *r, enum heat_type type, u64 size, u64 tick_pages)
{
	struct heat_pool *pool = &r->pools[type];
	u64 silence = silence_ms(r, type), freed = heat_sub(pool->size, size + MAX_ISOLATED);
	/* What is new has come at any time since the last survey. */
	u64 young = r->measured_ms ? (now_ms(r) - r->measured_ms) / 2 : 0;
	u32 reach = add_u32(SLACK_PAGES, size);

	silence = pool->peak ? silence : young;

	pool->intake = min_t(u64, add_u32(pool->intake, heat_sub(size, pool->size)),
			     INTAKE_TICKS * tick_pages);
	pool->size = add_u32(0, max_t(u64, size, pool->size - freed));
	if (type == HEAT_FILE)
		r->dropped = min_t(u64, freed, U16_MAX);

	/* Nothing is known of new memory, nor of that which takes the place of what was freed. */
	pool->peak = pool->peak ? max_t(u32, heat_sub(pool->peak, freed), SLACK_PAGES) : reach;
	if (reach > pool->peak) {
		silence -= heat_sub(silence, young) * (reach - pool->peak) / reach;
		pool->hits = (u64)pool->hits * pool->peak / reach;
		pool->exposure = pool->exposure / reach * pool->peak;
		pool->peak = reach;
	}
	pool->heard_ms = now_ms(r) - silence;
}

/* Its losses and its intake recede into the past. */
static void recede(struct heat_pool *pool, u32 ticks)
{
	/* Before they fade, and with a step of slack, or steady losses would keep thinning out */
	WRITE_ONCE(pool->shift, min_t(int, pool->shift, shift_for_losses(pool) + !!pool->lost));
	pool->lost = fade(pool->lost, ticks, LOST_TICKS);
	pool->intake = fade(pool->intake, ticks, INTAKE_TICKS);
}

void heat_pool_tick(struct heat_pool *pool, u32 ticks)
{
	pool->tick += ticks;
	pool->absent = fade(pool->absent, ticks, TURNOVER);
	pool->peak = max(fade(pool->peak, ticks, TURNOVER),
			 min(pool->peak, add_u32(SLACK_PAGES, pool->size)));
	recede(pool, ticks);
}

/* When a shortage ends the clock stops, and a pool would be losing pages for good. */
void heat_pool_rest(struct heat_pool *pool)
{
	recede(pool, 1);
}

/* So many of its pages have yet to have their chance of being used. */
u32 heat_pool_fresh(const struct heat_pool *pool)
{
	return max_t(u32, pool->intake / 2,
		     min_t(u64, (u64)pool->intake * READAHEAD_SHARE, READAHEAD_PAGES));
}

bool heat_pool_is_cooling(const struct heat_rating *r, enum heat_type type)
{
	return r->pools[type].held > rate_earned(r, type) + HEAT_DOUBLING;
}

enum heat_use heat_pool_use(const struct heat_rating *r, enum heat_type type)
{
	const struct heat_pool *pool = &r->pools[type];

	if ((pool->hits >= ENOUGH_HITS && !is_silent(pool)) || pool->held > rate_earned(r, type))
		return HEAT_IN_USE;
	return is_read_once(pool, type) ? HEAT_READ_ONCE : HEAT_SILENT;
}

static int cost_of(const struct heat_pool *pool, enum heat_type type,
		   const struct heat_costs *costs, int swappiness)
{
	u64 usual = costs->read_us[type];
	int own = heat_log(pool->waited_us + UNTIMED * usual) - heat_log(pool->timed + UNTIMED);
	/* A loop that never waits still occupies the disk. */
	int least = heat_log(costs->read_us[HEAT_FILE]) - heat_log(HEAT_COST_RANGE);
	int cost = max(min(own, heat_log(usual * HEAT_COST_RANGE)), least);

	if (type == HEAT_FILE)
		return cost;

	swappiness = clamp(swappiness, 1, FULL_SWAPPINESS - 1);
	return cost + heat_log(costs->quick_swap ? QUICK_SWAP_COST : SLOW_SWAP_COST) +
	       heat_log((FULL_SWAPPINESS - swappiness) * EVEN_SWAPPINESS) -
	       heat_log((FULL_SWAPPINESS - EVEN_SWAPPINESS) * swappiness);
}

int heat_pool_value(const struct heat_rating *r, enum heat_type type,
		    const struct heat_costs *costs, int swappiness)
{
	const struct heat_pool *pool = &r->pools[type];
	int rate = max_t(int, rate_earned(r, type), pool->held);

	return clamp(rate + cost_of(pool, type, costs, swappiness), 1, HEAT_MAX_VALUE / 2);
}
