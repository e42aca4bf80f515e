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
