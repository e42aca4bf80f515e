/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMCG_HEAT_ROSTER_H
#define MEMCG_HEAT_ROSTER_H

#include "table.h"

/* The order of victims. Those marked to go last are in no stage, and left to the kernel's walk. */
enum heat_stage {
	HEAT_STAGE_FIRST,
	/* Add an enum heat_level to this one. */
	HEAT_STAGE_LEVEL,
	HEAT_NR_STAGES = HEAT_STAGE_LEVEL + HEAT_NR_LEVELS
};

/* A rank is a stage, and then a value. */
#define HEAT_RANK(stage, value)	((stage) * HEAT_MAX_VALUE + (value))
#define HEAT_ALL_RANKS		HEAT_RANK(HEAT_NR_STAGES, 0)

/* Heaps, cache and small pools of either type have room of their own, or one could fill it all. */
#define HEAT_NR_SHELVES		(HEAT_NR_TYPES + 1)
#define HEAT_SHELF_VICTIMS	21
#define HEAT_MAX_VICTIMS	(HEAT_NR_SHELVES * HEAT_SHELF_VICTIMS)

/**
 * struct heat_victim - a pool on a roster
 * @id: its memcg's
 * @pages: what it had to give
 * @fresh: those of them that go only after all victims have given their others
 * @rank: its place in the order
 * @last: as in its offer
 * @type: an enum heat_type
 * @idle: it is cache that nobody is expected to miss
 * @missing: it is in use, and is losing pages
 * @freed: as in its offer
 */
struct heat_victim {
	int id;
	u32 pages;
	u32 fresh;
	u16 rank;
	s16 last;
	u8 type;
	bool idle;
	bool missing;
	bool freed;
};

/**
 * struct heat_roster - whom a tree's walks visit. It is a hint: it holds no references, and may
 *	be read while it is rewritten.
 * @victims: by rank
 * @count: how many there are
 * @limit: the ranks below this have dearer memory behind them
 * @left_out: the lowest rank for which there was no room
 * @price: the tree's
 * @top: the override of the tree's root, which sets nobody in the tree apart
 * @has_hot: some of the tree is hot at that price
 * @floored: @price is below the value of all that is in use
 * @has_cache: there is enough cache to keep a task that waits for memory from slow swap
 * @quick_swap: swap is in memory
 */
struct heat_roster {
	struct heat_victim victims[HEAT_MAX_VICTIMS];
	int count;
	int limit;
	int left_out;
	int price;
	enum heat_override top;
	bool has_hot;
	bool floored;
	bool has_cache;
	bool quick_swap;
};

/**
 * struct heat_candidate - a pool that has pages to give
 * @victim: unless it is @staged, its rank is only its value so far
 * @staged: its stage does not depend on the price
 * @weight: roster.c's: the logarithm of the share of a loss that it would bear
 */
struct heat_candidate {
	struct heat_victim victim;
	bool staged;
	int weight;
};

/* A roster in the making. All but @shelves starts as zeroes. */
struct heat_draft {
	struct heat_candidate shelves[HEAT_NR_SHELVES][HEAT_SHELF_VICTIMS];
	int counts[HEAT_NR_SHELVES];
	/* Of those for which there was no room, the cheapest on each shelf */
	struct heat_candidate left_out[HEAT_NR_SHELVES];
};

void heat_draft_begin(struct heat_draft *draft);
void heat_draft_add(struct heat_draft *draft, struct heat_candidate candidate, bool small);
void heat_draft_publish(struct heat_draft *draft, struct heat_roster *roster, int price,
			int least_heap_value);
void heat_roster_set_limit(struct heat_roster *roster, int limit, int highest);
int heat_stage_of(int value, int price);
int heat_roster_pick(const struct heat_roster *roster, unsigned long open, u32 turn);

/* Whether walks that end at @limit spare memory that is not cold, as the kernel's own would not */
static inline bool heat_spares_some(int limit)
{
	return limit > HEAT_RANK(HEAT_STAGE_LEVEL + HEAT_COLD, 0);
}

static inline enum heat_override heat_override_in(const struct heat_roster *roster,
						  const struct heat_lruvec *vec)
{
	enum heat_override override = READ_ONCE(vec->override);

	return override == READ_ONCE(roster->top) ? HEAT_OVERRIDE_NONE : override;
}

#endif
