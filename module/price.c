// SPDX-License-Identifier: GPL-2.0
/*
 * From value to heat. A value belongs to a pool, and is the same in every tree that the pool is
 * in. Each tree has a price, which is the value of the pages that it has to give up:
 *
 *	heat = 6 + log2(value / price), on a scale of 12
 *
 * With the default thresholds, warm is within a factor of four of what is being taken. While idle
 * memory covers the need, nothing of value is. The price then stands at a floor, so that all
 * memory in use is hot.
 */
#include <linux/log2.h>
#include <linux/minmax.h>

#include "policy.h"

#define SCALE		(12 * HEAT_DOUBLING)
/* So far from the price, a pool is hot or cold with a step to spare. */
#define CLEAR		(3 * HEAT_DOUBLING)

/* Straight between the powers of two */
int heat_log(u64 n)
{
	int power = ilog2(n | 1);

	return power * HEAT_DOUBLING +
	       (n << (63 - power) >> (63 - ilog2(HEAT_DOUBLING))) % HEAT_DOUBLING;
}

static void lower(int *lowest, int value)
{
	*lowest = min(*lowest ?: value, value);
}

void heat_market_add(struct heat_market *market, int value, enum heat_use use, bool losing)
{
	lower(&market->lowest, value);
	market->highest = max(market->highest, value);
	if (use == HEAT_READ_ONCE)
		lower(&market->lowest_read_once, value);
	if (use == HEAT_IN_USE) {
		lower(&market->lowest_in_use, value);
		market->missing |= losing;
	}
}

/* 0 if the tree has nothing to give */
int heat_market_price(const struct heat_market *market)
{
	int floor = market->lowest_in_use - (market->missing ? 0 : CLEAR);
	/* Nobody is going to miss cache that was read once, so that is not what the tree pays. */
	int cheapest = market->lowest + (market->lowest == market->lowest_read_once ? CLEAR : 0);

	return market->lowest ? max(floor, cheapest) : 0;
}

u32 heat_of_value(int value, int price, const struct heat_params *p)
{
	return (u64)p->max_heat * clamp(SCALE / 2 + value - price, 0, SCALE) / SCALE;
}

/* By how much a value falls if its heat does by @heat */
u32 heat_as_steps(u64 heat, const struct heat_params *p)
{
	return heat < p->max_heat ? heat * SCALE / p->max_heat : HEAT_MAX_VALUE;
}
