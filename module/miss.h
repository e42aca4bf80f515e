/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_MISS_H
#define MEMCG_HEAT_MISS_H

#include "table.h"

/* @watched of the folio's @pages were @owner's samples. Neither function follows @folio. */
void heat_miss_begin(const void *folio, struct heat_owner owner, u32 watched, u32 pages);
void heat_miss_end(const void *folio, bool waited);

struct heat_costs heat_miss_costs(void);

#endif
