package jsonl

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/columns"
)

// keys gives each of a file's keys a column in the batches.
type keys struct {
	options   format.ReadOptions
	given     map[string][]frame.Field // the options' fields, by their Fold
	names     []string                 // each column's key, as the file first spelled it
	byKey     map[string]int
	byFold    map[string]int
	positions []int // of the chosen columns; nil while more may appear
	hasRows   bool
}

func newKeys(options format.ReadOptions) *keys {
	return &keys{options: options, given: cells.ByFold(options.Fields), byKey: map[string]int{}, byFold: map[string]int{}}
}

func (k *keys) Positions() []int { return k.positions }

func (k *keys) Columns() (fields []frame.Field, err error) {
	switch {
	case len(k.names) > 0:
		fields, k.positions, err = cells.Choose(k.names, k.options)
		return fields, err
	case len(k.options.Fields) == 0 && !k.hasRows:
		return nil, &format.Error{Err: fmt.Errorf("%w: it has no values, so its columns are unknown", columns.ErrEmpty)}
	case len(k.options.Fields) == 0:
		return nil, &format.Error{Err: errors.New("the file has no values, so its columns are unknown")}
	}
	for i, field := range k.options.Fields {
		k.add(field.Name)
		k.positions = append(k.positions, i)
	}
	return slices.Clone(k.options.Fields), nil
}

// find returns a key's column, which it adds if it is new.
func (k *keys) find(key []byte) (int, *format.Error) {
	if column, ok := k.byKey[string(key)]; ok {
		return column, nil
	}
	if len(k.byKey) == cells.MaxColumns {
		return 0, &format.Error{Err: fmt.Errorf("the file has more than %d different keys", cells.MaxColumns)}
	}
	name := string(key)
	if column, ok := k.byFold[cells.Fold(name)]; ok && k.isRespelling(name, k.names[column]) {
		k.byKey[name] = column
		return column, nil
	}
	if k.positions != nil && len(k.options.Columns) == 0 {
		return 0, &format.Error{
			Column: name, Err: errors.New("the key is not in the first rows, which the columns were taken from"),
			Remedies: []string{"infer-rows with more rows"},
		}
	}
	return k.add(name), nil
}

func (k *keys) add(name string) int {
	column := len(k.names)
	k.names, k.byKey[name], k.byFold[cells.Fold(name)] = append(k.names, name), column, column
	return column
}

// isRespelling reports whether two keys that differ in case or spacing can only mean the same field.
func (k *keys) isRespelling(name, other string) bool {
	_, renamed := k.options.Rename[name]
	_, otherRenamed := k.options.Rename[other]
	hasTwin := slices.ContainsFunc(k.given[cells.Fold(name+"_2")], func(f frame.Field) bool { return f.Name == name+"_2" || f.Name == other+"_2" })
	return len(k.given[cells.Fold(name)]) == 1 && !hasTwin && !renamed && !otherRenamed
}
