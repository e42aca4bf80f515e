/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_SLAB_H
#define MEMCG_HEAT_SLAB_H

struct heat_node;
struct mem_cgroup;
struct reclaim_request;

void heat_slab_defer(struct heat_node *home, unsigned long scanned);
void heat_slab_catch_up(const struct reclaim_request *request);
unsigned long heat_slab_supply(const struct reclaim_request *request, struct mem_cgroup *memcg,
			       struct heat_node *node, unsigned long lru_pages);
void heat_slab_note_futile(struct heat_node *node, unsigned long pages);
bool heat_slab_is_evidence(const struct reclaim_request *request, struct mem_cgroup *memcg);

#endif
