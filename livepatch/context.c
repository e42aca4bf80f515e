// SPDX-License-Identifier: GPL-2.0
/*
 * Finds a task's context again from an inner wrapper. Contexts live on the stack and die
 * before a grace period could end, so the buckets have locks instead of RCU.
 */
#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "context.h"

#define BUCKET_BITS 9

static struct bucket {
	/* Guards @contexts. Taken in task context only. */
	spinlock_t lock;
	struct hlist_head contexts;
} ____cacheline_aligned_in_smp buckets[1 << BUCKET_BITS];

static struct bucket *current_bucket(void)
{
	return &buckets[hash_ptr(current, BUCKET_BITS)];
}

void heat_contexts_init(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(buckets); i++)
		spin_lock_init(&buckets[i].lock);
}

void heat_context_add(struct heat_context *context)
{
	struct bucket *bucket = current_bucket();

	context->task = current;
	spin_lock(&bucket->lock);
	hlist_add_head(&context->link, &bucket->contexts);
	spin_unlock(&bucket->lock);
}

void heat_context_remove(struct heat_context *context)
{
	struct bucket *bucket = current_bucket();

	spin_lock(&bucket->lock);
	hlist_del(&context->link);
	spin_unlock(&bucket->lock);
}

/* Returns the innermost context of the current task, or NULL. */
struct heat_context *heat_context_find(void)
{
	struct bucket *bucket = current_bucket();
	struct heat_context *context;

	/* An interrupt shares current with the task that it interrupted. */
	if (!in_task() || !current->reclaim_state || hlist_empty(&bucket->contexts))
		return NULL;

	spin_lock(&bucket->lock);
	hlist_for_each_entry(context, &bucket->contexts, link)
		if (context->task == current)
			break;
	spin_unlock(&bucket->lock);
	return context;
}

/* Whether any task is in the middle of a walk */
bool heat_contexts_walking(void)
{
	struct heat_context *context;
	struct bucket *bucket;
	bool walking = false;

	for (bucket = buckets; bucket < buckets + ARRAY_SIZE(buckets) && !walking; bucket++) {
		if (hlist_empty(&bucket->contexts))
			continue;

		spin_lock(&bucket->lock);
		hlist_for_each_entry(context, &bucket->contexts, link)
			walking |= READ_ONCE(context->started);
		spin_unlock(&bucket->lock);
	}
	return walking;
}
