package millrace

import (
	"fmt"
	"slices"
)

// An Option changes how a call works. Among a query's arguments it is not sent
// to the server. A call refuses an option that is meant for another.
type Option interface {
	// apply changes the settings, and returns the option's name and the calls that take it.
	apply(*settings) (name string, takenBy calls)
}

// A flag is an option without a value.
type flag uint8

const (
	// IgnoreExtraColumns lets a read into structs skip the columns that match no field.
	IgnoreExtraColumns flag = iota
	// IgnoreMissingColumns lets a read into structs leave zero the fields that match no column.
	IgnoreMissingColumns
	// WithoutTransactions lets a bulk write go to a table that cannot roll back,
	// such as MyISAM. A failure then leaves the rows before it in the table.
	WithoutTransactions
)

func (f flag) apply(s *settings) (string, calls) {
	switch f {
	case IgnoreExtraColumns:
		s.extraColumns = true
		return "IgnoreExtraColumns", structReads
	case IgnoreMissingColumns:
		s.missingColumns = true
		return "IgnoreMissingColumns", structReads
	default:
		s.withoutTransactions = true
		return "WithoutTransactions", bulkWrites
	}
}

// calls describes a family of functions to their user.
type calls string

const (
	structReads calls = "reads into structs"
	frameReads  calls = "reads of frames"
	bulkWrites  calls = "bulk writes"
)

// settings are what a call's options say.
type settings struct {
	leniency
	withoutTransactions bool
}

// leniency is the ways in which a result's columns may differ from a struct's fields.
type leniency struct{ extraColumns, missingColumns bool }

func settle(call calls, options []Option) (settings, error) {
	if len(options) == 0 {
		return settings{}, nil
	}
	var s settings
	for _, o := range options {
		if o == nil {
			continue
		}
		if name, takenBy := o.apply(&s); takenBy != call {
			return s, fmt.Errorf("millrace: %s is an option of %s, not of %s; leave it out", name, takenBy, call)
		}
	}
	return s, nil
}

// takeOptions parts a query's options from the arguments that go to the server.
func takeOptions(args []any) (options []Option, rest []any) {
	for _, arg := range args {
		if o, ok := arg.(Option); ok {
			options = append(options, o)
		}
	}
	if options == nil {
		return nil, args
	}
	return options, slices.DeleteFunc(slices.Clone(args), func(arg any) bool {
		_, ok := arg.(Option)
		return ok
	})
}
