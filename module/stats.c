// SPDX-License-Identifier: GPL-2.0
/* The counters in /sys/kernel/memcg_heat/stats */
#include <linux/kobject.h>

#include "stats.h"

struct stat_attribute {
	struct kobj_attribute kobj;
	enum heat_stat stat;
};

DEFINE_PER_CPU(unsigned long, heat_stats[HEAT_NR_STATS]);

unsigned long heat_stat_read(enum heat_stat stat)
{
	unsigned long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(heat_stats[stat], cpu));
	return sum;
}

static ssize_t stat_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	enum heat_stat stat = container_of(attr, struct stat_attribute, kobj)->stat;

	/* A gauge that is summed while it changes can come out below 0. */
	return sysfs_emit(buf, "%ld\n", max_t(long, heat_stat_read(stat), 0));
}

#define STAT(name, stat) \
	(&(&(struct stat_attribute){ __ATTR(name, 0444, stat_show, NULL), stat })->kobj.attr)

static struct attribute *stats_attrs[] = {
	STAT(reclaimed_cold_pages, HEAT_STAT_RECLAIMED + HEAT_COLD),
	STAT(reclaimed_warm_pages, HEAT_STAT_RECLAIMED + HEAT_WARM),
	STAT(reclaimed_hot_pages, HEAT_STAT_RECLAIMED + HEAT_HOT),
	STAT(reclaimed_slab_pages, HEAT_STAT_RECLAIMED_SLAB),
	STAT(refaulted_pages, HEAT_STAT_REFAULTED),
	STAT(heat_walks, HEAT_STAT_HEAT_WALKS),
	STAT(stock_walks, HEAT_STAT_STOCK_WALKS),
	STAT(skipped_memcgs, HEAT_STAT_SKIPPED),
	STAT(surveys, HEAT_STAT_SURVEYS),
	STAT(fallbacks, HEAT_STAT_FALLBACKS),
	STAT(step_backs, HEAT_STAT_STEP_BACKS),
	STAT(table_bytes, HEAT_STAT_TABLE_BYTES),
	STAT(tracked_memcgs, HEAT_STAT_TRACKED),
	NULL
};

const struct attribute_group heat_stats_group = {
	.name = "stats",
	.attrs = stats_attrs,
};
