/* The part that both C peers share. Each is started with a host, a port, a user, a password,
   a query and its checksum's terms (see sum.go), and runs the query for each line of its input. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_COLUMNS = 32, LONGEST_TEXT = 2048 };

static const char *terms;
static int columns;

struct tally {
	uint64_t rows, sum;
};

static uint64_t sum_text(const void *text, size_t length) {
	return length ? length + ((const unsigned char *)text)[length - 1] : 0;
}

static uint64_t sum_float(double v) {
	uint64_t bits;
	memcpy(&bits, &v, sizeof bits);
	return bits;
}

static void fail(const char *why) {
	fprintf(stderr, "%s\n", why);
	exit(1);
}

static void take_terms(int argc, char **argv) {
	if (argc != 7 || strlen(argv[6]) > MOST_COLUMNS) {
		fail("usage: HOST PORT USER PASSWORD QUERY TERMS");
	}
	terms = argv[6];
	columns = strlen(terms);
}

static int64_t cpu_nanoseconds(void) {
	struct timespec t;
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
	return (int64_t)t.tv_sec * 1000000000 + t.tv_nsec;
}

static void take_turns(struct tally (*read_rows)(void)) {
	while (getchar() == '\n') {
		int64_t start = cpu_nanoseconds();
		struct tally t = read_rows();
		printf("%llu %llu %lld\n", (unsigned long long)t.rows, (unsigned long long)t.sum, (long long)(cpu_nanoseconds() - start));
		fflush(stdout);
	}
}
