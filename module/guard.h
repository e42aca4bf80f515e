/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_GUARD_H
#define MEMCG_HEAT_GUARD_H

#include <linux/atomic.h>
#include <linux/compiler.h>
#include <linux/types.h>

/* Why the module has stepped aside. docs/safety.md describes each. */
enum heat_fallback {
	HEAT_FALLBACK_NONE,
	HEAT_FALLBACK_WALK_TIME,
	HEAT_FALLBACK_OVERRIDDEN,
	HEAT_NR_FALLBACKS
};

extern enum heat_fallback heat_fallback;

static inline bool heat_guard_has_tripped(void)
{
	return READ_ONCE(heat_fallback) != HEAT_FALLBACK_NONE;
}

/* These two never sleep or allocate. */
__printf(2, 3) void heat_guard_trip(enum heat_fallback reason, const char *format, ...);
void heat_guard_time_survey(u64 cpu_ns);

void heat_guard_rearm(void);
const char *heat_guard_reason(void);

#endif
