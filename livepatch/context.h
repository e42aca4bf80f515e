/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_CONTEXT_H
#define MEMCG_HEAT_CONTEXT_H

#include "module/walk.h"
#include "reclaim.h"

/**
 * struct heat_context - what the wrappers share while a task reclaims from competing memcgs
 * @link: in the hash of open contexts
 * @task: its owner, the only one to touch the members below
 * @request: what the kernel asked for
 * @walk: the order of victims; walk.request is set while it is in use
 * @counted: a walk has begun, in the order of heat or not; other tasks may read this
 * @started: the kernel has begun to go through its memcg LRU
 * @flushed: the tree's statistics have been refreshed
 * @nested: depth of calls during which mem_cgroup_iter() is someone else's business
 * @slab: pages that shrinkers have freed, or that kswapd was told to expect of them
 */
struct heat_context {
	struct hlist_node link;
	struct task_struct *task;
	struct reclaim_request request;
	struct heat_walk walk;
	bool counted;
	bool started;
	bool flushed;
	int nested;
	unsigned long slab;
};

void heat_contexts_init(void);
void heat_context_add(struct heat_context *context);
void heat_context_remove(struct heat_context *context);
struct heat_context *heat_context_find(void);
bool heat_contexts_walking(void);

/* The walk's order to visit @memcg, if that is its present victim */
static inline const struct heat_turn *heat_context_turn(struct heat_context *context,
							struct mem_cgroup *memcg)
{
	return context && context->walk.turn.memcg == memcg ? &context->walk.turn : NULL;
}

#endif
