package mssqlcompat

import (
	"database/sql"
	"encoding/binary"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-sql/civil"

	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/tdsmock"
	"github.com/millrace/millrace/internal/testkit/testenv"
	ours "github.com/millrace/millrace/mssql"
)

// capture returns a pcap file in which a client sends the messages to port 1433.
func capture(messages []tdsmock.Message) []byte {
	const rawIP, ipHeader, tcpHeader, pushAck = 101, 20, 20, 0x18
	le, be := binary.LittleEndian, binary.BigEndian
	var file []byte
	for _, word := range []uint32{0xA1B2C3D4, 4<<16 | 2, 0, 0, 1 << 16, rawIP} {
		file = le.AppendUint32(file, word)
	}
	sequence := uint32(1)
	for _, m := range messages {
		data := packetsOf(m).Bytes()
		size := ipHeader + tcpHeader + len(data)
		file = le.AppendUint32(le.AppendUint32(le.AppendUint64(file, 0), uint32(size)), uint32(size))
		file = append(be.AppendUint16(append(file, 0x45, 0), uint16(size)), 0, 0, 0, 0, 64, 6, 0, 0, 127, 0, 0, 1, 127, 0, 0, 1)
		file = be.AppendUint32(be.AppendUint16(be.AppendUint16(file, 50000), 1433), sequence)
		file = append(append(file, 0, 0, 0, 1, tcpHeader/4<<4, pushAck, 0xFF, 0xFF, 0, 0, 0, 0), data...)
		sequence += uint32(len(data))
	}
	return file
}

// readableArgs leaves out date, time, datetime2 and datetimeoffset, which
// Wireshark misreads in any client's calls. TestRequestsAreTheSameBytes covers them.
func readableArgs(our side) []any {
	return slices.DeleteFunc(fixedArgs(our), func(arg any) bool {
		switch arg.(type) {
		case time.Time, ours.DateTimeOffset, civil.DateTime, civil.Date, civil.Time, sql.NullTime, ours.NullDate, ours.NullDateTime, ours.NullTime:
			return true
		}
		return false
	})
}

func TestWiresharkReadsOurRequests(t *testing.T) {
	tshark := testenv.Program(t, "tshark")
	var messages []tdsmock.Message
	for _, work := range []func(*sql.DB, side) error{
		statements, transactions, exec("dbo.p", readableArgs), exec("SELECT @p1", readableArgs), exec("SELECT @p1", variableArgs),
	} {
		messages = append(messages, sent(t, true, work)...)
	}
	path := filepath.Join(t.TempDir(), "requests.pcap")
	testkit.Check(t, os.WriteFile(path, capture(messages), 0o600))
	output, err := osexec.Command(tshark, "-n", "-r", path, "-O", "tds", "-o", "tds.protocol_type:TDS 7.4").Output()
	testkit.Check(t, err)
	lines := strings.Split(string(output), "\n")
	for i, line := range lines {
		if lines[i] = strings.TrimSpace(line); strings.Contains(line, "Malformed") || strings.Contains(line, "Expert Info") {
			t.Errorf("Wireshark objects:\n%s", strings.Join(lines[max(i-12, 0):i+1], "\n"))
		}
	}
	if n := strings.Count(string(output), "Tabular Data Stream"); n != len(messages) {
		t.Errorf("Wireshark found %d of %d messages", n, len(messages))
	}
	for _, want := range []string{
		"Query: SELECT N'é😀'", "Procedure name: [a b].[c]]d]", "Stored procedure ID: sp_executesql (10)",
		"Data: Мир😀", "Name: @named", "Name: @none", "Name: @p16", "Data: -1234.5678",
	} {
		if !slices.Contains(lines, want) {
			t.Errorf("Wireshark did not show %q", want)
		}
	}
}
