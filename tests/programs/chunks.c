// SPDX-License-Identifier: GPL-2.0
/*
 *   chunks COUNTERS SEED CHUNKS PAGES LEAST_US MOST_US
 *
 * Fills a heap of so many chunks of so many pages, and goes into the background. A request writes
 * to each page of a random chunk, and is followed by a pause between the two times. With one
 * chunk, that is what a garbage collector does. $SLOWER multiplies each pause.
 */
#include "requests.h"

int main(int argc, char **argv)
{
	long chunks, bytes, least_ns, most_ns;
	struct counters *counters;
	char *heap;

	if (argc != 7)
		errx(2, "usage: chunks COUNTERS SEED CHUNKS PAGES LEAST_US MOST_US");
	srand48(atol(argv[2]));
	chunks = atol(argv[3]);
	bytes = atol(argv[4]) * PAGE;
	least_ns = slowed_ns(argv[5]);
	most_ns = slowed_ns(argv[6]);
	if (chunks <= 0 || bytes <= 0 || least_ns > most_ns)
		errx(2, "the sizes must be positive, and the times in order");

	counters = map_counters(argv[1]);
	heap = mmap(NULL, chunks * bytes, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (heap == MAP_FAILED)
		err(1, "mmap");
	/* A page of zeroes would be swapped without I/O. Requests leave this byte alone. */
	for (long at = 0; at < chunks * bytes; at += PAGE)
		heap[at + 1] = 1;
	if (daemon(0, 0))
		err(1, "daemon");

	for (;;) {
		char *chunk = heap + lrand48() % chunks * bytes;
		long began = now_ns();

		for (long at = 0; at < bytes; at += PAGE)
			__atomic_store_n(chunk + at, (char)began, __ATOMIC_RELAXED);
		count_request(counters, began);
		sleep_ns(least_ns + drand48() * (most_ns - least_ns));
	}
}
