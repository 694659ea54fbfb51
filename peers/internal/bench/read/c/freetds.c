/* Reads with FreeTDS's DB-Library, in 32 KiB packets, straight from its row buffer. */
#include <sybdb.h>

#include "turns.h"

static DBPROCESS *connection;
static const char *query;

static uint64_t sum_value(int column, int type) {
	const BYTE *data = dbdata(connection, column + 1);
	if (!data) {
		return 0;
	}
	switch (terms[column]) {
	case 'i':
		return type == SYBINT4 ? *(const DBINT *)data : *(const DBBIGINT *)data;
	case 'f': {
		double v;
		dbconvert(connection, type, data, -1, SYBFLT8, (BYTE *)&v, sizeof v);
		return sum_float(v);
	}
	case 't': {
		const DBDATETIMEALL *t = (const DBDATETIMEALL *)data; /* days since 1900, and ticks of 100 ns */
		return (t->date - 25567) * (int64_t)86400 + t->time / 10000000 + t->time % 10000000 * 100;
	}
	}
	return sum_text(data, dbdatlen(connection, column + 1));
}

static struct tally read_rows(void) {
	if (dbcmd(connection, query) == FAIL || dbsqlexec(connection) == FAIL) {
		fail("the query failed");
	}
	struct tally t = {0};
	while (dbresults(connection) == SUCCEED) {
		int types[MOST_COLUMNS];
		for (int i = 0; i < columns && i < dbnumcols(connection); i++) {
			types[i] = dbcoltype(connection, i + 1);
		}
		for (; dbnextrow(connection) == REG_ROW; t.rows++) {
			for (int i = 0; i < columns; i++) {
				t.sum += sum_value(i, types[i]);
			}
		}
	}
	return t;
}

int main(int argc, char **argv) {
	take_terms(argc, argv);
	char server[256];
	snprintf(server, sizeof server, "%s:%s", argv[1], argv[2]);
	query = argv[5];
	dbinit();
	LOGINREC *login = dblogin();
	DBSETLUSER(login, argv[3]);
	DBSETLPWD(login, argv[4]);
	DBSETLPACKET(login, 32767);
	DBSETLVERSION(login, DBVERSION_74);
	if (!(connection = dbopen(login, server))) {
		fail("the login failed");
	}
	take_turns(read_rows);
}
