/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_TOUR_H
#define MEMCG_HEAT_TOUR_H

#include <linux/types.h>

struct reclaim_request;

bool heat_tour_begun(struct reclaim_request *request);
bool heat_tour_may_end(const struct reclaim_request *request, bool steered);

#endif
