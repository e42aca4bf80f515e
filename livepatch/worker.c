// SPDX-License-Identifier: GPL-2.0
/*
 * Does for a parent at its limit what kswapd does for the host. When a task that waits for memory
 * has passed slow work over, the worker walks the tree, and makes room for the next tasks.
 *
 * While the tree is stalling, it swaps at half the pace at which those tasks scan. systemd-oomd
 * kills the cgroup with the most scans, and that must remain the one that thrashes, not the idle
 * one that makes room for it.
 */
#include <linux/sched/mm.h>

#include "module/tree.h"
#include "compat.h"
#include "steer.h"
#include "worker.h"

/* It makes room for one part in so many of the tree, */
#define ROOM_SHARE	64
/* up to so many pages. Nor does it save up more credit, so that it follows the tasks closely. */
#define MAX_CREDIT	(32 * RECLAIM_BATCH)

static struct workqueue_struct *workers;

static void worker_fn(struct work_struct *work)
{
	struct heat_worker *worker = container_of(work, struct heat_worker, work);
	struct mem_cgroup *root = worker->root;
	long goal = reclaim_is_stalling(root) ? atomic_long_read(&worker->credit) :
						page_counter_read(&root->memory) / ROOM_SHARE;
	struct scan_control sc = {
		.nr_to_reclaim = clamp_t(long, goal, RECLAIM_BATCH, MAX_CREDIT),
		.target_mem_cgroup = root,
		.gfp_mask = GFP_HIGHUSER_MOVABLE,
		.reclaim_idx = MAX_NR_ZONES - 1,
		.priority = DEF_PRIORITY,
		.may_writepage = 1,
		.may_unmap = 1,
		.may_swap = worker->may_swap,
	};
	unsigned int flags = memalloc_noreclaim_save();
	struct heat_context context;

	current->reclaim_state = &sc.reclaim_state;
	if (heat_steer_open(&context, NODE_DATA(worker->nid), &sc, false)) {
		context.request.worker = true;
		heat_steer(&context);
		if (context.request.paced)
			atomic_long_sub(clamp(context.request.swap_scans, sc.nr_to_reclaim,
					      2 * MAX_CREDIT), &worker->credit);
		heat_steer_close(&context);
	}
	current->reclaim_state = NULL;
	memalloc_noreclaim_restore(flags);

	/* Pairs with the lock below. The tree may go with the reference. */
	clear_bit_unlock(0, &worker->busy);
	css_put(&root->css);
}

/* Returns whether the worker has enough for a batch. */
static bool add_credit(struct heat_worker *worker, const struct heat_context *context)
{
	unsigned long scanned = context->request.sc->nr_scanned + context->hidden -
				context->nr_scanned;
	long credit = atomic_long_read(&worker->credit);

	if (credit < (long)MAX_CREDIT)
		credit = atomic_long_add_return(min(scanned / 2, MAX_CREDIT), &worker->credit);
	return credit >= (long)RECLAIM_BATCH;
}

void heat_worker_follow(const struct heat_context *context)
{
	const struct reclaim_request *request = &context->request;
	struct heat_worker *worker;

	if (!request->at_limit || !request->passed_over)
		return;

	worker = &context->tree->worker;
	if ((request->paced && !add_credit(worker, context)) ||
	    test_and_set_bit_lock(0, &worker->busy))
		return;

	if (!worker->root) {
		worker->root = request->root;
		worker->nid = request->nid;
		INIT_WORK(&worker->work, worker_fn);
	}
	worker->may_swap = request->may_swap;
	css_get(&request->root->css);
	queue_work(workers, &worker->work);
}

int heat_worker_init(void)
{
	workers = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_FREEZABLE, 0);
	return workers ? 0 : -ENOMEM;
}

void heat_worker_exit(void)
{
	destroy_workqueue(workers);
}
