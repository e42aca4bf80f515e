/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_SAMPLER_H
#define MEMCG_HEAT_SAMPLER_H

void heat_sampler_init(unsigned long memory_pages);
/* No survey may be left. */
void heat_sampler_exit(void);

/* Some tree has lost or gained so many pages. */
void heat_sampler_follow(unsigned long pages);

#endif
