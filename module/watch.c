// SPDX-License-Identifier: GPL-2.0
/*
 * Remembers a sample of evicted pages, to tell their memcgs when they come back. Shadow entries
 * would not do: the kernel drops those of a memcg that has shrunk, and those of a file that is
 * closed, and under MGLRU they hold no clock that memcgs have in common.
 *
 * This is statistics. A race for a slot costs one sample.
 */
#include <linux/build_bug.h>
#include <linux/log2.h>
#include <linux/numa.h>
#include <linux/vmalloc.h>

#include "heat.h"
#include "miss.h"
#include "stats.h"
#include "watch.h"

#define PAGES_PER_SLOT	256
#define NEIGHBOURS	32
#define MIN_SLOTS	BIT(15)
#define MAX_SLOTS	BIT(20)
#define NID_BITS	(32 - HEAT_TICK_BITS)

union loss {
	struct {
		u32 id:23;
		u32 type:1;
		u32 generation:8;
		u32 nid:NID_BITS;
		u32 tick:HEAT_TICK_BITS;
	};
	u64 word;
};

static_assert(NODES_SHIFT <= NID_BITS);

/* A position of 0 marks a free slot. */
static struct slot {
	u64 position;
	u64 loss;
} *slots __read_mostly;

bool heat_watching __read_mostly;
static unsigned int nr_slots __read_mostly;

/* Neighbours share cache lines, which makes it cheap to check a file that is read in order. */
static struct slot *slot_of(u64 position)
{
	/* With a mere product, two files that meet in one slot would meet in all the next. */
	u64 mixed = position / NEIGHBOURS * GOLDEN_RATIO_64;
	/* Only the top bits of this hash are well spread. */
	u64 first = (u64)hash_64(mixed ^ mixed >> 32, 32) * nr_slots >> 32;

	return &slots[first ^ position % NEIGHBOURS];
}

/* Returns the pool that lost the page. It gets the hit, whichever memcg has read it back. */
static struct heat_owner slot_close(struct slot *slot, u64 position, bool wanted)
{
	union loss loss = { .word = READ_ONCE(slot->loss) };
	struct heat_owner owner = { loss.id, loss.nid, loss.generation, loss.type };

	if (cmpxchg(&slot->position, position, 0) != position ||
	    !heat_back(owner, loss.tick, wanted))
		owner.id = 0;
	return owner;
}

void heat_watch_evicted(struct heat_lruvec *vec, enum heat_type type, u64 position,
			bool used_twice)
{
	union loss loss = {
		.id = vec->id, .type = type, .generation = vec->generation, .nid = vec->nid
	};
	struct slot *slot = slot_of(position);
	u64 other = READ_ONCE(slot->position);

	/* The page that makes way counts for the time that it was watched, and no longer. */
	if (other)
		slot_close(slot, other, false);

	loss.tick = heat_watch(vec, type, used_twice);
	WRITE_ONCE(slot->loss, loss.word);
	/* Pairs with the acquire below. */
	smp_store_release(&slot->position, position);
}

/*
 * The pages are about to come back by @read. At 0 they are gone for good, or overwritten.
 * Returns whether the read is being timed.
 */
bool heat_watch_back(u64 position, unsigned long pages, u64 read)
{
	struct heat_owner owner, timed;
	unsigned long i, watched = 0;

	for (i = 0; i < pages; i++, position++) {
		/* Pairs with the release above. */
		if (likely(smp_load_acquire(&slot_of(position)->position) != position))
			continue;

		owner = slot_close(slot_of(position), position, read);
		if (owner.id) {
			timed = owner;
			watched++;
		}
	}
	if (likely(!watched || !read))
		return false;

	heat_miss_begin(read, timed, watched, pages);
	return true;
}

int heat_watch_init(unsigned long memory_pages)
{
	nr_slots = roundup_pow_of_two(clamp(memory_pages / PAGES_PER_SLOT, MIN_SLOTS, MAX_SLOTS));
	slots = vzalloc(nr_slots * sizeof(*slots));
	heat_stat_add(HEAT_STAT_TABLE_BYTES, nr_slots * sizeof(*slots));
	return slots ? 0 : -ENOMEM;
}

void heat_watch_exit(void)
{
	vfree(slots);
}
