package cells

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/format/internal/exact"
)

const (
	bufferSize = 256 << 10
	// Padding is the number of line feeds that follow an Input's text.
	Padding = 8
)

// An Input is a window on a file's text, as UTF-8.
type Input struct {
	// Data is the text so far. Padding line feeds follow it, within its capacity.
	Data []byte
	// At is where the unread text starts, and Line is its line.
	At   int
	Line int64
	// EOF says that Data ends where the file does.
	EOF bool

	from     io.Reader
	encoding string // empty for UTF-8
	maxRow   int    // bounds the text of one row, and so what an unclosed quote can cost
}

// NewInput reads the start of a file.
func NewInput(r io.Reader, options format.ReadOptions) (*Input, error) {
	budget, err := exact.BudgetOf(options)
	if err != nil {
		return nil, err
	}
	in := &Input{Line: 1, Data: make([]byte, 0, bufferSize+Padding)}
	// A row's values take as much again as its text, and a Cell counts in 32 bits.
	in.maxRow = int(min(budget/2, math.MaxInt32-2*Padding))
	var decoder transform.Transformer = transform.Nop // UTF-8 is checked by rows, to name the line
	if encoding := options.Encoding; encoding != "" {
		e, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, &format.Error{Err: fmt.Errorf("there is no encoding named %q", encoding), Remedies: EncodingRemedy}
		}
		if e != unicode.UTF8 {
			in.encoding, decoder = encoding, e.NewDecoder()
		}
		if e == charmap.Windows1252 {
			decoder = transform.Chain(charmap.ISO8859_1.NewDecoder(), runes.Map(latin1))
		}
	}
	buffered := bufio.NewReaderSize(r, 64<<10)
	in.from = buffered
	// An error here is given once only, and an end may be a terminal's.
	switch first, err := buffered.Peek(1); {
	case err == io.EOF:
		in.EOF = true
	case err != nil:
		return nil, unreadable(err)
	case in.encoding != "" || first[0] >= utf8.RuneSelf: // which may be a byte-order mark
		in.from = transform.NewReader(buffered, unicode.BOMOverride(decoder))
	}
	return in, in.More()
}

// latin1 is windows-1252 as MySQL and browsers define it: the five bytes that
// charmap leaves out are the control characters of the same numbers.
func latin1(r rune) rune {
	if mapped := charmap.Windows1252.DecodeByte(byte(r)); mapped != utf8.RuneError {
		return mapped
	}
	return r
}

// EncodingRemedy is for text that seems to be in another encoding.
var EncodingRemedy = []string{"encoding with the file's encoding, such as windows-1252 or utf-16le"}

// More drops the text before At, and reads on.
func (in *Input) More() error {
	rest, size := in.Data[in.At:], cap(in.Data)-Padding
	buf := in.Data[:cap(in.Data)]
	switch {
	case len(rest) >= in.maxRow:
		e := &format.Error{Line: in.Line, Err: fmt.Errorf("the row is longer than %g MiB; look for a quote that is never closed", math.Round(float64(in.maxRow)/(1<<20)*100)/100)}
		if in.maxRow < math.MaxInt32-2*Padding {
			e.Remedies = exact.BudgetRemedy
		}
		return e
	case len(rest) == size:
		size += min(size, in.maxRow-size)
		buf = make([]byte, size+Padding)
	case size > bufferSize && len(rest) < bufferSize/2:
		size = bufferSize
		buf = make([]byte, size+Padding)
	}
	n := copy(buf, rest)
	for n < size && !in.EOF {
		got, err := in.from.Read(buf[n:size])
		if n += got; err == io.EOF {
			in.EOF = true
		} else if err != nil {
			return unreadable(err)
		}
	}
	copy(buf[n:], "\n\n\n\n\n\n\n\n")
	in.Data, in.At = buf[:n], 0
	return nil
}

func unreadable(err error) error {
	return &format.Error{Err: fmt.Errorf("the file cannot be read to its end: %w", err)}
}

// IsText reports whether s came through the file's encoding whole.
func (in *Input) IsText(s []byte) bool {
	// A decoder writes U+FFFD for bytes that its encoding does not have.
	return utf8.Valid(s) && (in.encoding == "" || !bytes.ContainsRune(s, '\uFFFD'))
}

// NotText returns the error for text that IsText refuses.
func (in *Input) NotText(line int64, column string) error {
	encoding := cmp.Or(in.encoding, "UTF-8")
	return &format.Error{Line: line, Column: column, Err: fmt.Errorf("the text is not in the encoding %s", encoding), Remedies: EncodingRemedy}
}
