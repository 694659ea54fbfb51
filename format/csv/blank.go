package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/format/internal/header"
	"github.com/millrace/millrace/frame"
)

// blanks tells a spreadsheet's blank rows from rows of NULLs and empty strings.
type blanks struct {
	blankRows  string // as the option; empty if it is open
	keepSpaces bool   // a row with spaces in a text column is no blank
	guessed    bool   // keeping them is not the caller's choice, and has not been reported
	skipped    cells.Lines
}

func isText(f frame.Field) bool { return f.Kind == frame.String }

// chooseBlanks settles what the option leaves open, by what the writer would
// have made. plain says that the file has the writer's line ends and no title.
func (s *source) chooseBlanks(option string, plain bool) {
	if s.blankRows = option; option != "" {
		return
	}
	s.keepSpaces = plain
	marked := len(s.markers) > 0 && !slices.Contains(s.markers, "")
	switch {
	case !plain:
		s.blankRows = format.SkipBlankRows
	case s.unquoted || s.backslash: // nothing else can spell such a row
		s.blankRows, s.guessed = format.KeepBlankRows, !s.backslash
	case marked || slices.ContainsFunc(s.fields, func(f frame.Field) bool { return f.NotNull }):
		s.blankRows = format.SkipBlankRows
	case s.width > 1 && !slices.ContainsFunc(s.fields, hasNullMark):
		s.blankRows, s.guessed = format.KeepBlankRows, true
	}
}

// hasNullMark reports whether the writer could mark a row of NULLs in this field.
func hasNullMark(f frame.Field) bool {
	return f.Kind != frame.String && f.Kind != frame.Bytes && f.Kind != frame.Variant
}

// isBlank reports whether the record is a blank row, and notes it if so.
func (s *source) isBlank() (bool, error) {
	quoted, single := 0, s.width == 1
	for i, cell := range s.record {
		value := s.in.Data[cell.Start:cell.End]
		if len(value) > 0 && (cell.Form == cells.Quoted || len(bytes.TrimSpace(value)) > 0 || s.spacesCount(i)) {
			return false, nil
		}
		if cell.Form == cells.Quoted {
			quoted++
		}
	}
	blank := s.blankRows == format.SkipBlankRows
	switch {
	case quoted > 0: // a row of empty strings, or the writer's row of NULLs, unless everything is quoted
		blank = quoted == len(s.record) && !single && s.blankRows != format.KeepBlankRows &&
			slices.ContainsFunc(s.fields, func(f frame.Field) bool { return f.Kind != 0 && !isText(f) })
	case len(s.record) < s.width:
		blank = true
	case s.blankRows == "" && !single:
		return false, &format.Error{
			Line:     s.in.Line,
			Err:      errors.New("the row is ambiguous: all its fields are empty, so it could be a blank row or a row of NULLs"),
			Remedies: []string{"blank-rows skip", "blank-rows keep"},
		}
	case s.guessed && s.warn != nil:
		s.guessed = false
		s.warn(fmt.Sprintf("line %d has only empty fields, and like any other such line is read as a row; the option blank-rows can skip them", s.in.Line))
	}
	if blank {
		s.skipped.Add(s.in.Line, s.in.Line)
	}
	return blank, nil
}

// spacesCount reports whether nothing but spaces is a value at a position.
func (s *source) spacesCount(position int) bool {
	if s.width == 1 && s.blankRows != format.SkipBlankRows {
		return true
	}
	i, chosen := slices.BinarySearch(s.positions, position)
	return s.keepSpaces && chosen && len(s.record) == s.width && isText(s.fields[i])
}

// skipBetween notes the blank lines from a line to the last of some records.
func (s *source) skipBetween(line int64, records []header.Record) {
	for _, r := range records {
		if line < r.Line {
			s.skipped.Add(line, r.Line-1)
		}
		line = r.Line + int64(r.Lines)
	}
}
