// SPDX-License-Identifier: GPL-2.0
/*
 * The workloads of the tests, the demo and the benchmark.
 *
 *   tenant fill    touch every page once, and exit
 *   tenant miss    fill, have the cgroup reclaim half of that, touch -n scattered pages
 *                  among those, delete the file and exit
 *   tenant hold    fill, then stay idle in the background
 *   tenant serve   fill, then answer requests in the background: -n random pages among
 *                  the last -h MB, and a pause of -p microseconds. With -z, a share x of
 *                  the pages gets x^(1/z) of the touches. With -w, it works for only the
 *                  last 2 s of every 20, counted from that second of uptime.
 *   tenant fetch   ask the web server on this host for one of the files /0 to /(-n - 1),
 *                  every -p microseconds, in the background
 *   tenant stream  go round and round in the background, at -r MB a second
 *   tenant count   count another program's requests: a line of input for each,
 *                  whose third number is the latency in microseconds
 *   tenant report  print the counters in each file that follows
 *
 * The memory is -s MB, at an offset of -o MB in the file -f. Access (-a) is by read, mmap
 * or write, or to anon memory, or is a lookup that leaves a dentry in place of a page.
 * -g names a cgroup to join, -N a NUMA node to bind to, and -S a seed. A tenant in the
 * background keeps counters in the file -c. $SLOWER multiplies each pause, and divides each rate.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <netinet/in.h>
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
#define WORK_S		2
#define PERIOD_S	20
/* Latency buckets: the power of two, and the three bits that follow it */
#define NR_BUCKETS	(64 * 8)

struct counters {
	uint64_t operations;
	uint64_t latency[NR_BUCKETS];
};

static const char *access_by = "read", *cgroup = ".", *counter_path;
static long pages, hot_pages, offset, touches = 32, pause_us = 4000, rate_mb;
static long slower, skew, epoch_s = -1;
static bool writing;
static char *memory;
static int fd = -1, null;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void sleep_ns(long ns)
{
	nanosleep(&(struct timespec){ ns / NS_PER_S, ns % NS_PER_S }, NULL);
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
		for (long sent; bytes; bytes -= sent) {
			/* The freezer cuts it short. */
			sent = sendfile(null, fd, &position, bytes);
			if (sent <= 0)
				err(1, "page %ld", page);
		}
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

static long pick_page(void)
{
	double rank = 1, draw;

	if (!skew)
		return pages - 1 - lrand48() % hot_pages;

	draw = drand48();
	for (long i = 0; i < skew; i++)
		rank *= draw;
	/* A prime scatters the popular pages, which readahead would take for a run. */
	return (long)(rank * pages) * 1000003 % pages;
}

static void await_work(void)
{
	long second = slower * NS_PER_S;
	long early = (PERIOD_S - WORK_S) * second -
		     (now_ns() - epoch_s * NS_PER_S) % (PERIOD_S * second);

	if (early > 0)
		sleep_ns(early);
}

static void serve(struct counters *counters)
{
	for (;;) {
		long start;

		if (epoch_s >= 0)
			await_work();
		start = now_ns();
		for (long i = 0; i < touches; i++)
			touch(pick_page(), 1, 64);

		count_request(counters, now_ns() - start);
		sleep_ns(pause_us * 1000 * slower);
	}
}

static void fetch(struct counters *counters)
{
	struct sockaddr_in server = { AF_INET, htons(80), { htonl(INADDR_LOOPBACK) } };

	for (;;) {
		long start = now_ns();
		int peer = socket(AF_INET, SOCK_STREAM, 0);
		char status[13] = "";

		if (peer < 0 || connect(peer, (struct sockaddr *)&server, sizeof(server)) ||
		    dprintf(peer, "GET /%ld HTTP/1.0\r\n\r\n", lrand48() % touches) < 0 ||
		    recv(peer, status, 12, MSG_WAITALL) < 0 || strcmp(status, "HTTP/1.1 200"))
			err(1, "the web server said '%s'", status);
		while (recv(peer, NULL, 1 << 20, MSG_TRUNC) > 0)
			;
		close(peer);

		count_request(counters, now_ns() - start);
		sleep_ns(pause_us * 1000 * slower);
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

		due += CHUNK_PAGES * NS_PER_S * slower / (rate_mb * PAGES_PER_MB);
		ahead = due - now_ns();
		if (ahead > 0)
			sleep_ns(ahead);
		else if (ahead < -NS_PER_S / 10 * slower)
			due -= ahead + NS_PER_S / 10 * slower;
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

	slower = atol(getenv("SLOWER") ?: "1");
	optind = 2;
	while ((option = getopt(argc, argv, "a:c:f:g:h:n:N:o:p:r:s:S:w:z:")) != -1) {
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
		case 'w':
			epoch_s = number;
			break;
		case 'z':
			skew = number;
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

	if (!strcmp(verb, "fetch")) {
		detach();
		fetch(counters);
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
