/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_SLAB_H
#define MEMCG_HEAT_SLAB_H

struct heat_node;
struct reclaim_request;

void heat_slab_defer(struct heat_node *home, unsigned long scanned);
void heat_slab_catch_up(const struct reclaim_request *request);

#endif
