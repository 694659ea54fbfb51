package msconnect

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/charmap"

	"github.com/millrace/millrace/mssql/msdsn"
)

// The SQL Server Browser's protocol is [MC-SQLR].
const (
	browserPort     = "1434"
	browserResponse = 0x05
	browserVersion  = 0x01 // of the messages about the administrator's port

	browserWait  = time.Second // for each datagram, which may be lost
	browserTries = 10
)

var errMalformedBrowserReply = errors.New("its reply is malformed")

// askBrowser returns the port that a named instance listens on.
func (c *connector) askBrowser(ctx context.Context, host, instance string) (uint16, error) {
	conn, err := c.dialer().DialContext(ctx, "udp", net.JoinHostPort(host, browserPort))
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	// Asking for all instances spares us from spelling the name in the server's code page.
	question := []byte{byte(msdsn.BrowserAllInstances)}
	if c.wantsAdmin() {
		question = slices.Concat([]byte{byte(msdsn.BrowserDAC), browserVersion}, []byte(instance), []byte{0})
	}
	reply, err := exchangeDatagrams(conn, question)
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case err != nil:
		return 0, err
	case c.wantsAdmin():
		return adminPort(reply)
	}
	return instancePort(reply, instance)
}

func exchangeDatagrams(conn net.Conn, question []byte) (reply []byte, err error) {
	reply = make([]byte, 64<<10)
	for range browserTries {
		if _, err = conn.Write(question); err != nil {
			break
		}
		_ = conn.SetReadDeadline(time.Now().Add(browserWait)) // without one, the context still ends the wait
		var n int
		if n, err = conn.Read(reply); !errors.Is(err, os.ErrDeadlineExceeded) {
			return reply[:n], err
		}
	}
	return nil, err
}

func adminPort(reply []byte) (uint16, error) {
	port, ok := bytes.CutPrefix(reply, []byte{browserResponse, 6, 0, browserVersion})
	if !ok || len(port) != 2 || binary.LittleEndian.Uint16(port) == 0 {
		return 0, errMalformedBrowserReply
	}
	return binary.LittleEndian.Uint16(port), nil
}

// instancePort reads a list of "key;value;key;value;;", one for each instance.
func instancePort(reply []byte, instance string) (uint16, error) {
	if len(reply) < 3 || reply[0] != browserResponse || int(binary.LittleEndian.Uint16(reply[1:])) > len(reply)-3 {
		return 0, errMalformedBrowserReply
	}
	for record := range strings.SplitSeq(string(reply[3:]), ";;") {
		fields := map[string]string{}
		for pair := range slices.Chunk(strings.Split(record, ";"), 2) {
			fields[strings.ToLower(pair[0])] = pair[len(pair)-1]
		}
		name := fields["instancename"]
		western, _ := charmap.Windows1252.NewDecoder().String(name) // the reply does not say its code page
		if !strings.EqualFold(name, instance) && !strings.EqualFold(western, instance) {
			continue
		}
		text, listens := fields["tcp"]
		if !listens {
			return 0, errors.New("the instance does not listen on TCP: enable it in SQL Server Configuration Manager")
		}
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil || port == 0 {
			return 0, errMalformedBrowserReply
		}
		return uint16(port), nil
	}
	return 0, errors.New("it lists no such instance")
}
