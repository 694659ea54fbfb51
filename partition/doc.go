// Package partition reads a table or a query in parallel, each row exactly once.
//
// [Split] cuts the range of an integer or time column into parts, and
// [Plan.Read] reads them over several connections:
//
//	plan, err := partition.Split(ctx, db, partition.Source{Table: "hits"}, 8)
//	if err != nil {
//		return err
//	}
//	err = plan.Read(ctx, db, partition.Options{}, func(ctx context.Context, conn *sql.Conn, part partition.Part) error {
//		for hit, err := range millrace.Query[Hit](ctx, conn, part.Query) {
//			...
//		}
//	})
//
// A [Part] is only a number and a statement, so it can be stored, or handed to
// another machine that runs it on a connection of its own.
//
// # What is read
//
// Every value of the column belongs to exactly one part: NULL, and values
// outside the range that Split saw, too. So a table that does not change is
// always read exactly.
//
// A table that does change is read as it was at one moment. Read starts all of its
// connections on one snapshot: PostgreSQL exports it, and on MySQL and MariaDB it takes a
// short lock on the tables that are read. Where it cannot, as on SQL Server, it uses one connection,
// unless [Options.PreferSpeed] is set. Parts that run on other machines each see a
// moment of their own.
//
// # Splitting
//
// The column is an integer, a decimal without places, a date, or a date and time. The first
// part takes NULL and everything below its bound, and the last everything above. A range
// with fewer values than parts gives fewer parts. Without [Source.Columns] a part is a
// SELECT *, which leaves out invisible columns. The pool may be another driver's.
//
// Ranges of pages, which PostgreSQL 14 and later read directly, are right only within one
// snapshot, as an update moves a row. A MySQL TIMESTAMP is refused unless the session is in
// UTC or at a fixed offset, because other zones repeat an hour. For a query, only MySQL is
// asked about indexes, and only whether a part can use any.
//
// Each part runs a query as a derived table, under a condition on the column. Joins, UNION,
// DISTINCT and GROUP BY keep their meaning, though the server may work them out whole for
// each part. These would not, and are an [ErrUnrepeatable] in a Query or a Where:
//
//   - LIMIT, TOP, OFFSET, FETCH, TABLESAMPLE, ROWNUM() and DISTINCT ON, at any depth, as
//     each run may choose other rows;
//   - OVER, as each run may number tied rows differently;
//   - ORDER BY on the whole query, as parts arrive in any order;
//   - RAND(), UUID(), NOW(), 'today' and their like, and :=, which give other values each
//     time;
//   - INTO, a second statement, /*! */, and anything but a SELECT;
//   - WITH on SQL Server, where it cannot stand in a derived table. Make it a view.
//
// Split does not see inside views and stored functions, which must give the same rows each
// time.
//
// # Locks
//
// On PostgreSQL writers go on, while TRUNCATE and ALTER TABLE wait.
//
// On MySQL each connection starts its snapshot under LOCK TABLES ... READ, which holds
// writers for three round trips on each. The lock covers the tables that a query, a Where
// or a view names, and the server confirms that none is missing. Read waits at most five
// seconds for each table, and its writers queue behind it meanwhile. Read takes one
// connection instead when:
//
//   - the user lacks LOCK TABLES, or SHOW VIEW on a view;
//   - an open transaction that wrote to a table outlasts that wait;
//   - a query names a table twice without different aliases, which LOCK TABLES needs;
//   - a query or a view calls a stored function, which may read any table;
//   - the connections lead to different servers, or to a Galera node.
//
// A table without snapshots, such as a MyISAM one, stays locked until the read ends.
// Without the privilege for that, only a plan of one part can be read. The catalogue does
// not say which tables a stored function reads, nor without SHOW VIEW which a view does.
// Those are taken to have snapshots, unless the user can see a table without them in the
// view's database.
//
// On SQL Server, Read uses one SNAPSHOT transaction if the tables' databases have
// ALLOW_SNAPSHOT_ISOLATION, or a lone statement if they have READ_COMMITTED_SNAPSHOT and
// the plan has one part. Otherwise it uses one SERIALIZABLE transaction, with a shared lock
// on each table. A hint in your SQL, such as NOLOCK, overrides that.
//
// Under [Options.PreferSpeed], a row that exists throughout and keeps its key is read once.
// On SQL Server that is as true as it is of any one SELECT at the session's isolation
// level. A database snapshot (CREATE DATABASE ... AS SNAPSHOT OF) does not change, and so
// is read exactly.
//
// # Connections
//
// Read takes one connection more than it reads on, for the lock. While it has them they
// have no limit on a result's rows, and on MySQL idle and network timeouts of a day, so
// that a slow reader is not cut off. They keep the pool's time zone and character set.
// Afterwards Read puts their settings back, or else, and always on SQL Server, closes them.
// Under PreferSpeed, a Read that has lost all of them goes on over a new one, and warns.
//
// A worker elsewhere runs [Part.Query] with the arguments that Split was given and the same
// time zone, and must lift any sql_select_limit.
package partition
