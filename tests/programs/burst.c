// SPDX-License-Identifier: GPL-2.0
/*
 * Workloads that want many pages at once, and then pause. Each prints a line for each burst.
 *
 *   burst allocate MB PAUSE_US
 *	Touches a new heap, and frees it after half a second. It prints the time that
 *	the touching took, and the longest that one page took, in nanoseconds.
 *   burst read MB PAUSE_US OFFSET_MB SEED
 *	Takes that stretch of /dev/nullb0 for files of 256 KB, and reads one of them at
 *	random. Its lines are for "tenant count".
 *
 * $SLOWER multiplies each pause.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>

#define PAGE		4096L
#define MB		(1L << 20)
#define FILE_BYTES	(MB / 4)
#define HOLD_US		500000
#define NS_PER_S	1000000000L

static long clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void pause_for(long us)
{
	long ns = us * 1000 * atol(getenv("SLOWER") ?: "1");

	nanosleep(&(struct timespec){ ns / NS_PER_S, ns % NS_PER_S }, NULL);
}

static void allocate(long bytes)
{
	char *heap = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long began = clock_ns(), last = began, longest = 0;

	if (heap == MAP_FAILED)
		err(1, "mmap");
	for (long at = 0; at < bytes; at += PAGE) {
		long before = last;

		heap[at] = 1;
		last = clock_ns();
		if (last - before > longest)
			longest = last - before;
	}
	printf("took=%ld stall=%ld\n", last - began, longest);
	pause_for(HOLD_US);
	munmap(heap, bytes);
}

static void read_files(long bytes, long pause_us, off_t offset)
{
	int disk = open("/dev/nullb0", O_RDONLY), null = open("/dev/null", O_WRONLY);

	/* Readahead would not cross the end of a real file. */
	if (disk < 0 || posix_fadvise(disk, 0, 0, POSIX_FADV_RANDOM))
		err(1, "/dev/nullb0");
	for (;; pause_for(pause_us)) {
		off_t at = offset + lrand48() % (bytes / FILE_BYTES) * FILE_BYTES;
		off_t end = at + FILE_BYTES;
		long began = clock_ns();

		while (at < end)
			if (sendfile(null, disk, &at, end - at) <= 0)
				err(1, "byte %ld", at);
		printf("0 0 %ld\n", (clock_ns() - began) / 1000);
	}
}

int main(int argc, char **argv)
{
	long bytes = argc > 3 ? atol(argv[2]) * MB : 0;

	setlinebuf(stdout);
	if (bytes > 0 && argc == 4 && !strcmp(argv[1], "allocate")) {
		for (;;) {
			pause_for(atol(argv[3]));
			allocate(bytes);
		}
	} else if (bytes > 0 && argc == 6 && !strcmp(argv[1], "read")) {
		srand48(atol(argv[5]));
		read_files(bytes, atol(argv[3]), atol(argv[4]) * MB);
	}
	errx(2, "usage: burst allocate MB PAUSE_US | read MB PAUSE_US OFFSET_MB SEED");
}
