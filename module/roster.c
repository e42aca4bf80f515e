// SPDX-License-Identifier: GPL-2.0
/*
 * The list of a tree's cheapest pools, and the choice among them.
 *
 * The cheapest pool pays, along with those of its stage that are within a band of its value. Each
 * of them does so by size / value^n. Among pools that are alike that is their share on a stock
 * kernel. If a loss slows a task down so much that it wants its pages less often, the power
 * makes it pay more still: it is cheaper to stall a few workers than to have all of them wait.
 * A stalled worker that keeps a share x of its pages wants each at a rate of 1 / (1 - x), so its
 * weight is x (1 - x)^n. The stalled settle at its peak, and keep 1 / (n + 1) of their pages.
 */
#include <linux/bitops.h>
#include <linux/build_bug.h>
#include <linux/hash.h>

#include "livepatch/reclaim.h"
#include "roster.h"
#include "settings.h"

/* n. Readahead blurs the value of cache, and a higher power would follow that noise. */
#define CACHE_POWER	2
#define HEAP_POWER	4

static_assert(HEAT_MAX_VICTIMS < BITS_PER_LONG);

static int power_of(int type)
{
	return type == HEAT_ANON ? HEAP_POWER : CACHE_POWER;
}

void heat_draft_begin(struct heat_draft *draft)
{
	memset(draft->counts, 0, sizeof(draft->counts));
	memset(draft->left_out, 0, sizeof(draft->left_out));
}

/* One with nothing but fresh pages is no reason to look for it again. */
static void leave_out(struct heat_candidate *cheapest, const struct heat_candidate *candidate)
{
	const struct heat_victim *victim = &candidate->victim;

	if (victim->fresh && victim->pages < victim->fresh + RECLAIM_BATCH)
		return;
	if (!cheapest->victim.id || candidate->weight > cheapest->weight)
		*cheapest = *candidate;
}

/* Keeps those that would bear the most, in order. @small is too small to bear much. */
void heat_draft_add(struct heat_draft *draft, struct heat_candidate candidate, bool small)
{
	int shelf = small ? HEAT_NR_TYPES : candidate.victim.type, i = draft->counts[shelf];
	struct heat_candidate *list = draft->shelves[shelf];
	int rank = candidate.victim.rank + (candidate.staged ? 0 : HEAT_RANK(HEAT_STAGE_LEVEL, 0));

	candidate.weight = heat_log(candidate.victim.pages) - power_of(shelf) * rank;
	if (i < HEAT_SHELF_VICTIMS) {
		draft->counts[shelf]++;
	} else if (candidate.weight > list[i - 1].weight) {
		leave_out(&draft->left_out[shelf], &list[--i]);
	} else {
		leave_out(&draft->left_out[shelf], &candidate);
		return;
	}

	for (; i && list[i - 1].weight < candidate.weight; i--)
		list[i] = list[i - 1];
	list[i] = candidate;
}

int heat_stage_of(int value, int price)
{
	struct heat_params params = heat_params();

	return HEAT_STAGE_LEVEL + heat_level_of(heat_of_value(value, price, &params), &params);
}

static int rank_of(const struct heat_candidate *candidate, int price, int least_heap_value)
{
	int stage = candidate->victim.rank / HEAT_MAX_VALUE;
	int value = candidate->victim.rank % HEAT_MAX_VALUE;

	if (candidate->victim.type == HEAT_ANON)
		value = max(value, least_heap_value);
	return HEAT_RANK(candidate->staged ? stage : heat_stage_of(value, price), value);
}

/* Uses the draft up. No heap ranks as cheaper than @least_heap_value. */
void heat_draft_publish(struct heat_draft *draft, struct heat_roster *roster, int price,
			int least_heap_value)
{
	const struct heat_victim *sorted[HEAT_MAX_VICTIMS];
	int shelf, count = 0, left_out = HEAT_ALL_RANKS, i, j;

	for (shelf = 0; shelf < HEAT_NR_SHELVES; shelf++) {
		for (i = 0; i < draft->counts[shelf]; i++) {
			struct heat_candidate *candidate = &draft->shelves[shelf][i];

			candidate->victim.rank = rank_of(candidate, price, least_heap_value);
			for (j = count++; j && sorted[j - 1]->rank > candidate->victim.rank; j--)
				sorted[j] = sorted[j - 1];
			sorted[j] = &candidate->victim;
		}
		if (draft->left_out[shelf].victim.id)
			left_out = min(left_out,
				       rank_of(&draft->left_out[shelf], price, least_heap_value));
	}

	for (i = 0; i < count; i++)
		/* Any mix of two victims makes a harmless one. */
		data_race(roster->victims[i] = *sorted[i]);
	WRITE_ONCE(roster->count, count);
	WRITE_ONCE(roster->left_out, left_out);
	WRITE_ONCE(roster->price, price);
}

/*
 * The ranks below @limit have a dearer stage behind them. But crumbs, such as the code of programs,
 * may set the price and not cover the need. If a pool beyond is losing pages all the same, its band
 * pays in place of everybody. @highest is the value of the tree's dearest pool.
 */
void heat_roster_set_limit(struct heat_roster *roster, int limit, int highest)
{
	const struct heat_victim *victim;

	for (victim = roster->victims; victim < roster->victims + roster->count; victim++) {
		int end = victim->rank + HEAT_BAND;

		if (victim->rank < limit || !victim->missing)
			continue;
		/* The kernel's walk would keep all heaps waiting for the disk, and all alike. */
		if (end % HEAT_MAX_VALUE <= highest ||
		    (victim->type == HEAT_ANON && !roster->quick_swap)) {
			limit = end;
			break;
		}
	}
	WRITE_ONCE(roster->limit, limit);
}

/*
 * size / value^n, straight between the powers of two; 0 outside the band. Values count from the
 * cheapest, so of a heap and cache that are equally far above it, the cache pays more.
 */
static u64 weight_of(const struct heat_victim *victim, int cheapest)
{
	unsigned int above = READ_ONCE(victim->rank) - cheapest, steps;

	if (above >= HEAT_BAND)
		return 0;

	steps = HEAP_POWER * HEAT_BAND - power_of(READ_ONCE(victim->type)) * above;
	return (READ_ONCE(victim->pages) + 1ULL) * (HEAT_DOUBLING + steps % HEAT_DOUBLING) <<
	       steps / HEAT_DOUBLING;
}

/* One of the @open victims. Over successive @turn, each comes up in proportion to its weight. */
int heat_roster_pick(const struct heat_roster *roster, unsigned long open, u32 turn)
{
	int first = __ffs(open), cheapest = READ_ONCE(roster->victims[first].rank), i;
	unsigned long rest;
	u64 sum = 0, weight;

	for (rest = open; rest && (weight = weight_of(&roster->victims[__ffs(rest)], cheapest));
	     rest &= rest - 1)
		sum += weight;

	/* Multiples of the golden ratio are spread evenly. */
	sum = sum * hash_32(turn, 16) >> 16;
	for (rest = open; rest; rest &= rest - 1) {
		i = __ffs(rest);
		weight = weight_of(&roster->victims[i], cheapest);
		if (sum < weight)
			return i;
		sum -= weight;
	}
	/* The roster has been rewritten meanwhile. */
	return first;
}
