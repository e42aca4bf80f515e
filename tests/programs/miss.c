// SPDX-License-Identifier: GPL-2.0
/*
 * miss CGROUP OFFSET_MB PAUSE_MS [NODE]
 *
 * Has the cgroup lose a few pages of /dev/nullb0, and after the pause waits for each of them. The
 * shorter that is, the more its cache is worth. None of the pages stays.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE	4096L
/* The least that MGLRU reclaims at once. A few more stay, or the kernel would count no refaults. */
#define LOST	64
#define PAGES	(LOST + LOST / 2)
/* The kernel reads no more than one window ahead. */
#define WINDOW	16

static void control(const char *name, long value)
{
	int file = open(name, O_WRONLY);

	if (file < 0 || dprintf(file, "%ld", value) < 0)
		err(1, "%s", name);
	close(file);
}

static void read_pages(int disk, off_t offset)
{
	char byte;

	for (long page = 0; page < PAGES; page++)
		if (pread(disk, &byte, 1, offset + page * PAGE) != 1)
			err(1, "page %ld", page);
}

int main(int argc, char **argv)
{
	int disk = open("/dev/nullb0", O_RDONLY);
	unsigned long nodes = argc > 4 ? 1UL << atoi(argv[4]) : 0;
	off_t offset;

	if (argc < 4)
		errx(2, "usage: miss CGROUP OFFSET_MB PAUSE_MS [NODE]");
	if (disk < 0 || chdir(argv[1]) ||
	    (nodes && syscall(SYS_set_mempolicy, MPOL_BIND, &nodes, 8 * sizeof(nodes))))
		err(1, "%s", argv[1]);

	offset = atol(argv[2]) << 20;
	control("cgroup.procs", 0);
	posix_fadvise(disk, 0, 0, POSIX_FADV_RANDOM);
	for (long page = 0; page < PAGES; page += WINDOW)
		posix_fadvise(disk, offset + page * PAGE, WINDOW * PAGE, POSIX_FADV_WILLNEED);
	read_pages(disk, offset);

	control("memory.reclaim", LOST * PAGE);
	usleep(1000 * atol(argv[3]));
	read_pages(disk, offset);
	return posix_fadvise(disk, offset, PAGES * PAGE, POSIX_FADV_DONTNEED);
}
