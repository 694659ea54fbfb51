package mysqlrow

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// Params decodes the parameters of one prepared statement, for a server. Their values
// are written as those of a binary row are.
type Params struct {
	// Count is the number of the statement's placeholders.
	Count int

	types    []byte // two bytes each; a client may send them only once
	long     map[int][]byte
	longSize int
}

// AddLong takes the part of a ComLongData that follows the statement's ID.
func (p *Params) AddLong(body []byte) error {
	const entrySize = 64 // so that empty parts count too
	c := mysqlwire.Cursor{Rest: body}
	i := int(c.Uint(2))
	if c.Bad || i >= p.Count {
		return fmt.Errorf("%w: data was sent ahead for a parameter that the statement lacks", mysqlwire.ErrMalformed)
	}
	if p.long == nil {
		p.long = map[int][]byte{}
	}
	if _, begun := p.long[i]; !begun {
		p.longSize += entrySize
	}
	p.long[i], p.longSize = append(p.long[i], c.Rest...), p.longSize+len(c.Rest)
	return nil
}

// LongSize returns the memory that AddLong has taken.
func (p *Params) LongSize() int { return p.longSize }

// DropLong forgets what AddLong was given.
func (p *Params) DropLong() { p.long, p.longSize = nil, 0 }

// Decode makes f a row of the parameters in the part of a ComExecute that follows the
// statement's ID. Integers become Int64 or Uint64, and text that is not UTF-8 becomes
// Bytes, as clients send both under one type.
func (p *Params) Decode(f *frame.Frame, body []byte) error {
	const flagsAndIterations = 5
	c := mysqlwire.Cursor{Rest: body}
	c.Take(flagsAndIterations)
	nulls := c.Take(uint64(p.Count+7) / 8)
	if p.Count > 0 && c.Uint(1) != 0 {
		p.types = append(p.types[:0], c.Take(2*uint64(p.Count))...)
	}
	if c.Bad || len(p.types) != 2*p.Count {
		return errors.New("the request does not give the type of each parameter")
	}
	var few [16]frame.Field
	fields := few[:0]
	for range p.Count {
		fields = append(fields, frame.Field{Type: frame.Type{Kind: frame.String}})
	}
	f.SetFields(fields)
	for i := range p.Count {
		t, unsigned, column := Type(p.types[2*i]), p.types[2*i+1]&0x80 != 0, f.Column(i)
		var err error
		if long, ok := p.long[i]; ok {
			holdCharacters(column, t, long)
		} else if nulls[i/8]>>(i%8)&1 != 0 || t == TypeNull {
			column.AppendNull()
		} else if err = holdParam(column, t, unsigned, &c); c.Bad {
			err = errors.New("the request ends before this value does")
		}
		if err != nil {
			return fmt.Errorf("parameter %d: %w", i+1, err)
		}
	}
	if len(c.Rest) > 0 && p.Count > 0 {
		return errors.New("the request goes on after its last parameter")
	}
	return nil
}

func holdParam(column *frame.Column, t Type, unsigned bool, c *mysqlwire.Cursor) error {
	as := func(kind frame.Kind, scale int) *frame.Column {
		column.SetField(frame.Field{Type: frame.Type{Kind: kind, Scale: scale}})
		return column
	}
	valid := true
	switch width := uint64(t.binaryWidth()); {
	case t == TypeFloat:
		frame.Append(as(frame.Float32, 0), math.Float32frombits(uint32(c.Uint(width))))
	case t == TypeDouble:
		frame.Append(as(frame.Float64, 0), math.Float64frombits(c.Uint(width)))
	case width > 0 && unsigned:
		frame.Append(as(frame.Uint64, 0), c.Uint(width))
	case width > 0:
		frame.Append(as(frame.Int64, 0), int64(c.Uint(width)<<(64-8*width))>>(64-8*width))
	case t == TypeDate:
		valid = appendBinaryDate(as(frame.Date, 0), c.Counted())
	case t == TypeDateTime, t == TypeTimestamp:
		valid = appendBinaryDate(as(frame.DateTime, maxSecondsScale), c.Counted())
	case t == TypeTime:
		valid = appendBinaryTime(as(frame.Duration, maxSecondsScale), c.Counted())
	case t == TypeDecimal, t == TypeNewDecimal:
		holdDecimal(column, c.Counted())
	case t == TypeVarChar, t == TypeBit, t == TypeVector, t >= TypeJSON:
		holdCharacters(column, t, c.Counted())
	default:
		return fmt.Errorf("its type, %d, is unknown", t)
	}
	if !valid {
		return errors.New("it is not a valid date or time")
	}
	return nil
}

func holdCharacters(column *frame.Column, t Type, value []byte) {
	if t >= TypeTinyBlob && t <= TypeBlob || t == TypeBit || t == TypeVector || t == TypeGeometry || !utf8.Valid(value) {
		column.SetField(frame.Field{Type: frame.Type{Kind: frame.Bytes}})
	}
	column.AppendBytes(value)
}

// holdDecimal keeps as text what is not a plain decimal that a frame can hold, such as 1E+3.
func holdDecimal(column *frame.Column, value []byte) {
	const maxDigits = 76
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(value, "+-"), []byte("."))
	if digits := len(whole) + len(fraction); digits > 0 && digits <= maxDigits {
		if column.SetField(frame.Field{Type: frame.Decimal(digits, len(fraction))}); appendDecimal(column, value) == nil {
			return
		}
	}
	column.SetField(frame.Field{Type: frame.Type{Kind: frame.String}})
	holdCharacters(column, TypeString, value)
}
