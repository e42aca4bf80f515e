/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_HEAT_H
#define MEMCG_HEAT_HEAT_H

#include <linux/memcontrol.h>

#include "override.h"
#include "policy.h"

struct heat_node;

enum heat_settle { HEAT_SETTLE_AGE, HEAT_SETTLE_RESTART_DECAY, HEAT_SETTLE_FORGET };

/* A memcg's place in the order of victims: its override, or else its level */
enum heat_class {
	HEAT_CLASS_FIRST,
	HEAT_CLASS_COLD,
	HEAT_CLASS_WARM,
	HEAT_CLASS_HOT,
	HEAT_CLASS_LAST,
	HEAT_NR_CLASSES
};

/* A rating as it stands, and how many of the pages that the next scan frees to watch */
struct heat_look {
	u32 heat;
	enum heat_level level;
	unsigned int to_watch;
};

struct heat_snapshot {
	u32 heat;
	enum heat_level level;
	enum heat_override override;
	const char *reason;
	unsigned long reclaimed[HEAT_NR_LEVELS];
	unsigned long refaulted;
};

/* These take NULL for an untracked memcg, which is cold and unrestricted. */
struct heat_look heat_look(struct heat_node *node);
enum heat_override heat_override_of(const struct heat_node *node);
enum heat_class heat_class(struct heat_node *node, enum heat_override top);
unsigned long heat_allowance(struct heat_node *node, unsigned long size, bool pressed);
unsigned long heat_lately_taken(struct heat_node *node);
bool heat_is_barren(struct heat_node *node, unsigned long size, unsigned long retry_budget);
bool heat_is_dormant(struct heat_node *node, unsigned long size);
void heat_note_futile(struct heat_node *node, unsigned long budget, unsigned long size);
void heat_note_fruitful(struct heat_node *node);
void heat_note_visit(struct heat_node *node, const struct heat_visit *visit);
void heat_note_reclaimed(struct heat_node *node, enum heat_level level, unsigned long pages);

static inline enum heat_level heat_level(struct heat_node *node)
{
	return heat_look(node).level;
}

void heat_note_refault(struct folio *folio, unsigned long position, unsigned long fault);

void heat_snapshot(struct heat_node *node, struct heat_snapshot *snapshot);
void heat_settle_all(enum heat_settle how);

#endif
