/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_FRAMES_H
#define MEMCG_HEAT_FRAMES_H

#include "module/table.h"

/**
 * struct heat_frame - a resident page that is being followed, without a reference
 * @pfn: where it is
 * @mapping: with @index, tells it from a later page in that frame; never followed
 * @index: that of its folio
 * @owner: its pool
 * @list: where on the LRU it was at the last look
 * @young: it had PG_young then
 */
struct heat_frame {
	unsigned long pfn;
	const void *mapping;
	unsigned long index;
	struct heat_owner owner;
	s8 list;
	bool young;
};

enum heat_sight { HEAT_SIGHT_GONE, HEAT_SIGHT_UNUSED, HEAT_SIGHT_USED };

/*
 * Takes any page frame. Unless it has an evictable page of a tracked memcg, this returns false
 * and leaves no owner.
 */
bool heat_frame_draw(struct heat_frame *frame, enum heat_past *past);

/*
 * Tells whether the page was used since the last look, and adds the processes that it has searched,
 * but for the first, to @mappings. With @last, a use ends the sample, and gets its marks back.
 * Both may sleep.
 */
enum heat_sight heat_frame_look(struct heat_frame *frame, bool last, unsigned int *mappings);

#endif
