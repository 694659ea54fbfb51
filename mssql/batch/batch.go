// Package batch splits a script into the batches that its GO lines separate.
// GO is a word of sqlcmd and Management Studio; the server does not know it.
// Send each batch that [Split] returns as a statement of its own.
package batch

import (
	"strconv"
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// maxRepeats bounds the count on a separator line.
const maxRepeats = 1000

// Split cuts script at each line that holds only separator, in any case, and
// perhaps a count and a comment. A count, at most 1000, repeats the batch before
// it. Lines inside strings, quoted names and comments do not separate, empty
// batches are left out, and a backslash that ends a line inside a string joins
// it to the next.
func Split(script, separator string) []string {
	if separator == "" || len(script) < len(separator) {
		return []string{script}
	}
	var (
		batches   []string
		batch     strings.Builder
		lineStart = true
	)
	finish := func(repeats int) {
		for ; repeats > 0 && batch.Len() > 0; repeats-- {
			batches = append(batches, batch.String())
		}
		batch.Reset()
	}
	for script != "" {
		if lineStart && script[0] != ' ' && script[0] != '\t' {
			lineStart = false
			if n, repeats := separatorLine(script, separator); n > 0 {
				finish(repeats)
				script = script[n:]
				continue
			}
		}
		token, _ := sqltext.SQLServer.Cut(script)
		piece := token.Text
		if token.Kind == sqltext.Space {
			piece = piece[:1]
		}
		script = script[len(piece):]
		switch piece[0] {
		case '\'':
			piece = continuations.Replace(piece)
		case '\n', '\r':
			lineStart = true
		}
		batch.WriteString(piece)
	}
	finish(1)
	return batches
}

var continuations = strings.NewReplacer("\\\r\n", "", "\\\n", "", "\\\r", "")

// separatorLine measures the separator line that s starts with, if any, short
// of its line break.
func separatorLine(s, separator string) (n, repeats int) {
	if len(s) < len(separator) || !strings.EqualFold(s[:len(separator)], separator) {
		return 0, 0
	}
	rest := s[len(separator):]
	if end := strings.IndexAny(rest, "\r\n"); end >= 0 {
		rest = rest[:end]
	}
	n = len(separator) + len(rest)
	count, _, _ := strings.Cut(rest, "--")
	if count = strings.Trim(count, " \t;"); count == "" {
		return n, 1
	}
	number, err := strconv.ParseUint(count, 10, 64)
	if err != nil || rest[0] != ' ' && rest[0] != '\t' {
		return 0, 0
	}
	return n, int(min(number, maxRepeats))
}
