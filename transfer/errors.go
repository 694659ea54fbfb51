package transfer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/internal/dialect"
)

// Test for these with [errors.Is].
var (
	// ErrInvalid says that a call's arguments make no sense, alone or together. Nothing was written.
	ErrInvalid = errors.New("transfer: invalid arguments")
	// ErrCut says that the server cut a value or a result short with only a warning,
	// as MySQL does with a long GROUP_CONCAT.
	ErrCut = dialect.ErrCut
)

// An OptionError is a failure that an option causes or would settle.
type OptionError struct {
	// Options are the fields that the message names, of the call's options or its [Source].
	Options []string

	layout string
	args   []any
	causes []error
}

// An option is a field's name, as an argument of [optionf].
type option string

// optionf is [fmt.Errorf] for a message that names options. It wraps every error among args.
func optionf(layout string, args ...any) error {
	e := &OptionError{layout: layout, args: args}
	for _, arg := range args {
		switch arg := arg.(type) {
		case option:
			e.Options = append(e.Options, string(arg))
		case error:
			e.causes = append(e.causes, arg)
			if inner, ok := errors.AsType[*OptionError](arg); ok {
				e.Options = append(e.Options, inner.Options...)
			}
		}
	}
	return e
}

// invalidf is optionf for an [ErrInvalid].
func invalidf(layout string, args ...any) error { return also(ErrInvalid, optionf(layout, args...)) }

// also makes an error of optionf wrap a cause that its message does not repeat.
func also(cause, err error) error {
	e, _ := errors.AsType[*OptionError](err)
	e.causes = append(e.causes, cause)
	return e
}

// Error names the options as Go does.
func (e *OptionError) Error() string { return e.describe(goName) }

// Unwrap returns the causes.
func (e *OptionError) Unwrap() []error { return e.causes }

func (e *OptionError) describe(name func(string) string) string {
	args := slices.Clone(e.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case option:
			args[i] = name(string(arg))
		case error:
			args[i] = Describe(arg, name)
		}
	}
	return fmt.Sprintf(e.layout, args...)
}

func goName(field string) string { return field }

// Describe returns an error's message with each option under the name that a
// program's own users know it by, such as a flag. Name is given a field, such as "DateOrder".
func Describe(err error, name func(field string) string) string {
	message := err.Error()
	if e, ok := errors.AsType[*OptionError](err); ok {
		return strings.Replace(message, e.Error(), e.describe(name), 1)
	}
	if e, ok := errors.AsType[*format.Error](err); ok {
		return strings.Replace(message, e.Error(), withRemedies(e).describe(name), 1)
	}
	return message
}

// inGoTerms gives the remedies of a format's error the names of their fields.
func inGoTerms(err error) error {
	e, ok := errors.AsType[*format.Error](err)
	if _, worded := errors.AsType[*OptionError](err); !ok || worded || len(e.Remedies) == 0 {
		return err
	}
	worded := withRemedies(e)
	if before, after, found := strings.Cut(err.Error(), e.Error()); found {
		worded.layout, worded.args = "%s"+worded.layout+"%s", slices.Concat([]any{before}, worded.args, []any{after})
	}
	worded.causes = []error{err}
	return worded
}

// withRemedies reads remedies as [format.Error] defines them: "date-order dmy" is DateOrder dmy.
func withRemedies(e *format.Error) *OptionError {
	bare := *e
	bare.Remedies = nil
	worded, joint := &OptionError{layout: "%s", args: []any{bare.Error()}}, "; use "
	for _, remedy := range e.Remedies {
		spelled, _, _ := strings.Cut(remedy, " ")
		field := ""
		for word := range strings.SplitSeq(spelled, "-") {
			field += strings.ToUpper(word[:1]) + word[1:]
		}
		worded.layout, joint = worded.layout+joint+"%s%s", " or "
		worded.Options, worded.args = append(worded.Options, field), append(worded.args, option(field), remedy[len(spelled):])
	}
	return worded
}

// A DataError is a file, or something in one, that was refused.
type DataError struct {
	File string // its path, or empty for a reader
	Err  error  // the cause: a [*format.Error] if the line or the row is known
}

// Error returns the file and the cause.
func (e *DataError) Error() string {
	if e.File == "" {
		return e.Err.Error()
	}
	return e.File + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *DataError) Unwrap() error { return e.Err }

// An UnfinishedError is the failure of an export to a folder whose finished parts
// are kept for [ExportOptions.Resume].
type UnfinishedError struct {
	Folder           string // where they are
	PartsDone, Parts int
	Err              error // the cause
}

// Error returns the message of the cause.
func (e *UnfinishedError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *UnfinishedError) Unwrap() error { return e.Err }
