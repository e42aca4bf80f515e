// SPDX-License-Identifier: GPL-2.0
/* The same random numbers in each run, by splitmix64 */
#include "model.h"

u64 random_u64(void)
{
	static u64 state;
	u64 n = state += 0x9e3779b97f4a7c15;

	n = (n ^ n >> 30) * 0xbf58476d1ce4e5b9;
	n = (n ^ n >> 27) * 0x94d049bb133111eb;
	return n ^ n >> 31;
}

double uniform(void)
{
	return (s64)(random_u64() >> 11) * 0x1p-53;
}

double exponential(void)
{
	return -log(1 - uniform());
}
