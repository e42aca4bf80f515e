/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_PAGES_H
#define MEMCG_HEAT_PAGES_H

#include <linux/memcontrol.h>

#include "module/table.h"

/**
 * struct heat_evictions - what leaves memory during one visit
 * @vec: the victim's state, or NULL
 * @pages: of each type
 * @to_watch: how many more of them may be watched
 * @cpu: where the visit began
 */
struct heat_evictions {
	struct heat_lruvec *vec;
	unsigned long pages[HEAT_NR_TYPES];
	unsigned int to_watch;
	int cpu;
};

/* Under RCU: where a removed cgroup's pages go to its parent, a folio does not pin its memcg. */
static inline struct heat_lruvec *heat_folio_lruvec(struct folio *folio)
{
	struct mem_cgroup *memcg = folio_memcg(folio);

	return memcg ? heat_table_find(memcg, folio_nid(folio)) : NULL;
}

void heat_evictions_begin(struct heat_evictions *own, struct heat_lruvec *vec, bool watch);
void heat_evictions_end(struct heat_evictions *own);

int heat_pages_init(bool (*is_applied)(void));
void heat_pages_exit(void);

void heat_pages_review_soon(void);
void heat_pages_await_review(void);

#endif
