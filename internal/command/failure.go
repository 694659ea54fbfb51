package command

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/format"
)

// The exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
	exitConnect = 3
	exitData    = 4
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
	_, inFile := errors.AsType[*format.Error](err)
	_, inRow := errors.AsType[*millrace.RowError](err)
	if inFile || inRow {
		return exitData
	}
	return exitFailure
}

// describe returns an error's message, with the remedies for a file spelled as flags.
func describe(err error) string {
	message := err.Error()
	if inFile, ok := errors.AsType[*format.Error](err); ok {
		return strings.Replace(message, inFile.Error(), inFile.Describe("--"), 1)
	}
	return message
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
