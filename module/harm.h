/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_HARM_H
#define MEMCG_HEAT_HARM_H

#include "tree.h"

struct reclaim_request;

extern const char *const heat_harm_names[HEAT_NR_HARMS];

/* Part of a survey. Returns the ID of a memcg that should be probed, or 0. */
int heat_harm_review(struct heat_tree *tree, const struct reclaim_request *request);

static inline bool heat_has_stepped_back(const struct heat_tree *tree)
{
	return READ_ONCE(tree->review.victim);
}

#endif
