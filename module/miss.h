/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_MISS_H
#define MEMCG_HEAT_MISS_H

#include "table.h"

/*
 * @read is any number but 0 that tells a read from all others, the later ones into the same folio
 * included. @watched of its @pages were @owner's samples.
 */
void heat_miss_begin(u64 read, struct heat_owner owner, u32 watched, u32 pages);
void heat_miss_end(u64 read, bool waited);

struct heat_costs heat_miss_costs(void);

#endif
