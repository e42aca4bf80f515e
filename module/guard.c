// SPDX-License-Identifier: GPL-2.0
/*
 * Falls back to mode=off when the module itself is at fault, and stays there until an operator
 * sets a mode. Overload alone is no fault: a strike needs something that stock reclaim would
 * not have done, so a sound walk never writes to anything here. harm.c deals with a bad order.
 */
#include <linux/atomic.h>
#include <linux/jiffies.h>
#include <linux/printk.h>

#include "guard.h"
#include "stats.h"

#define WINDOW_S	60

/* It takes @limit strikes within the window, each at least @gap after the one before. */
static const struct trigger {
	const char *name;
	int limit;
	unsigned long gap;
	const char *offence;
} triggers[HEAT_NR_FALLBACKS] = {
	[HEAT_FALLBACK_NONE] = { "none" },
	[HEAT_FALLBACK_NO_PROGRESS] = {
		"no_progress", 64, 0, "skipped cgroups and freed nothing"
	},
	[HEAT_FALLBACK_PRIORITY_FLOOR] = {
		"priority_floor", 3, 0, "skipped cgroups and drove the priority to its floor"
	},
	/* A virtual machine that is paused holds up the walks on all of its CPUs at once. */
	[HEAT_FALLBACK_WALK_TIME] = {
		"walk_time", 5, HZ, "spent a second looking for victims"
	},
	[HEAT_FALLBACK_INVARIANT] = { "invariant" },
	[HEAT_FALLBACK_OVERRIDDEN] = { "overridden" },
};

/* Without a lock: a race at the edge of a window loses a strike. */
static struct tally {
	atomic_t strikes;
	unsigned long first_at;
	unsigned long latest_at;
} tallies[HEAT_NR_FALLBACKS];

enum heat_fallback heat_fallback __read_mostly;

void heat_guard_trip(enum heat_fallback reason, const char *format, ...)
{
	struct va_format detail = { .fmt = format };
	va_list args;

	/* The first reason stands. */
	if (heat_guard_has_tripped() || cmpxchg(&heat_fallback, HEAT_FALLBACK_NONE, reason))
		return;

	heat_stat_add(HEAT_STAT_FALLBACKS, 1);
	va_start(args, format);
	detail.va = &args;
	pr_err("falling back to mode=off (%s): %pV\n", triggers[reason].name, &detail);
	va_end(args);
}

void heat_guard_strike(enum heat_fallback reason)
{
	const struct trigger *trigger = &triggers[reason];
	struct tally *tally = &tallies[reason];
	unsigned long now = jiffies;

	if (trigger->gap && time_before(now, READ_ONCE(tally->latest_at) + trigger->gap))
		return;
	WRITE_ONCE(tally->latest_at, now);

	if (!atomic_read(&tally->strikes) ||
	    time_after(now, READ_ONCE(tally->first_at) + WINDOW_S * HZ)) {
		WRITE_ONCE(tally->first_at, now);
		atomic_set(&tally->strikes, 0);
	}
	if (atomic_inc_return(&tally->strikes) >= trigger->limit)
		heat_guard_trip(reason, "%d walks within %d s %s", trigger->limit, WINDOW_S,
				trigger->offence);
}

void heat_guard_rearm(void)
{
	int reason;

	if (!heat_guard_has_tripped())
		return;

	for (reason = 0; reason < HEAT_NR_FALLBACKS; reason++)
		atomic_set(&tallies[reason].strikes, 0);
	WRITE_ONCE(heat_fallback, HEAT_FALLBACK_NONE);
}

const char *heat_guard_reason(void)
{
	return triggers[READ_ONCE(heat_fallback)].name;
}
