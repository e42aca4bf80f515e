/* SPDX-License-Identifier: GPL-2.0 */
/* For workloads that time their requests, in a file that "tenant report" can read. */
#ifndef REQUESTS_H
#define REQUESTS_H

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE		4096L
#define NS_PER_US	1000L
#define NS_PER_S	1000000000L

/* As in tenant.c. A bucket is the power of two, and the three bits that follow it. */
struct counters {
	uint64_t operations;
	uint64_t latency[64 * 8];
};

static inline long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline void sleep_ns(long ns)
{
	if (ns > 0)
		nanosleep(&(struct timespec){ ns / NS_PER_S, ns % NS_PER_S }, NULL);
}

/* An argument in microseconds, times $SLOWER */
static inline long slowed_ns(const char *us)
{
	return atol(us) * NS_PER_US * atol(getenv("SLOWER") ?: "1");
}

static inline struct counters *map_counters(const char *path)
{
	int file = open(path, O_RDWR | O_CREAT, 0644);
	struct counters *counters;

	if (file < 0 || ftruncate(file, sizeof(*counters)))
		err(1, "%s", path);
	counters = mmap(NULL, sizeof(*counters), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (counters == MAP_FAILED)
		err(1, "%s", path);
	return counters;
}

static inline void count_request(struct counters *counters, long began_ns)
{
	long latency = (now_ns() - began_ns) | 8;
	int power = 63 - __builtin_clzl(latency);

	counters->latency[power * 8 + ((latency >> (power - 3)) & 7)]++;
	counters->operations++;
}

#endif
