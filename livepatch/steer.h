/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_STEER_H
#define MEMCG_HEAT_STEER_H

#include "context.h"

struct pglist_data;

/* From here down reclaim is in trouble, or is node reclaim, and is left to the kernel. */
#define STOCK_PRIORITY	4

bool heat_steer_ignores(const struct scan_control *sc);
bool heat_steer_is_contested(const struct scan_control *sc);

bool heat_steer_open(struct heat_context *context, struct pglist_data *pgdat,
		     struct scan_control *sc, bool memcg_lru);
void heat_steer(struct heat_context *context);
void heat_steer_close(struct heat_context *context);

#endif
