// SPDX-License-Identifier: GPL-2.0
/* Runs the policy on a memcg's rating, under its lock. */
#include <linux/ktime.h>

#include "livepatch/memcgs.h"
#include "livepatch/reclaim.h"
#include "heat.h"
#include "trace.h"

/* A loss to its own limit is a memcg's reason for a minute. */
#define OWN_LIMIT_SWEEPS	12

/* The tunables and the time, as of one locked section */
struct section {
	bool adaptive;
	struct heat_params params;
	u64 now_us;
	unsigned long flags;
};

static void section_begin(struct heat_lruvec *vec, struct section *s)
{
	s->adaptive = heat_is_adaptive();
	s->params = heat_params();
	s->now_us = ktime_get_mono_fast_ns() / NSEC_PER_USEC;
	if (s->adaptive)
		heat_pools_age(&vec->rating, &s->params, s->now_us);
}

static void rating_lock(struct heat_lruvec *vec, struct section *s)
	__acquires(&vec->lock)
{
	raw_spin_lock_irqsave(&vec->lock, s->flags);
	section_begin(vec, s);
}

static void rating_unlock(struct heat_lruvec *vec, const struct section *s)
	__releases(&vec->lock)
{
	raw_spin_unlock_irqrestore(&vec->lock, s->flags);
}

static void rating_unlock_with(struct heat_lruvec *vec, const struct section *s, u32 heat)
	__releases(&vec->lock)
{
	enum heat_level level = heat_level_of(heat, &s->params), old_level = vec->level;

	WRITE_ONCE(vec->heat, heat);
	vec->level = level;
	rating_unlock(vec, s);

	if (level != old_level && trace_memcg_heat_level_enabled())
		trace_memcg_heat_level(heat_memcg_inode(vec->id), vec->nid, heat, level, old_level);
}

/* Under rfc each look of reclaim's may take a step of decay. */
static u32 heat_after_look(struct heat_lruvec *vec, const struct section *s)
{
	if (s->adaptive)
		return min(vec->heat, s->params.max_heat);
	return heat_rfc_age(&vec->rating, &s->params, vec->heat, s->now_us / USEC_PER_MSEC);
}

/* The one that gives the memcg its heat. */
static enum heat_type larger_pool(const struct heat_rating *r)
{
	const struct heat_pool *anon = &r->pools[HEAT_ANON], *file = &r->pools[HEAT_FILE];

	return anon->size > file->size ? HEAT_ANON : HEAT_FILE;
}

bool heat_drawn(struct heat_owner owner, enum heat_past past)
{
	struct heat_lruvec *vec;
	unsigned long flags;
	bool useful = false;

	rcu_read_lock();
	vec = heat_table_find_owner(owner);
	if (vec) {
		raw_spin_lock_irqsave(&vec->lock, flags);
		if (past == HEAT_PAST_FREED)
			WRITE_ONCE(vec->rating.freed, true);
		else
			heat_pool_vote(&vec->rating.pools[owner.type], past == HEAT_PAST_TWICE);
		useful = !heat_pool_is_losing(&vec->rating.pools[owner.type]);
		raw_spin_unlock_irqrestore(&vec->lock, flags);
	}
	rcu_read_unlock();
	return useful;
}

bool heat_seen(struct heat_owner owner, u64 us, bool used)
{
	struct heat_lruvec *vec;
	bool useful = false;
	struct section s;

	rcu_read_lock();
	vec = heat_table_find_owner(owner);
	if (vec) {
		rating_lock(vec, &s);
		useful = s.adaptive && !heat_pool_is_losing(&vec->rating.pools[owner.type]);
		if (useful)
			heat_pool_seen(&vec->rating, owner.type, us, used);
		rating_unlock(vec, &s);
	}
	rcu_read_unlock();
	return useful;
}

u32 heat_watch(struct heat_lruvec *vec, enum heat_type type, bool used_twice)
{
	struct heat_pool *pool = &vec->rating.pools[type];
	struct section s;
	u32 tick;

	rating_lock(vec, &s);
	heat_pool_vote(pool, used_twice);
	heat_pool_watch(pool);
	tick = pool->tick;
	rating_unlock(vec, &s);
	return tick;
}

/* A refault waits for no lock. Returns whether it has counted, as it does if that is free. */
bool heat_back(struct heat_owner owner, u32 tick, bool wanted)
{
	struct heat_lruvec *vec;
	bool counted = false;
	struct section s;

	rcu_read_lock();
	vec = heat_table_find_owner(owner);
	if (vec && raw_spin_trylock_irqsave(&vec->lock, s.flags)) {
		section_begin(vec, &s);
		counted = s.adaptive;
		if (counted)
			heat_pool_back(&vec->rating, owner.type, tick, wanted);
		rating_unlock(vec, &s);
	} else if (vec) {
		u8 *unheard = &vec->rating.pools[owner.type].unheard;

		WRITE_ONCE(*unheard, min_t(int, READ_ONCE(*unheard) + 1, U8_MAX));
	}
	rcu_read_unlock();
	return counted;
}

/* Nor does the end of its read, which may come in an interrupt. */
void heat_waited(struct heat_owner owner, u32 us)
{
	struct heat_lruvec *vec;
	unsigned long flags;

	rcu_read_lock();
	vec = heat_table_find_owner(owner);
	if (vec && raw_spin_trylock_irqsave(&vec->lock, flags)) {
		heat_pool_waited(&vec->rating.pools[owner.type], us);
		raw_spin_unlock_irqrestore(&vec->lock, flags);
	}
	rcu_read_unlock();
}

void heat_visit(struct heat_lruvec *vec, const struct heat_visit *visit)
{
	struct section s;
	int type;
	u32 heat;

	rating_lock(vec, &s);
	heat = heat_after_look(vec, &s);
	if (!s.adaptive)
		heat = heat_rfc_visit(&vec->rating, &s.params, heat, visit);
	if (visit->reclaimed)
		vec->own_limit = visit->cause == HEAT_BY_OWN_LIMIT ? OWN_LIMIT_SWEEPS : 0;
	/* Freed pages cannot be watched. It has come to the others. */
	if (visit->watchable[HEAT_FILE] > visit->left[HEAT_FILE] / 2)
		WRITE_ONCE(vec->rating.freed, false);
	for (type = 0; type < HEAT_NR_TYPES; type++)
		if (visit->left[type])
			heat_pool_lost(&vec->rating, type, visit->left[type],
				       visit->watchable[type]);
	rating_unlock_with(vec, &s, heat);
}

static void pool_catch_up(struct heat_rating *r, enum heat_type type, u64 size,
			  const struct heat_moment *moment)
{
	struct heat_pool *pool = &r->pools[type];
	int unheard = READ_ONCE(pool->unheard);

	/* Or they would count as away until they had faded. */
	WRITE_ONCE(pool->unheard, 0);
	for (; unheard; unheard--)
		heat_pool_back(r, type, pool->tick, false);
	if (moment->ticks)
		heat_pool_tick(pool, moment->ticks);
	if (moment->rest)
		heat_pool_rest(pool);
	heat_pool_measure(r, type, size, moment->tick_pages);
}

/* Lets time pass for a memcg, and fills in an offer for each of its pools that has a value. */
void heat_rate(struct heat_lruvec *vec, const struct reclaim_supply *supply,
	       const struct heat_moment *moment, struct heat_offer *offers)
{
	struct heat_rating *r = &vec->rating;
	struct section s;
	int type;
	u32 heat;

	rating_lock(vec, &s);
	heat = heat_after_look(vec, &s);
	vec->own_limit = heat_sub(vec->own_limit, moment->rest);
	for (type = 0; type < HEAT_NR_TYPES; type++) {
		struct heat_pool *pool = &r->pools[type];
		struct heat_offer *offer = &offers[type];

		*offer = (struct heat_offer) { };
		if (!supply->size[type] && !supply->spare[type] && !pool->peak && !pool->hits)
			continue;

		pool_catch_up(r, type, supply->size[type], moment);
		offer->fresh = type == HEAT_FILE ? heat_pool_fresh(pool) : 0;
		if (s.adaptive) {
			offer->value = heat_pool_value(r, type, &moment->costs, supply->swappiness);
			offer->use = heat_pool_use(r, type);
			offer->losing = heat_pool_is_losing(pool);
			offer->freed = type == HEAT_FILE && r->freed;
			offer->last = pool->last;
		} else {
			offer->value = 1;
			offer->use = HEAT_SILENT;
		}
		/* An empty pool has no age, so it is worth what its hits say, or nothing. */
		WRITE_ONCE(pool->value, supply->size[type] || supply->spare[type] || pool->hits ?
			   offer->value : 0);
	}
	r->measured_ms = s.now_us / USEC_PER_MSEC;
	if (s.adaptive && moment->price)
		heat = heat_of_pool(vec, larger_pool(r), moment->price);
	rating_unlock_with(vec, &s, heat);
}

/* Whether a pool is worth much more than in an offer with that @last and @freed. Takes no lock. */
bool heat_has_risen(const struct heat_lruvec *vec, enum heat_type type, int last, bool freed)
{
	return freed ? !READ_ONCE(vec->rating.freed) :
		       READ_ONCE(vec->rating.pools[type].last) >= last + HEAT_BAND;
}

/* As of the latest survey, in a tree with that @price. An untracked memcg is cold. */
u32 heat_of_pool(const struct heat_lruvec *vec, enum heat_type type, int price)
{
	struct heat_params params = heat_params();
	int value = vec ? READ_ONCE(vec->rating.pools[type].value) : 0;

	if (vec && !heat_is_adaptive())
		return min(READ_ONCE(vec->heat), params.max_heat);
	return value && price ? heat_of_value(value, price, &params) : 0;
}

static const char *adaptive_reason(const struct heat_rating *r, enum heat_type type, bool outranked)
{
	const struct heat_pool *pool = &r->pools[type];
	enum heat_use use = heat_pool_use(r, type);

	if (use == HEAT_READ_ONCE && pool->votes)
		return "sparing_pages";
	if (use != HEAT_IN_USE && heat_pool_is_losing(pool))
		return "sparing_pages";
	if (use != HEAT_IN_USE)
		return pool->exposure ? "idle" : "untested";
	if (heat_pool_is_cooling(r, type))
		return "cooling";
	if (outranked)
		return "outranked";
	return heat_pool_is_losing(pool) ? "missing_pages" : "in_use";
}

/*
 * Returns the reason for a memcg's @heat, in a tree with that @price that has or has not @hot
 * memory. It ages a copy: under the rfc policy a look changes heat, and a reader must not.
 */
const char *heat_explain(struct heat_lruvec *vec, int price, bool hot, u32 *heat)
{
	struct heat_rating rating;
	enum heat_type type;
	struct section s;
	bool own_limit;

	rating_lock(vec, &s);
	/* The hints that are written without the lock go unused. */
	rating = data_race(vec->rating);
	own_limit = vec->own_limit;
	type = larger_pool(&rating);
	*heat = heat_of_pool(vec, type, price);
	rating_unlock(vec, &s);

	if (!s.adaptive) {
		*heat = heat_rfc_age(&rating, &s.params, *heat, s.now_us / USEC_PER_MSEC);
		return *heat >= s.params.warm_threshold ? "hard_to_take" : "easy_to_take";
	}
	if (own_limit)
		return "own_limit";
	return adaptive_reason(&rating, type, hot && *heat < s.params.hot_threshold);
}

/* Ratings age lazily. This applies the present tunables to the past, before they change. */
void heat_settle(struct heat_lruvec *vec, enum heat_settle how)
{
	struct section s;
	u32 heat;

	rating_lock(vec, &s);
	heat = heat_after_look(vec, &s);
	if (how == HEAT_SETTLE_RESTART_DECAY) {
		vec->rating.decayed_ms = s.now_us / USEC_PER_MSEC;
	} else if (how == HEAT_SETTLE_FORGET) {
		/* Those who read without the lock cope with either value. */
		data_race(memset(&vec->rating, 0, sizeof(vec->rating)));
		heat = 0;
	}
	rating_unlock_with(vec, &s, heat);
}
