/* SPDX-License-Identifier: GPL-2.0 */
/* The tunables' present values. Readers take each as it comes; any mix of them is harmless. */
#ifndef MEMCG_HEAT_SETTINGS_H
#define MEMCG_HEAT_SETTINGS_H

#include "guard.h"
#include "policy.h"

enum heat_mode { HEAT_MODE_ON, HEAT_MODE_OBSERVE, HEAT_MODE_OFF };
enum heat_policy { HEAT_POLICY_ADAPTIVE, HEAT_POLICY_RFC };
enum heat_scope { HEAT_SCOPE_ALL, HEAT_SCOPE_GLOBAL };

struct heat_settings {
	u32 mode;
	u32 scope;
	u32 policy;
	struct heat_params params;
	/* Counts the writes, those of the overrides too. */
	atomic_t writes;
};

extern struct heat_settings heat_settings;

/* The guard overrides the mode and never writes it, so the two need no common lock. */
static inline enum heat_mode heat_mode(void)
{
	return heat_guard_has_tripped() ? HEAT_MODE_OFF : READ_ONCE(heat_settings.mode);
}

static inline bool heat_is_adaptive(void)
{
	return READ_ONCE(heat_settings.policy) == HEAT_POLICY_ADAPTIVE;
}

static inline struct heat_params heat_params(void)
{
	return (struct heat_params) {
		.warm_threshold = READ_ONCE(heat_settings.params.warm_threshold),
		.hot_threshold = READ_ONCE(heat_settings.params.hot_threshold),
		.max_heat = READ_ONCE(heat_settings.params.max_heat),
		.decay_interval_ms = READ_ONCE(heat_settings.params.decay_interval_ms),
		.decay_step = READ_ONCE(heat_settings.params.decay_step),
	};
}

#endif
