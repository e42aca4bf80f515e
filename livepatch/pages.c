// SPDX-License-Identifier: GPL-2.0
/*
 * Follows pages out of memory and back in, by their position in a file or in swap.
 * Evictions come from tracepoints, which cost a page a fraction of what a wrapper would.
 */
#include <linux/hash.h>
#include <linux/pagemap.h>
#include <trace/events/filemap.h>
#include <trace/events/vmscan.h>

#include "module/heat.h"
#include "module/watch.h"
#include "compat.h"
#include "pages.h"

/* A folio from zram refaults before it knows its entry. A task that moves loses a sample. */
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

void heat_page_swapping_in(swp_entry_t entry)
{
	this_cpu_write(swapping_in, entry.val);
}

void heat_page_refaulted(struct folio *folio)
{
	unsigned long position;

	if (!folio_test_swapbacked(folio))
		position = file_position(folio);
	else if (folio_test_swapcache(folio))
		position = swap_position(folio);
	else
		position = this_cpu_read(swapping_in);
	heat_note_refault(folio, position, compat_random_fault());
}

static void stop_following_files(void)
{
	unregister_trace_mm_filemap_delete_from_page_cache(on_delete, NULL);
	tracepoint_synchronize_unregister();
}

int heat_pages_init(void)
{
	int err = register_trace_mm_filemap_delete_from_page_cache(on_delete, NULL);

	if (err)
		return err;

	err = register_trace_mm_vmscan_write_folio(on_write, NULL);
	if (err)
		stop_following_files();
	return err;
}

void heat_pages_exit(void)
{
	unregister_trace_mm_vmscan_write_folio(on_write, NULL);
	stop_following_files();
}
