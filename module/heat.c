// SPDX-License-Identifier: GPL-2.0
/* Runs the policy on a memcg's rating, under its lock. */
#include <linux/ktime.h>

#include "livepatch/memcgs.h"
#include "heat.h"
#include "trace.h"

/* The tunables and the time, as of one locked section */
struct section {
	const struct heat_policy *policy;
	struct heat_params params;
	u64 now_ms;
	unsigned long flags;
};

static void rating_age(struct heat_rating *rating, struct section *s)
{
	s->policy = heat_policy();
	s->params = heat_params();
	s->now_ms = ktime_to_ms(ktime_get_coarse());
	s->policy->age(rating, &s->params, s->now_ms);
}

static void rating_lock(struct heat_lruvec *vec, struct section *s)
	__acquires(&vec->lock)
{
	raw_spin_lock_irqsave(&vec->lock, s->flags);
	rating_age(&vec->rating, s);
}

static void rating_unlock(struct heat_lruvec *vec, const struct section *s)
	__releases(&vec->lock)
{
	u32 heat = vec->rating.heat;
	enum heat_level level = heat_level_of(heat, &s->params), old_level = vec->level;

	WRITE_ONCE(vec->heat, heat);
	WRITE_ONCE(vec->watch_shift, vec->rating.shift);
	vec->level = level;
	raw_spin_unlock_irqrestore(&vec->lock, s->flags);

	if (heat > s->params.max_heat)
		heat_guard_trip(HEAT_FALLBACK_INVARIANT, "a heat of %u is off the scale", heat);
	if (level != old_level && trace_memcg_heat_level_enabled())
		trace_memcg_heat_level(heat_memcg_inode(vec->id), vec->nid, heat, level, old_level);
}

void heat_visit(struct heat_lruvec *vec, const struct heat_visit *visit)
{
	struct section s;

	rating_lock(vec, &s);
	s.policy->visit(&vec->rating, &s.params, visit);
	if (visit->cause == HEAT_BY_COMPETITION || visit->cause == HEAT_BY_PROBE)
		vec->record.lost = min_t(u64, vec->record.lost + visit->evicted, U32_MAX);
	rating_unlock(vec, &s);
}

/* Returns the tick to pass to heat_back(). */
u32 heat_watch(struct heat_lruvec *vec)
{
	const struct heat_policy *policy = heat_policy();
	unsigned long flags;
	u32 tick;

	raw_spin_lock_irqsave(&vec->lock, flags);
	if (policy->watch)
		policy->watch(&vec->rating);
	WRITE_ONCE(vec->watch_shift, vec->rating.shift);
	tick = vec->rating.tick;
	raw_spin_unlock_irqrestore(&vec->lock, flags);
	return tick;
}

/* A refault waits for no lock. If that is held, its cost is lost. */
void heat_back(struct heat_lruvec *vec, u32 tick, u32 cost)
{
	struct section s;

	if (!raw_spin_trylock_irqsave(&vec->lock, s.flags)) {
		WRITE_ONCE(vec->unheard, min_t(int, READ_ONCE(vec->unheard) + 1, U8_MAX));
		return;
	}

	rating_age(&vec->rating, &s);
	if (s.policy->back)
		s.policy->back(&vec->rating, &s.params, tick, cost);
	rating_unlock(vec, &s);
}

/* Does not age the rating, as this is not reclaim's look at it. */
void heat_measure(struct heat_lruvec *vec, unsigned long cache)
{
	const struct heat_policy *policy = heat_policy();
	unsigned long flags;

	raw_spin_lock_irqsave(&vec->lock, flags);
	if (policy->measure)
		policy->measure(&vec->rating, cache);
	raw_spin_unlock_irqrestore(&vec->lock, flags);
}

void heat_tally(struct heat_lruvec *vec, unsigned long cache, bool online, struct heat_peers *peers)
{
	struct section s;
	int unheard;

	rating_lock(vec, &s);
	/* Or they would count as away for good. */
	for (unheard = READ_ONCE(vec->unheard); unheard && s.policy->back; unheard--)
		s.policy->back(&vec->rating, &s.params, vec->rating.tick, 0);
	WRITE_ONCE(vec->unheard, 0);
	if (s.policy->tally)
		s.policy->tally(&vec->rating, &s.params, cache, online, peers);
	rating_unlock(vec, &s);
}

struct heat_advice heat_advise(struct heat_lruvec *vec, const struct heat_peers *peers)
{
	struct heat_advice advice = { };
	struct section s;

	rating_lock(vec, &s);
	if (s.policy->advise)
		advice = s.policy->advise(&vec->rating, &s.params, peers);
	rating_unlock(vec, &s);
	return advice;
}

/* Ages a copy: under the rfc policy a look changes heat, and a reader must not. */
const char *heat_explain(struct heat_lruvec *vec, u32 *heat)
{
	struct heat_rating rating;
	struct section s;

	raw_spin_lock_irqsave(&vec->lock, s.flags);
	rating = vec->rating;
	raw_spin_unlock_irqrestore(&vec->lock, s.flags);

	rating_age(&rating, &s);
	*heat = rating.heat;
	return s.policy->explain ? s.policy->explain(&rating, &s.params) : "none";
}

/* Ratings age lazily. This applies the present tunables to the past, before they change. */
void heat_settle(struct heat_lruvec *vec, enum heat_settle how)
{
	struct section s;

	rating_lock(vec, &s);
	if (how == HEAT_SETTLE_RESTART_DECAY)
		vec->rating.decayed_ms = s.now_ms;
	else if (how == HEAT_SETTLE_FORGET)
		vec->rating = (struct heat_rating) { };
	rating_unlock(vec, &s);
}
