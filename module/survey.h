/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_SURVEY_H
#define MEMCG_HEAT_SURVEY_H

#include "tree.h"

struct reclaim_request;

void heat_survey_if_due(struct heat_tree *tree, const struct reclaim_request *request, bool stale);
void heat_survey_host(int nid, bool sweep);
const struct heat_tree *heat_survey_tree_of(struct mem_cgroup *memcg, int nid);

#endif
