/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_MEMCG_LRU_H
#define MEMCG_HEAT_MEMCG_LRU_H

struct mem_cgroup;

void heat_memcg_lru_enter(struct mem_cgroup *memcg);

#endif
