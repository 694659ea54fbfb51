package jsonl

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/format/internal/cells"
	"github.com/millrace/millrace/format/internal/exact"
)

// A state is where in a file's syntax a splitter is.
type state uint8

const (
	atStart    state = iota
	inLines          // of JSON Lines
	inObjects        // that take several lines, with no array around them
	atFirst          // after an array's bracket
	atNext           // after a comma
	afterRow         // in an array
	afterArray       // where only space may follow
)

var errIncomplete = errors.New("the row goes on past the text at hand")

// A splitter finds where rows start and end.
type splitter struct {
	in    *cells.Input
	state state
}

// next moves the input to the start of a row and returns the row's end, or
// io.EOF. Until pass is called it returns the same row.
func (s *splitter) next() (end int, err error) {
	in := s.in
	for ; in.At < len(in.Data); in.At++ {
		switch b := in.Data[in.At]; {
		case b == '\n':
			in.Line++
		case isSpace(b):
		case s.state == inLines:
			return s.endOfLine()
		case s.state == atStart && b == '[':
			s.state = atFirst
		case s.state == atStart:
			return s.start()
		case s.state == afterRow && b == ',':
			s.state = atNext
		case (s.state == afterRow || s.state == atFirst) && b == ']':
			s.state = afterArray
		case s.state == afterRow:
			return 0, s.unexpected("a comma or ]")
		case s.state == afterArray:
			return 0, s.unexpected("the end of the file")
		case b != '{':
			return 0, s.unexpected("an object, which each row must be")
		default:
			return s.endOfObject()
		}
	}
	switch {
	case !in.EOF:
		return 0, errIncomplete
	case s.state == atFirst || s.state == atNext || s.state == afterRow:
		return 0, errors.New("the array is never closed; the file may have been cut short")
	}
	return 0, io.EOF
}

// start tells JSON Lines from objects that are laid out in any other way, as jq or an old Mac does.
func (s *splitter) start() (int, error) {
	in := s.in
	if s.state = inLines; in.Data[in.At] != '{' {
		return s.next()
	}
	end := endOfNested(in.Data, in.At)
	if (end < 0 || end+2 > len(in.Data)) && !in.EOF {
		s.state = atStart
		return 0, errIncomplete
	}
	if end >= 0 && (bytes.IndexByte(in.Data[in.At:end], '\n') >= 0 || end+1 < len(in.Data) && in.Data[end] == '\r' && in.Data[end+1] != '\n') {
		s.state = inObjects
	}
	return s.next()
}

func (s *splitter) endOfLine() (int, error) {
	in := s.in
	if i := bytes.IndexByte(in.Data[in.At:], '\n'); i >= 0 {
		return in.At + i, nil
	}
	if !in.EOF {
		return 0, errIncomplete
	}
	return len(in.Data), nil
}

func (s *splitter) endOfObject() (int, error) {
	if end := endOfNested(s.in.Data, s.in.At); end >= 0 {
		return end, nil
	}
	if !s.in.EOF {
		return 0, errIncomplete
	}
	return 0, errors.New("the object is never closed; the file may have been cut short")
}

// pass moves past a row, whose text must still be as the file has it.
func (s *splitter) pass(end int) {
	in := s.in
	if s.state != inLines {
		in.Line += int64(bytes.Count(in.Data[in.At:end], []byte{'\n'}))
	}
	if in.At = end; s.state == atFirst || s.state == atNext {
		s.state = afterRow
	}
}

func (s *splitter) unexpected(wanted string) error {
	return fmt.Errorf("%s stands in place of %s", exact.Show(s.in.Data[s.in.At:]), wanted)
}
