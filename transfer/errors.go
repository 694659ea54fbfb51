package transfer

import (
	"errors"
	"fmt"
	"reflect"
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

// Describe returns an error's message for a program's own users: without this module's
// name, and with each option under the name that they know it by, such as a flag.
// Name is given a field, such as "DateOrder".
func Describe(err error, name func(field string) string) string {
	var causes []error
	switch e := err.(type) { //nolint:errorlint // each link of the chain words itself
	case *OptionError:
		return e.describe(name)
	case *format.Error:
		return describeRemedies(e, name)
	case refusal:
		return describeRefusal(e)
	case interface{ Unwrap() error }:
		causes = []error{e.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = e.Unwrap()
	}
	// Any other wrapper, such as fmt.Errorf's, has only a finished message that quotes its causes.
	message := err.Error()
	for _, cause := range causes {
		if cause != nil {
			message = strings.Replace(message, cause.Error(), Describe(cause, name), 1)
		}
	}
	return strings.TrimPrefix(message, "millrace: ")
}

// A refusal is PostgreSQL's error, whose package a program with another driver must not link.
type refusal interface {
	error
	SQLState() string
}

// describeRefusal adds what the error's message leaves out, such as the key that a constraint refused.
func describeRefusal(e refusal) string {
	const canceled = "57014"
	message := e.Error()
	if fields := reflect.Indirect(reflect.ValueOf(e)); fields.Kind() == reflect.Struct {
		for _, name := range []string{"Detail", "Hint"} {
			if more := fields.FieldByName(name); more.Kind() == reflect.String && more.Len() > 0 {
				message += fmt.Sprintf("; %s: %.1000s", strings.ToUpper(name), strings.ReplaceAll(strings.TrimSuffix(more.String(), "."), "\n", " "))
			}
		}
	}
	if e.SQLState() == canceled {
		message += "; if the server's time limit ended it, add statement_timeout=0 to the URL"
	}
	return message
}

func describeRemedies(e *format.Error, name func(string) string) string {
	worded := *e
	if worded.Remedies = nil; e.Err != nil {
		worded.Err = errors.New(Describe(e.Err, name))
	}
	for _, remedy := range e.Remedies {
		field, value := splitRemedy(remedy)
		worded.Remedies = append(worded.Remedies, name(field)+value)
	}
	return worded.Describe("")
}

// splitRemedy reads a remedy as [format.Error] defines it: "date-order dmy" is DateOrder and " dmy".
// A flag that is given once for each element has its field's name in the singular.
func splitRemedy(remedy string) (field, value string) {
	flag, _, _ := strings.Cut(remedy, " ")
	for _, ending := range []string{"", "s"} {
		wanted := strings.ReplaceAll(flag, "-", "") + ending
		for _, options := range []reflect.Type{reflect.TypeFor[format.ReadOptions](), reflect.TypeFor[format.WriteOptions](), reflect.TypeFor[LoadOptions]()} {
			if found, ok := options.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, wanted) }); ok {
				return found.Name, remedy[len(flag):]
			}
		}
	}
	return flag, remedy[len(flag):]
}

// inGoTerms makes an OptionError of a format's error that has remedies.
func inGoTerms(err error) error {
	e, ok := errors.AsType[*format.Error](err)
	if _, worded := errors.AsType[*OptionError](err); !ok || worded || len(e.Remedies) == 0 {
		return err
	}
	worded := &OptionError{layout: "%s", args: []any{err}, causes: []error{err}}
	for _, remedy := range e.Remedies {
		field, _ := splitRemedy(remedy)
		worded.Options = append(worded.Options, field)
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
