/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include <math.h>

#include "pool.h"

/* Who takes pages */
enum reclaimer { BY_KSWAPD, BY_TASK, BY_WORKER, NR_RECLAIMERS };

/* A cgroup and its program */
struct mem_cgroup {
	double start_s, stop_s, period_s, work_s;
	/* Its heap is freed whenever it stops work. */
	bool exits;
	bool protected;
	int swappiness;
	/* The share of the walk's visits in which it gives nothing */
	double stubborn;
	struct pool pools[HEAT_NR_TYPES];

	/* @next is in the order of a walk of the tree. */
	struct mem_cgroup *parent, *next;
	/* The pages of it and of those below it */
	double usage[HEAT_NR_TYPES];
	/* The share of its full speed at which it runs */
	double pace;
	double swapped[NR_RECLAIMERS], harmed_at;
	struct heat_lruvec vec;
};

/* The first two have no pages of their own. An ID is an index plus 1. */
enum { ROOT, PARENT, FIRST_TENANT };

extern struct host {
	double pages, parent_limit;
	/* The share of the host's reclaim for which tasks wait, as kswapd is behind */
	double awaited;
	bool quick_swap, loaded;
	struct mem_cgroup *memcgs;
	int nr_memcgs;
	double turnovers;
} host;

#define for_each_tenant(t) \
	for (struct mem_cgroup *t = host.memcgs + FIRST_TENANT; t < host.memcgs + host.nr_memcgs; t++)
#define for_each_pool(p, t) for (struct pool *p = (t)->pools; p < (t)->pools + HEAT_NR_TYPES; p++)

static inline double usage_of(const struct mem_cgroup *memcg)
{
	return memcg->usage[HEAT_ANON] + memcg->usage[HEAT_FILE];
}

/* The linker's. Between them are the module's static arrays, and little else. */
extern char bss_start[] asm("edata"), bss_end[] asm("end");

/* random.c */
u64 random_u64(void);
double uniform(void);
double exponential(void);

/* memcgs.c. The second comes once each tenant has its parent. */
void memcgs_create(void);
void memcgs_link(void);

/* frames.c */
void frames_charge(const struct pool *pool, double change);

/* reclaim.c */
double reclaim_slack(void);
void reclaim_as_needed(void);

/* tenant.c. The first sets the pace for the second. */
double tenant_intake_per_s(struct mem_cgroup *tenant, double now_s);
void tenant_run(struct mem_cgroup *tenant, double seconds);

#endif
