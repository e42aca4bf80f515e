// SPDX-License-Identifier: GPL-2.0
/*
 * Remembers when a sample of pages was taken, to tell which come back promptly. A shadow
 * entry cannot tell: under MGLRU it holds no clock that memcgs have in common.
 *
 * This is statistics. A slot that is overwritten or raced for costs one sample, and no
 * memcg is likelier to lose one than another.
 */
#include <linux/hash.h>
#include <linux/jiffies.h>
#include <linux/percpu.h>
#include <linux/sched.h>

#include "watch.h"

#define PROMPT_JIFFIES	HZ
#define SLOT_BITS	14
#define TAG_BITS	16
/* A slot has a tag in its upper half, and in its lower the time in these units. */
#define UNIT_JIFFIES	(PROMPT_JIFFIES / 25)

static u32 slots[1 << SLOT_BITS];

/* Only @watcher follows @cpu_watch, so it cannot be followed once its frame is gone. */
static DEFINE_PER_CPU(struct task_struct *, watcher);
static DEFINE_PER_CPU(struct heat_watch *, cpu_watch);

static u16 now(void)
{
	return jiffies / UNIT_JIFFIES;
}

static u32 *slot_of(unsigned long position, u32 *tag)
{
	/* Positions are multiplicative hashes in part, which one more round would not mix. */
	u32 hash = hash_64(position ^ position >> 29, SLOT_BITS + TAG_BITS);

	*tag = hash << (32 - TAG_BITS);
	return &slots[hash >> TAG_BITS];
}

/* The watch ends early if the task moves, or if another begins one on this CPU. */
void heat_watch_begin(struct heat_watch *watch, unsigned int evictions)
{
	*watch = (struct heat_watch) { .wanted = evictions, .cpu = get_cpu() };
	__this_cpu_write(cpu_watch, watch);
	WRITE_ONCE(*this_cpu_ptr(&watcher), current);
	put_cpu();
}

unsigned int heat_watch_end(struct heat_watch *watch)
{
	if (watch->wanted)
		cmpxchg(per_cpu_ptr(&watcher, watch->cpu), current, NULL);
	return watch->seen;
}

/* Runs for every page that leaves the page cache, under its locks. */
void heat_watch_evicted(unsigned long position)
{
	struct heat_watch *watch;
	u32 *slot, tag;

	preempt_disable();
	watch = this_cpu_read(watcher) == current ? __this_cpu_read(cpu_watch) : NULL;
	preempt_enable();
	if (!watch || watch->seen == watch->wanted)
		return;

	watch->seen++;
	slot = slot_of(position, &tag);
	WRITE_ONCE(*slot, tag | now());
}

/* Whether a page that is coming back was seen leaving within the last second */
bool heat_watch_is_prompt(unsigned long position)
{
	u32 tag, *slot = slot_of(position, &tag), value = READ_ONCE(*slot);

	if ((value ^ tag) >> (32 - TAG_BITS))
		return false;

	WRITE_ONCE(*slot, ~value);
	return (u16)(now() - value) < PROMPT_JIFFIES / UNIT_JIFFIES;
}
