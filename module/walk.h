/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_WALK_H
#define MEMCG_HEAT_WALK_H

#include "tree.h"

struct reclaim_request;

bool heat_walk(struct heat_tree *tree, struct reclaim_request *request);

#endif
