/* Reads hits with FreeTDS's DB-Library, in 32 KiB packets, straight from its row buffer. */
#include <string.h>
#include <sybdb.h>

#include "turns.h"

static DBPROCESS *connection;
static const char *query;

static struct tally read_hits(void) {
	if (dbcmd(connection, query) == FAIL || dbsqlexec(connection) == FAIL) {
		fail("the query failed");
	}
	struct tally t = {0};
	while (dbresults(connection) == SUCCEED) {
		while (dbnextrow(connection) == REG_ROW) {
			uint32_t ids[HIT_COLUMNS];
			for (int i = 0; i < HIT_COLUMNS; i++) {
				memcpy(&ids[i], dbdata(connection, i + 1), sizeof ids[i]);
			}
			add_hit(&t, ids);
		}
	}
	return t;
}

int main(int argc, char **argv) {
	if (argc != 6) {
		fail("usage: HOST PORT USER PASSWORD QUERY");
	}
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
	take_turns(read_hits);
}
