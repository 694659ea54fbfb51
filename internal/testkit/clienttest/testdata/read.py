"""Prints the rows of statements, read by one client with its default settings.

Usage: read.py CLIENT PORT STATEMENT...
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Rows = Iterator[Sequence[object]]


def through_dbapi(connection: Any, statements: Iterable[str]) -> Rows:
    for statement in statements:
        cursor = connection.cursor()
        cursor.execute(statement)
        yield from cursor.fetchall()
        cursor.close()
        connection.commit()
    connection.rollback()
    connection.close()


def through_sqlalchemy(url: str, statements: Iterable[str]) -> Rows:
    import sqlalchemy

    engine = sqlalchemy.create_engine(url)
    for statement in statements:
        with engine.begin() as connection:
            yield from connection.execute(sqlalchemy.text(statement))


def read(client: str, port: int, statements: Iterable[str]) -> Rows:
    login: dict[str, Any] = {"host": "127.0.0.1", "port": port, "user": "demo", "password": "demo", "database": "demo"}
    if client == "pymysql":
        import pymysql

        connection = pymysql.connect(**login)
        assert not connection.get_autocommit()
        return through_dbapi(connection, statements)
    if client == "mysql.connector":
        import mysql.connector

        connector = mysql.connector.connect(**login)
        assert not connector.autocommit
        return through_dbapi(connector, statements)
    return through_sqlalchemy(f"{client}://demo:demo@127.0.0.1:{port}/demo", statements)


for row in read(sys.argv[1], int(sys.argv[2]), sys.argv[3:]):
    print(*row, sep="\t")
