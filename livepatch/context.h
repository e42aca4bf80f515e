/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_CONTEXT_H
#define MEMCG_HEAT_CONTEXT_H

#include <linux/list.h>

#include "reclaim.h"

/**
 * struct heat_context - what the wrappers share while a task reclaims from competing memcgs
 * @link: in the hash of open contexts
 * @task: its owner, the only one to touch the members below
 * @request: what the kernel asked for
 * @tree: the module's state for that, or NULL if there was no memory for it
 * @started: the walk by heat has had its turn; other tasks may read this
 * @done: it has left nothing for the kernel's own walk to do
 * @fell_short: or it has taken what was cheap, and the kernel's own has to find the rest
 * @steering: it is under way
 * @in_visit: one of its visits is
 * @flushed: the tree's statistics have been refreshed
 * @may_writepage: as the kernel has set it
 * @nr_to_reclaim: likewise
 * @nr_scanned: the kernel's count when the context was opened
 * @hidden: pages that the kernel's walk has scanned, and vmpressure() is not to see
 * @slab: pages that shrinkers have freed
 */
struct heat_context {
	struct hlist_node link;
	struct task_struct *task;
	struct reclaim_request request;
	struct heat_tree *tree;
	bool started;
	bool done;
	bool fell_short;
	bool steering;
	bool in_visit;
	bool flushed;
	bool may_writepage;
	unsigned long nr_to_reclaim;
	unsigned long nr_scanned;
	unsigned long hidden;
	unsigned long slab;
};

void heat_contexts_init(void);
void heat_context_add(struct heat_context *context);
void heat_context_remove(struct heat_context *context);
struct heat_context *heat_context_find(void);
bool heat_contexts_walking(void);

#endif
