// SPDX-License-Identifier: GPL-2.0
/*
 * Follows pages out of memory and back in, by their position in a file or in swap.
 * These events come page by page, so they have probes and no wrappers: a probe can be taken
 * away while the livepatch stays, and then costs nothing.
 */
#include <linux/ftrace.h>
#include <linux/hash.h>
#include <linux/pagemap.h>
#include <linux/workqueue.h>
#include <trace/events/filemap.h>
#include <trace/events/vmscan.h>

#include "module/heat.h"
#include "module/tunables.h"
#include "module/watch.h"
#include "compat.h"
#include "pages.h"
#include "patch.h"

#define REVIEW_INTERVAL	(3 * HZ)

/* Only the work item writes this, or init and exit while that cannot run. */
static bool attached;

static void review_work_fn(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(review_work, review_work_fn);

/*
 * Where zram bypasses the swap cache, its folio refaults before it knows its entry. A task
 * that moves loses a sample.
 */
static DEFINE_PER_CPU(unsigned long, swapping_in);

static unsigned long file_position(struct folio *folio)
{
	return (unsigned long)folio->mapping * GOLDEN_RATIO_64 + folio->index;
}

/* While a folio is in the swap cache, its private word is its swap entry. */
static unsigned long swap_position(struct folio *folio)
{
	return (unsigned long)folio->private;
}

static void on_delete(void *data, struct folio *folio)
{
	if (current->reclaim_state)
		heat_watch_evicted(file_position(folio));
}

static void on_write(void *data, struct folio *folio)
{
	if (folio_test_swapcache(folio))
		heat_watch_evicted(swap_position(folio));
}

static void on_refault(struct folio *folio)
{
	unsigned long position;

	if (!folio_test_swapbacked(folio))
		position = file_position(folio);
	else if (folio_test_swapcache(folio))
		position = swap_position(folio);
	else
		position = this_cpu_read(swapping_in);

	/* Where a removed cgroup's pages go to its parent, a folio does not pin its memcg. */
	rcu_read_lock();
	heat_note_refault(folio, position, compat_random_fault());
	rcu_read_unlock();
}

static bool pages_matter(void)
{
	return heat_mode() != HEAT_MODE_OFF && heat_patch_is_applied();
}

static void on_call(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
		    struct ftrace_regs *regs)
{
	if (ip - (unsigned long)workingset_refault > ENDBR_INSN_SIZE)
		this_cpu_write(swapping_in, compat_first_argument(regs));
	else if (pages_matter())
		on_refault((struct folio *)compat_first_argument(regs));
}

static struct ftrace_ops call_ops = { .func = on_call };

static int probes_attach(void)
{
	int err = register_trace_mm_filemap_delete_from_page_cache(on_delete, NULL);

	if (err)
		return err;

	err = register_trace_mm_vmscan_write_folio(on_write, NULL);
	if (err)
		goto err_delete;

	err = register_ftrace_function(&call_ops);
	if (err)
		goto err_write;

	WRITE_ONCE(attached, true);
	return 0;

err_write:
	unregister_trace_mm_vmscan_write_folio(on_write, NULL);
err_delete:
	unregister_trace_mm_filemap_delete_from_page_cache(on_delete, NULL);
	tracepoint_synchronize_unregister();
	return err;
}

/* Waits for grace periods, which can take seconds while reclaim is busy. */
static void probes_detach(void)
{
	if (!attached)
		return;

	WRITE_ONCE(attached, false);
	unregister_ftrace_function(&call_ops);
	unregister_trace_mm_vmscan_write_folio(on_write, NULL);
	unregister_trace_mm_filemap_delete_from_page_cache(on_delete, NULL);
	tracepoint_synchronize_unregister();
}

/* Polls, as the guard cannot sleep and a replaced patch is not told. A brief pause is ignored. */
static void review_work_fn(struct work_struct *work)
{
	static bool mattered = true;
	bool matter = pages_matter();

	if (!matter && !mattered)
		probes_detach();
	else if (matter && !attached && probes_attach())
		pr_warn_once("cannot follow refaults; reclaim is stock until a retry succeeds\n");
	mattered = matter;
	queue_delayed_work(compat_unbound_wq, &review_work, REVIEW_INTERVAL);
}

bool heat_pages_are_followed(void)
{
	return READ_ONCE(attached);
}

/* Must not be called once heat_pages_exit() has begun. */
void heat_pages_review_soon(void)
{
	mod_delayed_work(compat_unbound_wq, &review_work, 0);
}

/* May be called at any time. */
void heat_pages_await_review(void)
{
	flush_work(&review_work.work);
}

int heat_pages_init(void)
{
	int err = ftrace_set_filter_ip(&call_ops, (unsigned long)workingset_refault, 0, 0);

#ifdef HAVE_get_shadow_from_swap_cache
	err = err ?: ftrace_set_filter_ip(&call_ops, (unsigned long)get_shadow_from_swap_cache,
					  0, 0);
#endif
	if (!err && heat_mode() != HEAT_MODE_OFF)
		err = probes_attach();
	if (err) {
		pr_err("not loading: cannot follow refaults: %pe\n", ERR_PTR(err));
		ftrace_free_filter(&call_ops);
		return err;
	}

	queue_delayed_work(compat_unbound_wq, &review_work, REVIEW_INTERVAL);
	return 0;
}

void heat_pages_exit(void)
{
	cancel_delayed_work_sync(&review_work);
	probes_detach();
	ftrace_free_filter(&call_ops);
}
