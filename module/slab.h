/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_SLAB_H
#define MEMCG_HEAT_SLAB_H

struct heat_tree;
struct reclaim_request;

void heat_slab_catch_up(struct heat_tree *tree, const struct reclaim_request *request);

#endif
