package mysql

import (
	"errors"
	"sync/atomic"
)

// A Logger hears of faults that no call can return, such as why an idle connection
// was dropped. A *[log.Logger] is one.
type Logger interface {
	Print(v ...any)
}

// NopLogger is a [Logger] that says nothing. It is the default.
type NopLogger struct{}

// Print does nothing.
func (*NopLogger) Print(...any) {}

var chosenLogger atomic.Pointer[Logger]

// SetLogger sets the [Logger] of configurations that are made from now on.
func SetLogger(logger Logger) error {
	if logger == nil {
		return errors.New("mysql: SetLogger needs a logger: pass &NopLogger{} for silence")
	}
	chosenLogger.Store(&logger)
	return nil
}

func defaultLogger() Logger {
	if logger := chosenLogger.Load(); logger != nil {
		return *logger
	}
	return &NopLogger{}
}
