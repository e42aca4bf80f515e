// SPDX-License-Identifier: GPL-2.0
/*
 *   replay COUNTERS TRACE OFFSET_MB PERIOD_US
 *
 * Goes round a trace in the background. The trace is of 32-bit page numbers, counted from that
 * offset in /dev/nullb0. A request reads the next 32 pages, and one is due in each period. Late
 * ones are made up, so that every run does the same work. $SLOWER multiplies the period.
 */
#include <sys/stat.h>

#include "requests.h"

#define REQUEST_PAGES	32

int main(int argc, char **argv)
{
	long length, offset, period_ns, next = 0;
	struct counters *counters;
	const uint32_t *trace;
	struct stat stat;
	int file, disk;

	if (argc != 5)
		errx(2, "usage: replay COUNTERS TRACE OFFSET_MB PERIOD_US");
	offset = atol(argv[3]) << 20;
	period_ns = slowed_ns(argv[4]);

	file = open(argv[2], O_RDONLY);
	if (file < 0 || fstat(file, &stat))
		err(1, "%s", argv[2]);
	length = stat.st_size / sizeof(*trace);
	trace = mmap(NULL, length * sizeof(*trace), PROT_READ, MAP_SHARED, file, 0);
	if (trace == MAP_FAILED)
		err(1, "%s", argv[2]);
	disk = open("/dev/nullb0", O_RDONLY);
	if (disk < 0)
		err(1, "/dev/nullb0");
	counters = map_counters(argv[1]);
	if (daemon(0, 0))
		err(1, "daemon");

	for (long due = now_ns();; sleep_ns(due - now_ns())) {
		long began = now_ns();
		char bytes[64];

		for (int i = 0; i < REQUEST_PAGES; i++, next = (next + 1) % length)
			if (pread(disk, bytes, sizeof(bytes), offset + trace[next] * PAGE) <= 0)
				err(1, "page %u", trace[next]);
		count_request(counters, began);
		due += period_ns;
	}
}
