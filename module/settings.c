// SPDX-License-Identifier: GPL-2.0
#include <linux/cache.h>

#include "settings.h"

struct heat_settings heat_settings __read_mostly = {
	.params.warm_threshold = 4,
	.params.hot_threshold = 8,
	.params.max_heat = 12,
	.params.decay_interval_ms = 1000,
	.params.decay_step = 1,
};

const char *const heat_policy_names[] = {
	"adaptive", "rfc",
#ifdef HEAT_TESTING
	"alike", "hoard", "wild", "slow", "backwards",
#endif
	NULL
};

const struct heat_policy *const heat_policies[] = {
	&heat_policy_adaptive, &heat_policy_rfc,
#ifdef HEAT_TESTING
	&heat_policy_alike, &heat_policy_hoard, &heat_policy_wild, &heat_policy_slow,
	&heat_policy_backwards,
#endif
};
