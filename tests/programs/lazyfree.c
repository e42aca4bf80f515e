// SPDX-License-Identifier: GPL-2.0
/*
 *   lazyfree MB
 *
 * Fills a heap, frees it with MADV_FREE as an allocator would, and stays in the background.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE	4096L

int main(int argc, char **argv)
{
	long bytes = argc == 2 ? atol(argv[1]) << 20 : 0;
	int filled[2];
	char *heap, byte;

	if (bytes <= 0)
		errx(2, "usage: lazyfree MB");
	/* MADV_FREE passes over pages that a parent still shares, so the child fills the heap. */
	if (pipe(filled))
		err(1, "pipe");
	if (fork()) {
		close(filled[1]);
		return read(filled[0], &byte, 1) != 1;
	}

	heap = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (heap == MAP_FAILED)
		err(1, "mmap");
	for (long at = 0; at < bytes; at += PAGE)
		heap[at] = 1;
	if (madvise(heap, bytes, MADV_FREE))
		err(1, "MADV_FREE");
	if (write(filled[1], "", 1) != 1)
		err(1, "pipe");
	return pause();
}
