/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_HEAT_H
#define MEMCG_HEAT_HEAT_H

#include <linux/memcontrol.h>

#include "policy.h"

struct heat_node;

struct heat_snapshot {
	u32 heat;
	enum heat_level level;
	unsigned long reclaimed[HEAT_NR_LEVELS];
	unsigned long refaulted;
};

/* These take NULL for an untracked memcg, which is cold and unrestricted. */
enum heat_level heat_level(struct heat_node *node);
unsigned long heat_allowance(struct heat_node *node, unsigned long size);
bool heat_is_barren(struct heat_node *node, unsigned long size);

void heat_note_visit(struct heat_node *node, enum heat_level level, const struct heat_visit *visit);
void heat_note_yield(struct heat_node *node, unsigned long budget, unsigned long size,
		     unsigned long reclaimed);
void heat_note_slab(struct heat_node *node, unsigned long pages);
void heat_note_refault(struct folio *folio);

void heat_snapshot(struct heat_node *node, struct heat_snapshot *snapshot);
void heat_settle_all(bool restart_decay);

#endif
