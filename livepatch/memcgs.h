/* SPDX-License-Identifier: GPL-2.0 */
/* Finds memcgs, dead ones included. Each that is returned comes with a reference. */
#ifndef MEMCG_HEAT_MEMCGS_H
#define MEMCG_HEAT_MEMCGS_H

#include <linux/types.h>

struct mem_cgroup;

struct mem_cgroup *heat_memcg_get_below(struct mem_cgroup *root, int id);
struct mem_cgroup *heat_memcg_get_from(int *id);
struct mem_cgroup *heat_memcg_next(struct mem_cgroup *root, struct mem_cgroup *memcg);
void heat_memcg_put(struct mem_cgroup *memcg);

struct mem_cgroup *heat_memcg_parent(struct mem_cgroup *memcg);
int heat_memcg_depth(struct mem_cgroup *memcg);
bool heat_memcg_online(struct mem_cgroup *memcg);
bool heat_memcg_exists(int id, u64 serial_nr);
u64 heat_memcg_inode(int id);

/* The body must not leave the loop. */
#define heat_for_each_memcg(memcg, id)						\
	for ((id) = 0; ((memcg) = heat_memcg_get_from(&(id)));			\
	     heat_memcg_put(memcg), (id)++, cond_resched())

#endif
