package replay

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"

	"github.com/millrace/millrace/internal/postgres/pgrow"
)

// SwallowCopies stands between the clients of l and a PostgreSQL server. It counts the rows
// of each binary COPY and answers for it, so that the server never sets the pace.
func SwallowCopies(l net.Listener, serverAddress string) error {
	return eachClient(l, serverAddress, func(client, server net.Conn) {
		go func() {
			_, _ = io.Copy(client, server)
			client.Close()
		}()
		in := bufio.NewReaderSize(client, 1<<20)
		message, err := readMessage(in, nil, 0) // the first has no kind
		for status := byte('I'); err == nil; message, err = readMessage(in, message[:0], 1) {
			if message[0] == 'Q' && bytes.HasPrefix(bytes.ToUpper(message[pgrow.HeaderSize:]), []byte("COPY")) {
				err = swallow(in, client, status)
			} else {
				_, err = server.Write(message)
			}
			if bytes.Contains(message, []byte("BEGIN\x00")) {
				status = 'T'
			} else if bytes.Contains(message, []byte("COMMIT\x00")) {
				status = 'I'
			}
			if err != nil {
				return
			}
		}
	})
}

func readMessage(in io.Reader, dst []byte, kindSize int) ([]byte, error) {
	start := len(dst)
	dst = append(dst, make([]byte, kindSize+4)...)
	if _, err := io.ReadFull(in, dst[start:]); err != nil {
		return dst, err
	}
	body := len(dst)
	dst = append(dst, make([]byte, binary.BigEndian.Uint32(dst[body-4:])-4)...)
	_, err := io.ReadFull(in, dst[body:])
	return dst, err
}

func swallow(in io.Reader, client io.Writer, status byte) error {
	_, err := io.WriteString(client, "G\x00\x00\x00\x07\x01\x00\x00")
	var message, unread []byte
	rows, header := 0, len(pgrow.CopyHeader)
	for err == nil {
		if message, err = readMessage(in, message[:0], 1); message[0] != 'd' {
			break
		}
		unread = append(unread, message[pgrow.HeaderSize+header:]...)
		whole, size := countRows(unread)
		rows, header, unread = rows+whole, 0, unread[:copy(unread, unread[size:])]
	}
	if err == nil {
		tag := fmt.Sprintf("COPY %d\x00", rows)
		_, err = client.Write(append(binary.BigEndian.AppendUint32([]byte{'C'}, uint32(4+len(tag))), tag+"Z\x00\x00\x00\x05"+string(status)...))
	}
	return err
}

// countRows returns how many whole rows data starts with, and their size.
func countRows(data []byte) (rows, size int) {
	for at := 0; at+2 <= len(data) && data[at] != pgrow.CopyTrailer[0]; rows, size = rows+1, at {
		values := binary.BigEndian.Uint16(data[at:])
		for at += 2; values > 0 && at+4 <= len(data); values-- {
			at += 4 + max(int(int32(binary.BigEndian.Uint32(data[at:]))), 0)
		}
		if values > 0 || at > len(data) {
			break
		}
	}
	return rows, size
}
