package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/transfer"
)

// The exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
	exitConnect = 3
	exitData    = 4
	exitDiffers = 5
	exitSignal  = 128 // plus the signal's number
)

// An exitError chooses the exit code.
type exitError struct {
	code int
	error
}

func (e *exitError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error {
	return &exitError{exitUsage, fmt.Errorf(format, args...)}
}

func exitCode(err error) int {
	if chosen, ok := errors.AsType[*exitError](err); ok {
		return chosen.code
	}
	_, inData := errors.AsType[*transfer.DataError](err)
	_, inFile := errors.AsType[*format.Error](err)
	_, inRow := errors.AsType[*millrace.RowError](err)
	const violation = "23" // of a constraint, which the server may check after the last row
	refusal, isRefusal := errors.AsType[*pgconn.PgError](err)
	switch {
	case errors.Is(err, transfer.ErrInvalid):
		return exitUsage
	case inData, inFile, inRow, errors.Is(err, transfer.ErrCut), isRefusal && strings.HasPrefix(refusal.Code, violation):
		return exitData
	case errors.Is(err, transfer.ErrDifferent):
		return exitDiffers
	}
	return exitFailure
}

// blameSignal puts an interruption in the place of what failed for it, unless that
// leaves it open whether rows were stored.
func blameSignal(ctx context.Context, err error) error {
	switch {
	case ctx.Err() == nil:
		return err
	case errors.Is(err, millrace.ErrCommitUnknown):
		return fmt.Errorf("%w: %w", context.Cause(ctx), err)
	}
	return context.Cause(ctx)
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// flagFor returns the flag that sets a field of package transfer's options.
func flagFor(field string) string {
	if field == "Nulls" || field == "DateFormats" || field == "Types" { // each flag gives one
		field = strings.TrimSuffix(field, "s")
	}
	return "--" + strings.ToLower(wordStart.ReplaceAllString(field, "$1-$2"))
}

var holdsPassword = regexp.MustCompile(`(?is):.*@|(password|pwd)\s*=`)

// withoutSecrets hides the arguments that may hold a password. The parser's
// messages repeat one that stood in the wrong place.
func withoutSecrets(message string, args []string) string {
	for _, arg := range args {
		if strings.HasPrefix(arg, "--") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if holdsPassword.MatchString(arg) {
			message = strings.NewReplacer(strconv.Quote(arg), "<URL>", arg, "<URL>").Replace(message)
		}
	}
	return message
}
