// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the idle ages of the pools: a fixed number of page frames, each followed for as long as
 * its page stays. The sampler's cannot give them, as those end at a hit and so favour the idle.
 */
#include <linux/mutex.h>
#include <linux/ktime.h>

#include "livepatch/frames.h"
#include "ages.h"

/* Each page has one look in this time. */
#define ROUND_S		64

static struct place {
	struct heat_frame frame;
	u32 first_s;
	u32 used_s;
	u32 seen_s;
} places[HEAT_NR_AGES];

/* Guards @places. It is held for one look at a time. */
static DEFINE_MUTEX(ages_mutex);

static void place_look(struct place *place, u32 now_s, unsigned int *mappings)
{
	struct heat_frame *frame = &place->frame;
	enum heat_sight sight = HEAT_SIGHT_GONE;
	enum heat_past past;

	if (frame->owner.id)
		sight = heat_frame_look(frame, false, mappings);
	if (sight == HEAT_SIGHT_GONE) {
		if (!heat_frame_draw(frame, &past))
			return;
		heat_frame_look(frame, false, mappings);
		place->first_s = now_s;
	}
	if (sight != HEAT_SIGHT_UNUSED)
		place->used_s = now_s;
	place->seen_s = now_s;
}

void heat_ages_advance(unsigned int *mappings)
{
	static u32 advanced_s, next;
	u32 now_s = ktime_get_seconds();
	int looks = min_t(u32, now_s - advanced_s, 2) * HEAT_NR_AGES / ROUND_S;

	for (advanced_s = now_s; looks; looks--) {
		mutex_lock(&ages_mutex);
		place_look(&places[next++ % HEAT_NR_AGES], now_s, mappings);
		mutex_unlock(&ages_mutex);
	}
}

bool heat_ages_read(int i, struct heat_age *age)
{
	const struct place *place = &places[i];

	mutex_lock(&ages_mutex);
	age->owner = place->frame.owner;
	age->idle_s = place->seen_s - place->used_s;
	age->watched_s = place->seen_s - place->first_s;
	mutex_unlock(&ages_mutex);
	return age->owner.id;
}
