/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_WATCH_H
#define MEMCG_HEAT_WATCH_H

#include <linux/types.h>

/**
 * struct heat_watch - a task's wish to have its next evictions remembered; all zeroes for none
 * @wanted: how many
 * @seen: how many there have been
 * @cpu: where it asked
 */
struct heat_watch {
	unsigned int wanted;
	unsigned int seen;
	int cpu;
};

void heat_watch_begin(struct heat_watch *watch, unsigned int evictions);
unsigned int heat_watch_end(struct heat_watch *watch);

/* A position names a page of a file or of swap, whether it is in memory or not. */
void heat_watch_evicted(unsigned long position);
bool heat_watch_is_prompt(unsigned long position);

#endif
