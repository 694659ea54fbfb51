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

// Upsert has a bulk write update the row that has the same key, where there is one. The key's columns
// must be just those of the table's primary key, or of a unique index. Rows take effect in their
// order, so of two with one key the last stays. The count that is returned is of the source's rows.
//
// Columns without a field keep their values. A clash on another unique key is an error, as are
// a NULL in the key and an ID that differs from the updated row's. A row that leaves a part of its
// key to the server, as with a zero ID, is inserted.
func Upsert(key ...string) Option { return upsert(slices.Clone(key)) }

type upsert []string

func (key upsert) apply(s *settings) (string, calls) {
	s.key = append([]string{}, key...)
	return "Upsert", bulkWrites
}

// Returning has [Insert] set these columns' fields to what the server stored, such as the IDs that
// it gave. The rows must be pointers, as [Pointers] yields, or maps. They change only if the write
// succeeds. Where such a field is zero, a new row gets the column's default, and an updated row
// keeps its value, unless the field is tagged omitzero.
//
// MySQL, unlike MariaDB, can give back only an AUTO_INCREMENT column, and takes a round trip for each row.
func Returning(columns ...string) Option { return returning(slices.Clone(columns)) }

type returning []string

func (columns returning) apply(s *settings) (string, calls) {
	s.returning = append([]string{}, columns...)
	return "Returning", bulkWrites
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
	key, returning      []string // nil without their options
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
