// SPDX-License-Identifier: GPL-2.0
/*
 * Follows pages out of memory and back in, by their position in a file or in swap.
 * These events come page by page, so they have hooks and no wrappers: a hook can be taken
 * away while the livepatch stays, and then costs nothing.
 */
#include <linux/exportfs.h>
#include <linux/ftrace.h>
#include <linux/hash.h>
#include <linux/magic.h>
#include <linux/pagemap.h>
#include <linux/workqueue.h>

#include "module/miss.h"
#include "module/settings.h"
#include "module/stats.h"
#include "module/table.h"
#include "module/watch.h"
#include "compat.h"
#include "pages.h"
#include "reclaim.h"

#define REVIEW_INTERVAL	(3 * HZ)
/* The most pages that are watched in one visit */
#define MAX_WATCHED	256
/* A btrfs file handle: the inode and the subvolume in two words each, and the generation */
#define HANDLE_WORDS	5

static bool (*patch_is_applied)(void);

static void review_work_fn(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(review_work, review_work_fn);

/* Only @evicting follows @evictions, so that cannot be followed once its frame is gone. */
static DEFINE_PER_CPU(struct task_struct *, evicting);
static DEFINE_PER_CPU(struct heat_evictions *, evictions);

/* They are followed until the task moves, or another one begins a visit on this CPU. */
void heat_evictions_begin(struct heat_evictions *own, struct heat_lruvec *vec, bool watch)
{
	*own = (struct heat_evictions) {
		.vec = vec,
		.to_watch = watch && vec && heat_is_adaptive() ? MAX_WATCHED : 0,
		.cpu = get_cpu(),
	};
	__this_cpu_write(evictions, own);
	WRITE_ONCE(*this_cpu_ptr(&evicting), current);
	put_cpu();
}

void heat_evictions_end(struct heat_evictions *own)
{
	cmpxchg(per_cpu_ptr(&evicting, own->cpu), current, NULL);
}

static __always_inline struct heat_evictions *own_evictions(void)
{
	struct heat_evictions *own;

	preempt_disable();
	own = this_cpu_read(evicting) == current ? this_cpu_read(evictions) : NULL;
	preempt_enable();
	return own;
}

/* A snapshot has its origin's superblock, inode number and generation. Only its handle differs. */
static noinline u64 subvolume_of(struct inode *inode)
{
	u32 handle[HANDLE_WORDS] = { };
	int words = ARRAY_SIZE(handle);

	inode->i_sb->s_export_op->encode_fh(inode, handle, &words, NULL);
	return hash_64((u64)handle[3] << 32 | handle[2], 32) * GOLDEN_RATIO_64;
}

/* By number and not by address, as the inode may be evicted along with its pages. */
static __always_inline u64 file_position(struct address_space *mapping, pgoff_t index)
{
	struct inode *inode = mapping->host;
	u64 file = (u64)inode->i_generation << 32 ^ inode->i_ino ^ (unsigned long)inode->i_sb;

	if (unlikely(inode->i_sb->s_magic == BTRFS_SUPER_MAGIC) && inode->i_sb->s_export_op &&
	    S_ISREG(inode->i_mode))
		file ^= subvolume_of(inode);
	return (file * GOLDEN_RATIO_64 | BIT_ULL(63)) + index;
}

/* While a folio is in the swap cache, its private word is its swap entry. */
static u64 swap_position(struct folio *folio)
{
	return (unsigned long)folio->private;
}

/* Out of line, or on_call() would save registers for it each time. */
static noinline void watch_pages(struct heat_evictions *own, struct folio *folio,
				 enum heat_type type, unsigned int pages)
{
	u64 position = type == HEAT_FILE ? file_position(folio->mapping, folio->index) :
					   swap_position(folio);

	for (; pages && own->to_watch; pages--, own->to_watch--)
		heat_watch_evicted(own->vec, type, position++,
				   folio_test_workingset(folio) && !folio_test_large(folio));
}

/* Runs for every folio that reclaim takes out of the page or swap cache, under its lock. */
static __always_inline void on_eviction(struct folio *folio)
{
	enum heat_type type = folio_test_swapcache(folio) ? HEAT_ANON : HEAT_FILE;
	struct heat_evictions *own = own_evictions();
	unsigned int pages = folio_nr_pages(folio);

	/* The last page with this entry may have been freed without coming back. */
	if (type == HEAT_ANON)
		heat_watch_back(swap_position(folio), pages, 0);
	if (!own)
		return;

	own->pages[type] += pages;
	if (!own->to_watch)
		return;

	pages = heat_watch_samples(&own->vec->rating.pools[type], (unsigned long)folio, pages);
	if (unlikely(pages))
		watch_pages(own, folio, type, pages);
}

/* A read that nobody waits for leaves its timer behind, and the folio may go on to another page. */
static u64 read_of(const struct folio *folio, pgoff_t index)
{
	return ((unsigned long)folio + (index + 1) * GOLDEN_RATIO_64) | 1;
}

/* A page that is about to be overwritten was not missed. */
static __always_inline void on_add(struct address_space *mapping, struct folio *folio,
				   pgoff_t index, gfp_t gfp)
{
	heat_watch_back(file_position(mapping, index), folio_nr_pages(folio),
			gfp & __GFP_WRITE ? 0 : read_of(folio, index));
}

/*
 * A task that reads from zram, or that polls, does not wait on the folio. With PG_waiters the end
 * of the read is seen all the same. The folio is locked, and its unlock clears the flag.
 */
static noinline void on_swap_read(struct folio *folio)
{
	if (heat_watch_back(swap_position(folio), folio_nr_pages(folio), read_of(folio, -1)))
		folio_set_waiters(folio);
}

/*
 * A folio that has been used since its read is being unlocked for some other reason. Nothing holds
 * it any more, so this reads no further than its first page, and follows no pointer.
 */
static noinline void on_wake(struct folio *folio, int bit)
{
	unsigned long flags = READ_ONCE(*compat_page_flags(&folio->page));
	bool used = (flags & BIT(PG_referenced)) || atomic_read(&folio->_mapcount) >= 0;

	if (bit != PG_locked)
		return;

	if (flags & BIT(PG_swapbacked))
		heat_miss_end(read_of(folio, -1), !(flags & BIT(PG_readahead)));
	else
		heat_miss_end(read_of(folio, READ_ONCE(folio->index)), !used);
}

static noinline void on_refault(struct folio *folio)
{
	unsigned long pages = folio_nr_pages(folio);
	struct heat_lruvec *vec;

	rcu_read_lock();
	vec = heat_folio_lruvec(folio);
	if (vec)
		atomic_long_add(pages, &vec->refaulted);
	rcu_read_unlock();
	heat_stat_add(HEAT_STAT_REFAULTED, pages);
}

static bool pages_matter(void)
{
	return heat_mode() != HEAT_MODE_OFF && patch_is_applied();
}

static void *const hooked[] = {
	workingset_eviction, filemap_add_folio, folio_wake_bit, compat_swap_read,
	workingset_refault,
};

static __always_inline bool is_in(unsigned long ip, const void *function)
{
	return ip - (unsigned long)function <= ARCH_FTRACE_OFFSET;
}

static void on_call(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
		    struct ftrace_regs *regs)
{
	void *first = (void *)arch_argument(regs, 0);

	if (is_in(ip, workingset_eviction))
		on_eviction(first);
	else if (is_in(ip, filemap_add_folio))
		on_add(first, (void *)arch_argument(regs, 1), arch_argument(regs, 2),
		       (__force gfp_t)arch_argument(regs, 3));
	else if (is_in(ip, folio_wake_bit))
		on_wake(first, arch_argument(regs, 1));
	else if (is_in(ip, compat_swap_read))
		on_swap_read((void *)arch_argument(regs, COMPAT_SWAP_READ_FOLIO));
	else if (pages_matter())
		on_refault(first);
}

static struct ftrace_ops call_ops = { .func = on_call };

static int hooks_attach(void)
{
	int err = register_ftrace_function(&call_ops);

	WRITE_ONCE(heat_watching, !err);
	return err;
}

/* Waits for grace periods, which can take seconds while reclaim is busy. */
static void hooks_detach(void)
{
	if (!heat_watching)
		return;

	WRITE_ONCE(heat_watching, false);
	unregister_ftrace_function(&call_ops);
}

/* Polls, as the guard cannot sleep and a replaced patch is not told. A brief pause is ignored. */
static void review_work_fn(struct work_struct *work)
{
	static bool mattered = true;
	bool matter = pages_matter();

	if (!matter && !mattered)
		hooks_detach();
	else if (matter && !heat_watching && hooks_attach())
		pr_warn_once("cannot follow refaults; reclaim is stock until a retry succeeds\n");
	mattered = matter;
	queue_delayed_work(compat_unbound_wq, &review_work, REVIEW_INTERVAL);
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

int heat_pages_init(bool (*is_applied)(void))
{
	int err = 0, i;

	for (i = 0; i < ARRAY_SIZE(hooked) && !err; i++)
		err = ftrace_set_filter_ip(&call_ops, (unsigned long)hooked[i], 0, 0);
	patch_is_applied = is_applied;
	if (!err && heat_mode() != HEAT_MODE_OFF)
		err = hooks_attach();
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
	hooks_detach();
	ftrace_free_filter(&call_ops);
}
