// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out how soon resident pages are used, so that a pool has a rate before it loses any.
 *
 * Page frames are drawn at random, which samples each pool by its size with no list and no lock.
 * A sample's marks of use are cleared, and it is looked at again at doubling ages until it has
 * been used. The sampler works in beats: one a second, and more where memory turns over quickly.
 * So its cost depends neither on the size of the host nor on the number of memcgs.
 */
#include <linux/hash.h>
#include <linux/jiffies.h>
#include <linux/ktime.h>
#include <linux/workqueue.h>

#include "livepatch/frames.h"
#include "livepatch/reclaim.h"
#include "ages.h"
#include "heat.h"
#include "sampler.h"
#include "watch.h"

#define NR_SAMPLES		1024
#define BEATS_PER_TURNOVER	64
/* When memory stops changing, each pause is longer by one part in so many, up to a second. */
#define SLOWING			4
/* So many places in each beat are cleared for new samples, or silent ones would fill them all. */
#define RENEWALS		(NR_SAMPLES / BEATS_PER_TURNOVER)
/* The rest is in beats. */
/* Only a look shows that a page has gone, and that its place is free for one that is new. */
#define MAX_GAP			16
/* The mean pause after a sample. Without it the busiest pages would have all the looks. */
#define REST			16
/* The pause after drawing a free frame, which is cheap, and may soon be somebody's */
#define RETRY			4
/* A shared page has to be looked up in each further process. So many of those take a second. */
#define MAPPINGS_PER_S		1024

static struct sample {
	struct heat_frame frame;
	u64 seen_us;
	u32 born;
	/* It has had its first use. Readahead has not, and that one says nothing of another. */
	bool primed;
} samples[NR_SAMPLES];

/* Apart from the samples, so that a beat with little to do touches little */
static u32 due[NR_SAMPLES];
static u32 beat;
static unsigned long beat_pages;
static atomic_long_t unfollowed;
/* The time by which the mappings that have been searched are paid for */
static unsigned long not_before;

static void beat_work_fn(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(beat_work, beat_work_fn);

/* Random, or samples that began together would stay in step with a periodic service. */
static u32 rest(struct sample *sample)
{
	sample->frame.owner.id = 0;
	return REST / 2 + hash_64(sample->frame.pfn + beat, 32) % REST;
}

/* These two return the beats until the next look. */
static u32 sample_begin(struct sample *sample, u64 now_us, unsigned int *mappings)
{
	struct heat_frame *frame = &sample->frame;
	enum heat_sight sight;
	enum heat_past past;

	if (!heat_frame_draw(frame, &past))
		return RETRY;
	if (!heat_drawn(frame->owner, past))
		return rest(sample);

	sight = heat_frame_look(frame, false, mappings);
	if (sight == HEAT_SIGHT_GONE)
		return rest(sample);

	sample->primed = past == HEAT_PAST_TWICE || sight == HEAT_SIGHT_USED;
	sample->seen_us = now_us;
	sample->born = beat;
	return 1;
}

static u32 sample_look(struct sample *sample, u64 now_us, unsigned int *mappings)
{
	enum heat_sight sight = heat_frame_look(&sample->frame, sample->primed, mappings);
	bool hit = sight == HEAT_SIGHT_USED && sample->primed;
	u32 age = beat - sample->born;

	/* Whatever has taken the place of its page is new, and nothing is known of it yet. */
	if (sight == HEAT_SIGHT_GONE)
		return sample_begin(sample, now_us, mappings);
	if (!heat_seen(sample->frame.owner, heat_sub(now_us, sample->seen_us), hit) || hit)
		return rest(sample);

	sample->primed |= sight == HEAT_SIGHT_USED;
	sample->seen_us = now_us;
	return min_t(u32, age, MAX_GAP);
}

static void samples_beat(unsigned int *mappings)
{
	u64 now_us = ktime_get_mono_fast_ns() / NSEC_PER_USEC;
	int first = beat * RENEWALS % NR_SAMPLES, i;

	for (i = first; i < first + RENEWALS; i++) {
		if (samples[i].frame.owner.id)
			sample_look(&samples[i], now_us, mappings);
		samples[i].frame.owner.id = 0;
		due[i] = beat;
	}
	for (i = 0; i < NR_SAMPLES; i++) {
		if (due[i] != beat)
			continue;
		if (samples[i].frame.owner.id)
			due[i] += sample_look(&samples[i], now_us, mappings);
		else
			due[i] += sample_begin(&samples[i], now_us, mappings);
	}
	beat++;
}

/* What has just come in needs samples most, so the beats keep up the pace of that for a while. */
static unsigned long next_pause(void)
{
	static unsigned long beaten_at;
	unsigned long owed = atomic_long_xchg(&unfollowed, 0) / beat_pages;
	unsigned long pause = min_t(unsigned long, jiffies - beaten_at, HZ) / (owed ?: 1);

	beaten_at = jiffies;
	return min_t(unsigned long, pause + pause / SLOWING + 1, HZ);
}

static unsigned long least_pause(void)
{
	return max_t(long, READ_ONCE(not_before) - jiffies, 0);
}

static void beat_work_fn(struct work_struct *work)
{
	unsigned int mappings = 0;

	if (heat_mode() != HEAT_MODE_OFF && READ_ONCE(heat_watching)) {
		if (heat_is_adaptive())
			samples_beat(&mappings);
		heat_ages_advance(&mappings);
	}
	WRITE_ONCE(not_before, jiffies + mappings * HZ / MAPPINGS_PER_S);
	queue_delayed_work(reclaim_workqueue(), &beat_work, max(next_pause(), least_pause()));
}

void heat_sampler_follow(unsigned long pages)
{
	if (pages && atomic_long_add_return(pages, &unfollowed) >= beat_pages)
		mod_delayed_work(reclaim_workqueue(), &beat_work, least_pause());
}

void heat_sampler_init(unsigned long memory_pages)
{
	beat_pages = memory_pages / BEATS_PER_TURNOVER + 1;
	not_before = jiffies;
	queue_delayed_work(reclaim_workqueue(), &beat_work, 0);
}

void heat_sampler_exit(void)
{
	cancel_delayed_work_sync(&beat_work);
}
