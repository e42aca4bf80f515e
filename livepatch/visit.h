/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_VISIT_H
#define MEMCG_HEAT_VISIT_H

#include "module/heat.h"
#include "module/watch.h"
#include "context.h"

/* One scan of a memcg's lists, from just before to just after the original */
struct lru_visit {
	struct heat_context *context;
	struct lruvec *lruvec;
	struct scan_control *sc;
	struct heat_node *node;
	const struct heat_turn *turn;
	struct heat_watch watch;
	struct heat_look look;
	bool own_limit;

	/* As they were before */
	unsigned long scanned;
	unsigned long freed;
	s8 priority;
	u8 may_deactivate;
	bool cache_trim_mode;
	bool file_is_tiny;
};

void heat_visit_begin(struct lru_visit *visit, struct heat_context *context, struct lruvec *lruvec,
		      struct scan_control *sc);
void heat_visit_end(struct lru_visit *visit);

#endif
