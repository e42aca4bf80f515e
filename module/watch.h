/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_WATCH_H
#define MEMCG_HEAT_WATCH_H

#include <linux/hash.h>

#include "table.h"

/* Whether pages are reported as they leave and come back. Without that, heat is not used. */
extern bool heat_watching;

int heat_watch_init(unsigned long memory_pages);
void heat_watch_exit(void);

/*
 * A position names a page of a file or of swap, whether it is in memory or not. It is never
 * 0, and neighbours have consecutive ones.
 */
void heat_watch_evicted(struct heat_lruvec *vec, enum heat_type type, u64 position,
			bool used_twice);
bool heat_watch_back(u64 position, unsigned long pages, u64 read);

/* How many of a folio's pages to watch. @key is any number that tells it from the others. */
static inline unsigned int heat_watch_samples(const struct heat_pool *pool, u64 key, u64 pages)
{
	return ((pages << 32 >> READ_ONCE(pool->shift)) + hash_64(key, 32)) >> 32;
}

#endif
