// SPDX-License-Identifier: GPL-2.0
/*
 * psi-loop PARENT CGROUP...
 *
 * What an operator could run instead of the module. It keeps some memory free, on the host
 * or below the limit of PARENT, so that the kernel never has to choose. That memory comes
 * by memory.reclaim from the cgroups that stall least on memory, in proportion to size.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define PERIOD_US	20000
#define HEADROOM	(24L << 20)
#define MAX_CGROUPS	64
/* A cgroup is left alone while it stalls for more than this share of the time. */
#define STALL_LIMIT	0.001
/* Weight of the latest period; the average spans about two seconds. */
#define SMOOTHING	0.01

struct cgroup {
	int pressure, current, reclaim;
	long stalled_us, size;
	double stall;
};

static int open_file(const char *cgroup, const char *name, int flags)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/%s", cgroup, name);
	return open(path, flags);
}

/* Returns 0 if the file is missing or does not match. */
static long read_number(int fd, const char *format)
{
	char text[256] = "";
	long value;

	if (pread(fd, text, sizeof(text) - 1, 0) < 0 || sscanf(text, format, &value) != 1)
		return 0;
	return value;
}

int main(int argc, char **argv)
{
	long limit = read_number(open_file(argv[1], "memory.max", O_RDONLY), "%ld");
	int usage = open_file(argv[1], "memory.current", O_RDONLY);
	struct cgroup cgroups[MAX_CGROUPS] = { 0 }, *end = cgroups, *c;

	for (int i = 2; i < argc && i < MAX_CGROUPS; i++, end++) {
		end->pressure = open_file(argv[i], "memory.pressure", O_RDONLY);
		end->current = open_file(argv[i], "memory.current", O_RDONLY);
		end->reclaim = open_file(argv[i], "memory.reclaim", O_WRONLY);
		if (end->pressure < 0 || end->current < 0 || end->reclaim < 0)
			err(1, "%s", argv[i]);
	}
	if (daemon(0, 0))
		err(1, "daemon");

	for (;; usleep(PERIOD_US)) {
		struct sysinfo host;
		long need, supply = 0;

		sysinfo(&host);
		need = HEADROOM - (limit ? limit - read_number(usage, "%ld") : (long)host.freeram);

		for (c = cgroups; c < end; c++) {
			long total = read_number(c->pressure, "some %*s %*s %*s total=%ld");
			double stall = (double)(total - c->stalled_us) / PERIOD_US;

			c->stall += SMOOTHING * (stall - c->stall);
			c->stalled_us = total;
			c->size = c->stall < STALL_LIMIT ? read_number(c->current, "%ld") : 0;
			supply += c->size;
		}
		for (c = cgroups; need > 0 && c < end; c++)
			if (c->size)
				dprintf(c->reclaim, "%ld", need * c->size / supply);
	}
}
