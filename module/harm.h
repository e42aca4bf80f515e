/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_HARM_H
#define MEMCG_HEAT_HARM_H

#include "tree.h"

struct reclaim_request;

/* Part of a survey. The tree has lost @evicted pages since the last one. */
void heat_harm_review(struct heat_tree *tree, const struct reclaim_request *request,
		      unsigned long evicted);

static inline bool heat_has_stepped_back(const struct heat_tree *tree)
{
	return READ_ONCE(tree->review.victim);
}

#endif
