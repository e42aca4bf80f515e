// SPDX-License-Identifier: GPL-2.0
/*
 * The workloads of the tests, the demo and the benchmark.
 *
 *   tenant fill    touch every page once, and exit
 *   tenant miss    fill, have the cgroup reclaim half of that, touch -n scattered pages
 *                  among those, delete the file and exit
 *   tenant hold    fill, then stay idle in the background
 *   tenant serve   fill, then answer requests in the background: -n random pages among
 *                  the last -h MB, and a pause of -p microseconds
 *   tenant stream  go round and round in the background, at -r MB a second
 *   tenant count   count another program's requests: a line of input for each,
 *                  whose third number is the latency in microseconds
 *   tenant report  print the counters in each file that follows
 *
 * The memory is -s MB, at an offset of -o MB in the file -f. Access (-a) is by read, mmap
 * or write, or to anon memory, or is a lookup that leaves a dentry in place of a page.
 * -g names a cgroup to join, -N a NUMA node to bind to, and -S a seed. A tenant in the
 * background keeps counters in the file -c.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PAGE		4096L
#define PAGES_PER_MB	256L
#define CHUNK_PAGES	32L
#define NS_PER_S	1000000000L
/* Latency buckets: the power of two, and the three bits that follow it */
#define NR_BUCKETS	(64 * 8)

struct counters {
	uint64_t operations;
	uint64_t latency[NR_BUCKETS];
};

static const char *access_by = "read", *cgroup = ".", *counter_path;
static long pages, hot_pages, offset, touches = 32, pause_us = 4000, rate_mb;
static bool writing;
static char *memory;
static int fd = -1, null;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void control(const char *name, long value)
{
	char path[4096];
	int file;

	snprintf(path, sizeof(path), "%s/%s", cgroup, name);
	file = open(path, O_WRONLY);
	if (file < 0 || dprintf(file, "%ld", value) < 0)
		err(1, "%s", path);
	close(file);
}

static void bind_to_node(int node)
{
	unsigned long mask = 1UL << node;

	if (syscall(SYS_set_mempolicy, MPOL_BIND, &mask, 8 * sizeof(mask)))
		err(1, "node %d", node);
}

static struct counters *map_counters(void)
{
	int file = counter_path ? open(counter_path, O_RDWR | O_CREAT, 0644) : -1;
	struct counters *counters;

	if (counter_path && (file < 0 || ftruncate(file, sizeof(*counters))))
		err(1, "%s", counter_path);
	counters = mmap(NULL, sizeof(*counters), PROT_READ | PROT_WRITE,
			MAP_SHARED | (counter_path ? 0 : MAP_ANONYMOUS), file, 0);
	if (counters == MAP_FAILED)
		err(1, "counters");
	return counters;
}

static void open_memory(const char *path)
{
	struct stat stat;

	if (!strcmp(access_by, "lookup"))
		return;

	if (!strcmp(access_by, "anon")) {
		memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	} else {
		fd = open(path ?: "", O_RDWR | O_CREAT, 0644);
		if (fd < 0 || fstat(fd, &stat))
			err(1, "-f %s", path);
		if (S_ISREG(stat.st_mode) && stat.st_size < offset + pages * PAGE &&
		    ftruncate(fd, offset + pages * PAGE))
			err(1, "%s", path);

		null = open("/dev/null", O_WRONLY);
		writing = !strcmp(access_by, "write");
		if (!strcmp(access_by, "mmap"))
			memory = mmap(NULL, pages * PAGE, PROT_READ, MAP_SHARED, fd, offset);
		else if (!writing && strcmp(access_by, "read"))
			errx(2, "unknown access: %s", access_by);
	}
	if (memory == MAP_FAILED)
		err(1, "mmap");
}

/* Touches a run of pages. Reads and writes move @bytes. */
static void touch(long page, long count, long bytes)
{
	static char buffer[CHUNK_PAGES * PAGE];
	off_t position = offset + page * PAGE;

	if (memory) {
		for (long i = page; i < page + count; i++)
			__atomic_load_n(memory + i * PAGE, __ATOMIC_RELAXED);
	} else if (fd < 0) {
		/* Too long a name to fit into the dentry itself, which doubles the slab used */
		for (long i = page; i < page + count; i++) {
			sprintf(buffer, "/mnt/%0150ld", offset + i);
			if (!access(buffer, F_OK))
				errx(1, "%s exists", buffer);
		}
	} else if (!writing && count > 1) {
		/* As a backup that sends what it reads. A copy would be slow to emulate. */
		if (sendfile(null, fd, &position, bytes) != bytes)
			err(1, "page %ld", page);
	} else if ((writing ? pwrite(fd, buffer, bytes, position) :
			      pread(fd, buffer, bytes, position)) != bytes) {
		err(1, "page %ld", page);
	}
}

static void fill(void)
{
	for (long page = 0; page < pages; page += CHUNK_PAGES)
		touch(page, CHUNK_PAGES, CHUNK_PAGES * PAGE);
}

/* Gives anonymous pages contents that compress to about an eighth. */
static void populate(void)
{
	long noise[PAGE / 8 / sizeof(long)];

	for (size_t i = 0; i < sizeof(noise) / sizeof(*noise); i++)
		noise[i] = mrand48() * mrand48();
	for (long page = 0; page < pages; page++)
		memcpy(memory + page * PAGE, noise, sizeof(noise));
}

/* Half of the file stays, as an empty cgroup would lose its record of evictions too. */
static void miss(const char *path)
{
	long oldest = pages / 4;

	if (touches > oldest / 2)
		errx(2, "-n must not exceed an eighth of the pages");
	control("memory.reclaim", pages / 2 * PAGE);
	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	for (long i = 0; i < touches; i++)
		touch(i * (oldest / touches), 1, 1);
	if (unlink(path))
		err(1, "%s", path);
}

static void count_request(struct counters *counters, long latency_ns)
{
	int power = 63 - __builtin_clzl(latency_ns | 8);

	counters->latency[power * 8 + (((latency_ns | 8) >> (power - 3)) & 7)]++;
	counters->operations++;
}

static void serve(struct counters *counters)
{
	for (;;) {
		long start = now_ns();

		for (long i = 0; i < touches; i++)
			touch(pages - 1 - lrand48() % hot_pages, 1, 64);

		count_request(counters, now_ns() - start);
		usleep(pause_us);
	}
}

/* An operation is one page. Time lost to a stall is made up for a tenth of a second at most. */
static void stream(struct counters *counters)
{
	long due = now_ns();

	for (long page = 0;; page = (page + CHUNK_PAGES) % pages) {
		long ahead;

		touch(page, CHUNK_PAGES, CHUNK_PAGES * PAGE);
		counters->operations += CHUNK_PAGES;
		if (!rate_mb)
			continue;

		due += CHUNK_PAGES * NS_PER_S / (rate_mb * PAGES_PER_MB);
		ahead = due - now_ns();
		if (ahead > 0)
			usleep(ahead / 1000);
		else if (ahead < -NS_PER_S / 10)
			due -= ahead + NS_PER_S / 10;
	}
}

/* Prints the operations, then "nanoseconds:requests" for the middle of each bucket in use. */
static void report(const struct counters *counters)
{
	printf("%lu", counters->operations);
	for (int i = 0; i < NR_BUCKETS; i++)
		if (counters->latency[i])
			printf(" %lu:%lu", ((17UL + i % 8 * 2) << (i / 8)) / 16, counters->latency[i]);
	printf("\n");
}

static void detach(void)
{
	if (daemon(0, 0))
		err(1, "daemon");
}

int main(int argc, char **argv)
{
	const char *verb = argc > 1 ? argv[1] : "", *path = NULL;
	struct counters *counters;
	int option;

	optind = 2;
	while ((option = getopt(argc, argv, "a:c:f:g:h:n:N:o:p:r:s:S:")) != -1) {
		long number = optarg ? atol(optarg) : 0;

		switch (option) {
		case 'a':
			access_by = optarg;
			break;
		case 'c':
			counter_path = optarg;
			break;
		case 'f':
			path = optarg;
			break;
		case 'g':
			cgroup = optarg;
			control("cgroup.procs", 0);
			break;
		case 'h':
			hot_pages = number * PAGES_PER_MB;
			break;
		case 'n':
			touches = number;
			break;
		case 'N':
			bind_to_node(number);
			break;
		case 'o':
			offset = number * PAGES_PER_MB * PAGE;
			break;
		case 'p':
			pause_us = number;
			break;
		case 'r':
			rate_mb = number;
			break;
		case 's':
			pages = number * PAGES_PER_MB;
			break;
		case 'S':
			srand48(number);
			break;
		default:
			return 2;
		}
	}

	if (!strcmp(verb, "report")) {
		while ((counter_path = argv[optind++])) {
			printf("==> %s <==\n", counter_path);
			report(map_counters());
		}
		return 0;
	}

	counters = map_counters();
	if (!strcmp(verb, "count")) {
		long latency_us;

		while (scanf("%*d %*d %ld%*[^\n]", &latency_us) == 1)
			count_request(counters, latency_us * 1000);
		return 0;
	}

	if (pages <= 0 || hot_pages > pages)
		errx(2, "-s must be positive, and no less than -h");
	hot_pages = hot_pages ?: pages;
	open_memory(path);

	if (memory && fd < 0)
		populate();
	if (!strcmp(verb, "stream")) {
		detach();
		stream(counters);
	}

	fill();
	if (!strcmp(verb, "serve")) {
		detach();
		serve(counters);
	} else if (!strcmp(verb, "hold")) {
		detach();
		pause();
	} else if (!strcmp(verb, "miss")) {
		miss(path);
	} else if (strcmp(verb, "fill")) {
		errx(2, "unknown verb: %s", verb);
	}
	return 0;
}
