package server

import (
	"errors"
	"math"
	"slices"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/mysql/mysqlrow"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// A RowFormat is one of the two forms of a MySQL row.
type RowFormat uint8

// The forms of a MySQL row.
const (
	TextRows   RowFormat = iota // answer a query
	BinaryRows                  // answer a prepared statement
)

// A MySQLEncoder writes the packets of a result set, for an engine that has its own
// listener. The packets that end the definitions and the rows are the engine's to write.
//
// Its methods append whole packets, numbered from seq, and return the next number. They
// may overwrite dst's spare capacity. An encoder is not safe for concurrent use.
type MySQLEncoder struct {
	fields []frame.Field
	rows   mysqlrow.Encoder
	stream mysqlwire.Stream
}

// NewMySQLEncoder returns an encoder of frames that have the given fields.
func NewMySQLEncoder(fields []frame.Field, format RowFormat) (*MySQLEncoder, error) {
	if len(fields) == 0 {
		return nil, errors.New("server: a result has no columns")
	}
	e := &MySQLEncoder{fields: slices.Clone(fields)}
	if err := e.rows.Reset(fields, format == BinaryRows); err != nil {
		return nil, err
	}
	return e, nil
}

// AppendColumns appends the count of columns and the definition of each.
func (e *MySQLEncoder) AppendColumns(dst []byte, seq byte) (packets []byte, next byte) {
	s := mysqlwire.Stream{Out: dst, Seq: seq}
	s.End(mysqlwire.ResultHeader{Columns: uint64(len(e.fields))}.Append(s.Begin(), 0))
	appendDefinitions(&s, e.fields)
	return s.Out, s.Seq
}

// AppendRows appends the rows of f. On an error it appends none.
func (e *MySQLEncoder) AppendRows(dst []byte, seq byte, f *frame.Frame) (packets []byte, next byte, err error) {
	if err := checkFrame(f, e.fields); err != nil {
		return dst, seq, err
	}
	e.stream.Out, e.stream.Seq = dst, seq
	e.rows.Load(f)
	_, err = e.rows.Append(&e.stream, math.MaxInt)
	packets, e.stream.Out = e.stream.Out, nil
	if err != nil {
		return dst, seq, err
	}
	return packets, e.stream.Seq, nil
}

// A TDSEncoder writes the tokens of a result set, for an engine that has its own
// listener. Cutting them into packets, and the DONE token, are the engine's. The tokens
// are those of TDS 7.3B and later, and varchar is in code page 1252.
//
// Its methods may overwrite dst's spare capacity. An encoder is not safe for concurrent use.
type TDSEncoder struct{ plan *tdsPlan }

// NewTDSEncoder returns an encoder of frames that have the given fields.
func NewTDSEncoder(fields []frame.Field) (*TDSEncoder, error) {
	plan, err := newTDSPlan(fields, tdstype.Latin1)
	if err != nil {
		return nil, err
	}
	return &TDSEncoder{plan}, nil
}

// AppendColumns appends the COLMETADATA token.
func (e *TDSEncoder) AppendColumns(dst []byte) []byte { return append(dst, e.plan.metadata...) }

// AppendRows appends a ROW or NBCROW token for each row of f. On an error it appends none.
func (e *TDSEncoder) AppendRows(dst []byte, f *frame.Frame) ([]byte, error) {
	if err := checkFrame(f, e.plan.fields); err != nil {
		return dst, err
	}
	tokens, err := e.plan.encoder.AppendRows(dst, f)
	if err != nil {
		return dst, err
	}
	return tokens, nil
}
