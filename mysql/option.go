package mysql

import (
	"context"
	"fmt"
	"time"
)

// An Option changes a [Config]; pass it to [Config.Apply].
type Option func(*Config) error

func option(change func(*Config)) Option {
	return func(cfg *Config) error {
		change(cfg)
		return nil
	}
}

func countOption(name string, n int, change func(*Config)) Option {
	if n < 0 {
		return func(*Config) error { return fmt.Errorf("mysql: %s(%d): the number must not be negative", name, n) }
	}
	return option(change)
}

// AddParam sets a session variable on connecting, after all those set so far.
// The value is SQL: quote strings.
func AddParam(name, value string) Option {
	return option(func(cfg *Config) { cfg.addParam(name, value) })
}

// BeforeConnect has fn called before each new connection, with a copy of the
// configuration that it may change: to supply a fresh password, for instance.
// If fn changes Addr, it must change TLS.ServerName to match. With several hosts it
// is called for each that is tried, with that one in Addr.
func BeforeConnect(fn func(context.Context, *Config) error) Option {
	return option(func(cfg *Config) { cfg.beforeConnect = fn })
}

// Charset sets the connection's character set and, unless it is empty, its collation.
func Charset(charset, collation string) Option {
	return option(func(cfg *Config) { cfg.charsets, cfg.Collation = []string{charset}, collation })
}

// EnableCompression compresses the connection: with zstd if the server has it and
// the program imports package mysql/zstd, and otherwise with zlib.
func EnableCompression(yes bool) Option {
	return option(func(cfg *Config) { cfg.compress = yes })
}

// OIDCToken logs in with an OpenID Connect token in place of a password. It needs
// TLS, and [Config.FormatDSN] leaves it out. Apply it in [BeforeConnect] to renew it.
func OIDCToken(token string) Option {
	if token == "" {
		return func(*Config) error { return ErrOpenIDConnectToken }
	}
	return option(func(cfg *Config) { cfg.oidcToken = token })
}

// TimeTruncate rounds [time.Time] arguments down to a multiple of d.
func TimeTruncate(d time.Duration) Option {
	return option(func(cfg *Config) { cfg.timeTruncate = d })
}

// TinyInt1IsBool makes signed TINYINT(1) columns read as bool.
func TinyInt1IsBool(yes bool) Option {
	return option(func(cfg *Config) { cfg.tinyInt1IsBool = yes })
}

// Location sets [Config.Loc]. Unlike assigning to that, it can say that times are in
// UTC though the session is not.
func Location(loc *time.Location) Option {
	return option(func(cfg *Config) { cfg.Loc, cfg.locNamed = loc, true })
}

// KillQueryOnCancel says whether a cancelled context stops the statement on the server,
// with a KILL sent over a second connection. It is on by default. Without it the
// driver only hangs up, and the server may go on to finish and commit the statement.
func KillQueryOnCancel(yes bool) Option {
	return option(func(cfg *Config) { cfg.noKill = !yes })
}

// Pipeline says whether the statements of a pipeline go out together, which is the
// default. Turn it off for a proxy that cannot take several commands at once.
func Pipeline(yes bool) Option {
	return option(func(cfg *Config) { cfg.noPipeline = !yes })
}

// RequireWritable turns down a server that has read_only, super_read_only or innodb_read_only
// on: the next host is tried, and failing that the error is an [ErrReadOnly]. A pooled connection
// asks again before it is reused, at most once a second, or at once when its host has refused a
// write. Outside a transaction, a write that was so refused is sent again on another connection.
func RequireWritable(yes bool) Option {
	return option(func(cfg *Config) { cfg.requireWritable = yes })
}

// ResetConnection returns a pooled connection to its state after login before each
// reuse: variables, temporary tables, locks and the default database. It costs three
// or four round trips, and empties the statement cache.
func ResetConnection(yes bool) Option {
	return option(func(cfg *Config) { cfg.resetConnection = yes })
}

// StatementCache sets how many prepared statements each connection keeps for
// reuse. The default is 64, and 0 turns the cache off.
func StatementCache(statements int) Option {
	return countOption("StatementCache", statements, func(cfg *Config) { cfg.statementCache.set(statements) })
}

// MaxRowSize sets the size of the largest row, and so the largest value, that is
// accepted from the server. 0 means the default, 1 GiB.
func MaxRowSize(bytes int) Option {
	return countOption("MaxRowSize", bytes, func(cfg *Config) { cfg.maxRowSize = bytes })
}

// MaxColumns sets how many columns a result may have. 0 means the default, 65,535.
func MaxColumns(columns int) Option {
	return countOption("MaxColumns", columns, func(cfg *Config) { cfg.maxColumns = columns })
}

// MaxLoginRounds sets how many messages the server may send while it
// authenticates us. 0 means the default, 16.
func MaxLoginRounds(rounds int) Option {
	return countOption("MaxLoginRounds", rounds, func(cfg *Config) { cfg.maxLoginRounds = rounds })
}
