// SPDX-License-Identifier: GPL-2.0
/*
 * Times the misses of watched pages, from when a read begins until it wakes the task that waits
 * for it. A read that nobody waits for has no end here, and costs nothing.
 *
 * A timer only names its read and its pool, and nothing runs on behalf of the task. So a read
 * that hangs holds up nobody else. This is statistics: a race for a timer spoils one sample.
 */
#include <linux/hash.h>
#include <linux/ktime.h>

#include "livepatch/reclaim.h"
#include "heat.h"
#include "miss.h"

/* Several times as many as there are watched pages in a large readahead */
#define TIMER_BITS	10
/* The host's usual wait is the mean of about so many, */
#define USUAL_MISSES	16
/* of which none counts for more than so many times that mean. A disk may hang for a while. */
#define MAX_OUTLIER	4
/* Stands in for the first wait, which may never come. It is that of an SSD in a network. */
#define FIRST_READ_US	200

static struct timer {
	u64 read;
	u64 began_ns;
	u64 owner;
	u32 watched;
	u32 pages;
} timers[BIT(TIMER_BITS)];

union packed_owner {
	struct heat_owner owner;
	u64 word;
};

/* For each type, times USUAL_MISSES; 0 until there has been one */
static u64 usual_us[HEAT_NR_TYPES];

static struct timer *timer_of(u64 read)
{
	return &timers[hash_64(read, TIMER_BITS)];
}

void heat_miss_begin(u64 read, struct heat_owner owner, u32 watched, u32 pages)
{
	union packed_owner packed = { .owner = owner };
	struct timer *timer = timer_of(read);

	WRITE_ONCE(timer->began_ns, ktime_get_mono_fast_ns());
	WRITE_ONCE(timer->owner, packed.word);
	WRITE_ONCE(timer->watched, watched);
	WRITE_ONCE(timer->pages, pages);
	/* Pairs with the acquire below. */
	smp_store_release(&timer->read, read);
}

/* Without @waited, the timer is left over from a read that nobody waited for. */
void heat_miss_end(u64 read, bool waited)
{
	struct timer *timer = timer_of(read);
	union packed_owner packed;
	u64 us, usual;

	/* Pairs with the release above. */
	if (likely(smp_load_acquire(&timer->read) != read))
		return;

	WRITE_ONCE(timer->read, 0);
	if (!waited)
		return;

	packed.word = READ_ONCE(timer->owner);
	us = heat_sub(ktime_get_mono_fast_ns(), READ_ONCE(timer->began_ns)) / NSEC_PER_USEC;
	usual = READ_ONCE(usual_us[packed.owner.type]) ?: (us + 1) * USUAL_MISSES;
	us = clamp_t(u64, min(us, usual / USUAL_MISSES * HEAT_COST_RANGE), 1, U32_MAX);
	heat_waited(packed.owner, us * READ_ONCE(timer->watched) / READ_ONCE(timer->pages));

	usual += min(us, usual / USUAL_MISSES * MAX_OUTLIER) - usual / USUAL_MISSES;
	WRITE_ONCE(usual_us[packed.owner.type], usual);
}

struct heat_costs heat_miss_costs(void)
{
	struct heat_costs costs = { .quick_swap = reclaim_swap_is_quick() };
	u32 file = READ_ONCE(usual_us[HEAT_FILE]) / USUAL_MISSES ?: FIRST_READ_US;
	u32 anon = READ_ONCE(usual_us[HEAT_ANON]) / USUAL_MISSES;

	costs.read_us[HEAT_FILE] = file;
	/* Until it is timed, swap is as quick as can be, or a disk like the other. */
	costs.read_us[HEAT_ANON] = anon ?: costs.quick_swap ? 1 : file;
	return costs;
}
