/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_PAGES_H
#define MEMCG_HEAT_PAGES_H

#include <linux/types.h>

struct heat_lruvec;
struct mem_cgroup;

/**
 * struct heat_evictions - what leaves memory during one visit
 * @memcg: the victim
 * @vec: its state, or NULL
 * @cache: the pages of its cache that have left
 * @to_watch: how many more pages may be watched
 * @cache_judged: the next member is set
 * @cache_typical: those of the cache may be among them
 * @cpu: where the visit began
 */
struct heat_evictions {
	struct mem_cgroup *memcg;
	struct heat_lruvec *vec;
	unsigned long cache;
	unsigned int to_watch;
	bool cache_judged;
	bool cache_typical;
	int cpu;
};

void heat_evictions_begin(struct heat_evictions *own, struct mem_cgroup *memcg,
			  struct heat_lruvec *vec, bool watch);
void heat_evictions_end(struct heat_evictions *own);

int heat_pages_init(bool (*is_applied)(void));
void heat_pages_exit(void);

void heat_pages_review_soon(void);
void heat_pages_await_review(void);

#endif
