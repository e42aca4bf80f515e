/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_SLAB_H
#define MEMCG_HEAT_SLAB_H

struct heat_node;
struct heat_tree;
struct mem_cgroup;
struct reclaim_request;

void heat_slab_defer(struct heat_tree *tree, unsigned long scanned);
void heat_slab_catch_up(const struct reclaim_request *request);
bool heat_slab_is_supply(struct mem_cgroup *memcg, unsigned long slab, unsigned long lru_pages,
			 unsigned long tree_pages);
unsigned long heat_slab_supply(const struct reclaim_request *request, struct mem_cgroup *memcg,
			       struct heat_node *node, unsigned long lru_pages);
void heat_slab_note_futile(struct heat_node *node, unsigned long pages);
bool heat_slab_is_evidence(const struct reclaim_request *request, struct mem_cgroup *memcg);

#endif
