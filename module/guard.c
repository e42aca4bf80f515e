// SPDX-License-Identifier: GPL-2.0
/*
 * Falls back to mode=off when the module itself is at fault, and stays there until an operator
 * sets a mode. Overload alone is no fault. harm.c deals with an order that costs too much.
 */
#include <linux/atomic.h>
#include <linux/jiffies.h>
#include <linux/printk.h>

#include "guard.h"
#include "stats.h"

/* So many slow surveys within the window are a fault. */
#define SLOW_SURVEY_NS	NSEC_PER_SEC
#define MAX_STRIKES	5
#define WINDOW_S	60
/* A virtual machine that is paused holds up the surveys on all of its CPUs at once. */
#define STRIKE_GAP	HZ

static const char *const reasons[HEAT_NR_FALLBACKS] = {
	[HEAT_FALLBACK_NONE] = "none",
	[HEAT_FALLBACK_WALK_TIME] = "walk_time",
	[HEAT_FALLBACK_OVERRIDDEN] = "overridden",
};

/* Without a lock: a race at the edge of a window loses a strike. */
static atomic_t strikes;
static unsigned long first_strike, latest_strike;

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
	pr_err("falling back to mode=off (%s): %pV\n", reasons[reason], &detail);
	va_end(args);
}

void heat_guard_time_survey(u64 cpu_ns)
{
	unsigned long now = jiffies;

	if (cpu_ns < SLOW_SURVEY_NS || now - READ_ONCE(latest_strike) < STRIKE_GAP)
		return;
	WRITE_ONCE(latest_strike, now);

	if (!atomic_read(&strikes) || now - READ_ONCE(first_strike) > WINDOW_S * HZ) {
		WRITE_ONCE(first_strike, now);
		atomic_set(&strikes, 0);
	}
	if (atomic_inc_return(&strikes) >= MAX_STRIKES)
		heat_guard_trip(HEAT_FALLBACK_WALK_TIME,
				"%d walks within %d s spent a second looking for victims",
				MAX_STRIKES, WINDOW_S);
}

void heat_guard_rearm(void)
{
	if (!heat_guard_has_tripped())
		return;

	atomic_set(&strikes, 0);
	WRITE_ONCE(heat_fallback, HEAT_FALLBACK_NONE);
}

const char *heat_guard_reason(void)
{
	return reasons[READ_ONCE(heat_fallback)];
}
