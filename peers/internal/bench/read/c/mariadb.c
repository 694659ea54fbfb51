/* Reads with libmariadb: prepared, unbuffered, into bound variables that each row overwrites. */
#include <mariadb/mysql.h>

#include "turns.h"

static MYSQL_STMT *statement;

static struct value {
	my_bool is_null;
	unsigned long length;
	union {
		uint64_t integer;
		uint32_t narrow;
		double real;
		MYSQL_TIME time;
		char text[LONGEST_TEXT];
	};
} values[MOST_COLUMNS];

static uint64_t sum_time(const MYSQL_TIME *t) {
	unsigned early = t->month < 3, year = t->year - early, month = t->month + 12 * early - 3; /* from March */
	int64_t days = (int64_t)(365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + t->day) - 719469;
	return days * 86400 + t->hour * 3600 + t->minute * 60 + t->second + t->second_part * 1000;
}

static struct tally read_rows(void) {
	if (mysql_stmt_execute(statement)) {
		fail(mysql_stmt_error(statement));
	}
	MYSQL_RES *described = mysql_stmt_result_metadata(statement);
	MYSQL_BIND binds[MOST_COLUMNS];
	for (int i = 0; i < columns; i++) {
		/* An integer keeps its own type, which spares a conversion, and fills the low bytes of a zero. */
		MYSQL_FIELD *field = mysql_fetch_field_direct(described, i);
		enum enum_field_types type = terms[i] == 'i' ? field->type : terms[i] == 'f' ? MYSQL_TYPE_DOUBLE : terms[i] == 't' ? MYSQL_TYPE_DATETIME : MYSQL_TYPE_STRING;
		binds[i] = (MYSQL_BIND){.buffer_type = type, .buffer = values[i].text, .buffer_length = LONGEST_TEXT,
			.length = &values[i].length, .is_null = &values[i].is_null, .is_unsigned = (field->flags & UNSIGNED_FLAG) != 0};
	}
	mysql_free_result(described);
	if (mysql_stmt_bind_result(statement, binds)) {
		fail(mysql_stmt_error(statement));
	}
	struct tally t = {0};
	int status;
	for (; (status = mysql_stmt_fetch(statement)) == 0; t.rows++) {
		for (int i = 0; i < columns; i++) {
			const struct value *v = &values[i];
			if (v->is_null) {
				continue;
			} else if (terms[i] == 'i') {
				t.sum += binds[i].buffer_type == MYSQL_TYPE_LONG ? v->narrow : v->integer;
			} else {
				t.sum += terms[i] == 'f' ? sum_float(v->real) : terms[i] == 't' ? sum_time(&v->time) : sum_text(v->text, v->length);
			}
		}
	}
	if (status != MYSQL_NO_DATA) {
		fail(mysql_stmt_error(statement));
	}
	return t;
}

int main(int argc, char **argv) {
	take_terms(argc, argv);
	MYSQL *connection = mysql_init(NULL);
	if (!mysql_real_connect(connection, argv[1], argv[3], argv[4], NULL, atoi(argv[2]), NULL, 0)) {
		fail(mysql_error(connection));
	}
	statement = mysql_stmt_init(connection);
	if (mysql_stmt_prepare(statement, argv[5], strlen(argv[5]))) {
		fail(mysql_stmt_error(statement));
	}
	take_turns(read_rows);
}
