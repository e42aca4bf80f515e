/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_STATS_H
#define MEMCG_HEAT_STATS_H

#include <linux/percpu.h>
#include <linux/sysfs.h>

#include "policy.h"

enum heat_stat {
	/* Add an enum heat_level to this one. */
	HEAT_STAT_RECLAIMED,
	HEAT_STAT_RECLAIMED_SLAB = HEAT_STAT_RECLAIMED + HEAT_NR_LEVELS,
	HEAT_STAT_REFAULTED,
	HEAT_STAT_HEAT_WALKS,
	HEAT_STAT_STOCK_WALKS,
	HEAT_STAT_SKIPPED,
	HEAT_STAT_SURVEYS,
	HEAT_STAT_FALLBACKS,
	HEAT_STAT_STEP_BACKS,
	/* Gauges, whose parts on each CPU may wrap below 0 */
	HEAT_STAT_TABLE_BYTES,
	HEAT_STAT_TRACKED,
	HEAT_NR_STATS
};

DECLARE_PER_CPU(unsigned long, heat_stats[HEAT_NR_STATS]);
extern const struct attribute_group heat_stats_group;

unsigned long heat_stat_read(enum heat_stat stat);

static inline void heat_stat_add(enum heat_stat stat, unsigned long amount)
{
	this_cpu_add(heat_stats[stat], amount);
}

#endif
