package mysql

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

const (
	readerPrefix = "Reader::"
	// uploadPacket is the size of an upload's packets, which fits any server's
	// max_allowed_packet but one that was lowered on purpose.
	uploadPacket = 64 << 10
)

// upload answers the server's request for a file, all but the server's verdict. On
// any failure it hangs up, as an orderly end would commit the part that was sent.
func (c *conn) upload(name string) error {
	sent := false
	defer func() {
		if !sent { // the reader may have panicked, and the server would take the next statement for data
			c.close(ErrInvalidConn)
		}
	}()
	if err := c.uploadNamed(name); err != nil {
		return c.hangUp(noRetry(err, "during LOAD DATA LOCAL"))
	}
	sent = true
	return c.send(c.stream.Begin())
}

func (c *conn) uploadNamed(name string) error {
	source, err := c.openLocal(name)
	if err != nil {
		return err
	}
	buffer := make([]byte, uploadPacket)
	for err == nil {
		var n int
		n, err = source.Read(buffer)
		if failed := c.sendUpload(buffer[:n]); failed != nil {
			err = failed
		}
	}
	if err == io.EOF {
		err = nil
	}
	if closer, ok := source.(io.Closer); ok {
		if failed := closer.Close(); err == nil {
			err = failed
		}
	}
	return err
}

func (c *conn) sendUpload(data []byte) error {
	for len(data) > 0 {
		part := data[:min(len(data), uploadPacket, c.maxPacket)]
		data = data[len(part):]
		if err := c.send(append(c.stream.Begin(), part...)); err != nil {
			return err
		}
	}
	return nil
}

// openLocal opens what the server asks for, if the running statement names it and
// the program has allowed it.
func (c *conn) openLocal(name string) (io.Reader, error) {
	// Some proxies make the name absolute.
	if at := strings.Index(name, "/"+readerPrefix); at >= 0 {
		name = name[at+1:]
	}
	if !namesFile(c.reply.query, name) {
		return nil, fmt.Errorf("mysql: the server asked for the local file %q, which the statement does not name", name)
	}
	if key, ok := strings.CutPrefix(name, readerPrefix); ok {
		handler, _ := localReaders.get(key)
		if handler == nil {
			return nil, fmt.Errorf("mysql: reader '%s' is not registered: call RegisterReaderHandler", key)
		}
		if source := handler(); source != nil {
			return source, nil
		}
		return nil, errors.New("mysql: the handler of " + name + " returned no reader")
	}
	name = strings.Trim(name, `"`)
	if _, ok := localFiles.get(name); !ok && !c.cfg.AllowAllFiles {
		return nil, fmt.Errorf("mysql: local file '%s' is not registered: call RegisterLocalFile, or set allowAllFiles=true", name)
	}
	return os.Open(name)
}

// namesFile reports whether query has INFILE and then name as a quoted string.
func namesFile(query, name string) bool {
	for rest := query; ; {
		at := indexFold(rest, "INFILE")
		if at < 0 {
			return false
		}
		rest = rest[at+len("INFILE"):]
		word, literal := firstWord(rest)
		if word == "" && literal != "" && (literal[0] == '\'' || literal[0] == '"') && (spells(literal, name, true) || spells(literal, name, false)) {
			return true
		}
	}
}

func indexFold(s, word string) int {
	for i := 0; i+len(word) <= len(s); i++ {
		if strings.EqualFold(s[i:i+len(word)], word) {
			return i
		}
	}
	return -1
}

// spells reports whether the string literal at the start of sql has the given value.
func spells(sql, value string, escapes bool) bool {
	quote := sql[0]
	var text []byte
	for i := 1; i < len(sql); i++ {
		more := i+1 < len(sql)
		if more && (escapes && sql[i] == '\\' || sql[i] == quote && sql[i+1] == quote) {
			i++
		} else if sql[i] == quote {
			return string(text) == value
		}
		text = append(text, sql[i])
	}
	return false
}
