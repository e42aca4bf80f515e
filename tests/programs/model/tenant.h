/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_TENANT_H
#define MODEL_TENANT_H

#include "module/table.h"

#define TIERS 4

/* A page that the module watches. In a stream, it is read again at @due. */
struct lost_page {
	u64 position;
	int tier;
	double due;
};

/*
 * A cgroup and its program. Its pages are counted and not listed, except for those that the
 * module watches. They fall into tiers of popularity, and the least popular go first.
 */
struct mem_cgroup {
	bool in_order;
	double pages, touches_per_s, skew;
	double start_s, stop_s, period_s, work_s;
	bool protected;
	/* The share of the walk's visits in which it gives nothing */
	double stubborn;

	double resident[TIERS];
	double progress, touches, misses, harmed_at;
	struct lost_page *lost;
	size_t nr_lost;
	struct heat_lruvec vec;
};

void tenant_start(struct mem_cgroup *tenant);
double tenant_size(const struct mem_cgroup *tenant);
double tenant_intake_per_s(const struct mem_cgroup *tenant, double now_s, double disk_s);
void tenant_run(struct mem_cgroup *tenant, double now_s, double seconds, double disk_s);
void tenant_evict(struct mem_cgroup *tenant, double pages, bool watch);

#endif
