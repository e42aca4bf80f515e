/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_VISIT_H
#define MEMCG_HEAT_VISIT_H

#include "module/heat.h"
#include "context.h"
#include "pages.h"

/* One scan of a memcg's lists, from just before to just after the original */
struct lru_visit {
	struct heat_context *context;
	struct lruvec *lruvec;
	struct scan_control *sc;
	enum heat_cause cause;
	struct heat_evictions evictions;

	/* As they were before */
	u32 heat[HEAT_NR_TYPES];
	unsigned long scanned;
	unsigned long freed;
};

void heat_visit_begin(struct lru_visit *visit, struct heat_context *context, struct lruvec *lruvec,
		      struct scan_control *sc);
void heat_visit_end(struct lru_visit *visit);
u32 heat_in_walk(const struct heat_context *context, const struct heat_lruvec *vec,
		 enum heat_type type);
void heat_count_reclaimed(struct heat_context *context, struct heat_lruvec *vec, u32 heat,
			  unsigned long pages);

#endif
