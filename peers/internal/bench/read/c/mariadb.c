/* Reads hits with libmariadb: prepared, unbuffered, into bound integers. */
#include <mariadb/mysql.h>
#include <string.h>

#include "turns.h"

static MYSQL_STMT *statement;

static struct tally read_hits(void) {
	uint32_t ids[HIT_COLUMNS];
	MYSQL_BIND binds[HIT_COLUMNS] = {0};
	for (int i = 0; i < HIT_COLUMNS; i++) {
		binds[i] = (MYSQL_BIND){.buffer_type = MYSQL_TYPE_LONG, .buffer = &ids[i], .is_unsigned = 1};
	}
	if (mysql_stmt_execute(statement) || mysql_stmt_bind_result(statement, binds)) {
		fail(mysql_stmt_error(statement));
	}
	struct tally t = {0};
	int status;
	while ((status = mysql_stmt_fetch(statement)) == 0) {
		add_hit(&t, ids);
	}
	if (status != MYSQL_NO_DATA) {
		fail(mysql_stmt_error(statement));
	}
	return t;
}

int main(int argc, char **argv) {
	if (argc != 6) {
		fail("usage: HOST PORT USER PASSWORD QUERY");
	}
	MYSQL *connection = mysql_init(NULL);
	if (!mysql_real_connect(connection, argv[1], argv[3], argv[4], NULL, atoi(argv[2]), NULL, 0)) {
		fail(mysql_error(connection));
	}
	statement = mysql_stmt_init(connection);
	if (mysql_stmt_prepare(statement, argv[5], strlen(argv[5]))) {
		fail(mysql_stmt_error(statement));
	}
	take_turns(read_hits);
}
