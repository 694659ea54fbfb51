/* The part that both C peers share. Each is started with a host, a port, a user,
   a password and a query, and runs the query for each line of its input. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { HIT_COLUMNS = 5 };

struct tally {
	uint64_t rows, sum;
};

static void add_hit(struct tally *t, const uint32_t ids[HIT_COLUMNS]) {
	t->rows++;
	t->sum += ids[0] + ids[1] + ids[2] + ids[3] + ids[4];
}

static void fail(const char *why) {
	fprintf(stderr, "%s\n", why);
	exit(1);
}

static int64_t cpu_nanoseconds(void) {
	struct timespec t;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
	return (int64_t)t.tv_sec * 1000000000 + t.tv_nsec;
}

static void take_turns(struct tally (*read_hits)(void)) {
	while (getchar() == '\n') {
		int64_t start = cpu_nanoseconds();
		struct tally t = read_hits();
		printf("%llu %llu %lld\n", (unsigned long long)t.rows, (unsigned long long)t.sum, (long long)(cpu_nanoseconds() - start));
		fflush(stdout);
	}
}
