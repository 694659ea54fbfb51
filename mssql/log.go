package mssql

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/mssql/msdsn"
)

// Logger receives the lines that a connection string's "log" key asks for.
// A *log.Logger is one.
type Logger interface {
	Printf(format string, v ...any)
	Println(v ...any)
}

// ContextLogger is like [Logger], and is also given each line's category and
// the context of the call that caused it.
type ContextLogger interface {
	Log(ctx context.Context, category msdsn.Log, msg string)
}

// SetLogger sets the logger of this package's own drivers, which its
// connectors and registered names use. Without one nothing is logged.
func SetLogger(logger Logger) {
	plainDriver.SetLogger(logger)
	rewritingDriver.SetLogger(logger)
}

// SetContextLogger is [SetLogger] for a [ContextLogger]. Each replaces what the other set.
func SetContextLogger(logger ContextLogger) {
	plainDriver.SetContextLogger(logger)
	rewritingDriver.SetContextLogger(logger)
}

// SetLogger sets the logger of d's connections.
func (d *Driver) SetLogger(logger Logger) {
	if logger == nil {
		d.SetContextLogger(nil)
		return
	}
	d.SetContextLogger(lineLogger{logger})
}

// SetContextLogger sets the logger of d's connections.
func (d *Driver) SetContextLogger(logger ContextLogger) { d.logger.Store(&logger) }

func (d *Driver) log(ctx context.Context, category msdsn.Log, msg string) {
	if logger := d.logger.Load(); logger != nil && *logger != nil {
		(*logger).Log(ctx, category, msg)
	}
}

type lineLogger struct{ out Logger }

var linePrefixes = map[msdsn.Log]string{msdsn.LogErrors: "ERROR: ", msdsn.LogRetries: "RETRY: "}

func (l lineLogger) Log(_ context.Context, category msdsn.Log, msg string) {
	l.out.Println(linePrefixes[category] + msg)
}

// logs guards calls of logf, whose arguments would be boxed even if unused.
func (c *Conn) logs(category msdsn.Log) bool { return c.config.LogFlags&category != 0 }

func (c *Conn) logf(ctx context.Context, category msdsn.Log, format string, args ...any) {
	if c.logs(category) {
		c.connector.driver.log(ctx, category, c.logPrefix+fmt.Sprintf(format, args...))
	}
}
