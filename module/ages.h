/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_AGES_H
#define MEMCG_HEAT_AGES_H

#include "table.h"

#define HEAT_NR_AGES	4096

/**
 * struct heat_age - one page of a random sample of all that can be reclaimed
 * @owner: its pool
 * @idle_s: for so long at least it had not been used, at the latest look
 * @watched_s: the time from its first look to that one. If @idle_s is as long, no use was seen.
 */
struct heat_age {
	struct heat_owner owner;
	u32 idle_s;
	u32 watched_s;
};

/* Looks at the pages whose turn has come, and adds the cost to @mappings. Not reentrant. */
void heat_ages_advance(unsigned int *mappings);
/* Returns whether place @i has a page. */
bool heat_ages_read(int i, struct heat_age *age);

#endif
