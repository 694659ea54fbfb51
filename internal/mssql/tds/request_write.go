package tds

import (
	"fmt"

	"github.com/millrace/millrace/internal/mssql/tdstype"
	"github.com/millrace/millrace/internal/mssql/utf16le"
)

// Headers are what a batch, a call or a transaction request starts with.
type Headers struct {
	// Transaction is the descriptor of the session's open transaction, or zero.
	Transaction uint64
	// Subscription, if set, asks to be told when the query's result changes.
	Subscription *Subscription
}

// A Subscription is a request for a query notification.
type Subscription struct {
	ID      string
	Options string // where Service Broker is to deliver it
	Timeout uint32
}

// AppendHeaders appends ALL_HEADERS. A batch is these, then its text in UTF-16.
func AppendHeaders(dst []byte, h Headers) []byte {
	const (
		notificationHeader = 1
		transactionHeader  = 2
		transactionSize    = 4 + 2 + 8 + 4
		outstanding        = 1 // requests: there is no MARS
	)
	start := len(dst)
	dst = le.AppendUint16(append(dst, 0, 0, 0, 0, transactionSize, 0, 0, 0), transactionHeader)
	dst = le.AppendUint32(le.AppendUint64(dst, h.Transaction), outstanding)
	if s := h.Subscription; s != nil {
		header := len(dst)
		dst = le.AppendUint16(append(dst, 0, 0, 0, 0), notificationHeader)
		for _, text := range [...]string{s.ID, s.Options} {
			at := len(dst) // unlike that of a US_VARCHAR, this length counts bytes
			dst = appendCutText(append(dst, 0, 0), text, maxMessageText)
			le.PutUint16(dst[at:], uint16(len(dst)-at-2))
		}
		dst = le.AppendUint32(dst, s.Timeout)
		le.PutUint32(dst[header:], uint32(len(dst)-header))
	}
	le.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

// AppendCall appends the start of a call of the named procedure. Each parameter
// follows as [AppendParamName], its TYPE_INFO and its value.
func AppendCall(dst []byte, procedure string) ([]byte, error) {
	const longestName = 1046 / 2
	at := len(dst)
	dst = utf16le.AppendString(append(dst, 0, 0), procedure)
	units := (len(dst) - at - 2) / 2
	if units > longestName {
		return dst[:at], fmt.Errorf("a procedure's name has at most %d characters, not %d", longestName, units)
	}
	le.PutUint16(dst[at:], uint16(units))
	return append(dst, 0, 0), nil
}

// AppendNextCall parts two calls in one request.
func AppendNextCall(dst []byte) []byte { return append(dst, 0xFF) }

// AppendExecuteSQL is [AppendCall] for sp_executesql, which goes by number.
func AppendExecuteSQL(dst []byte) []byte { return append(dst, 0xFF, 0xFF, 10, 0, 0, 0) }

// longestIdentifier is the most UTF-16 units in the name of a parameter, a schema or a type.
const longestIdentifier = 128

// AppendParamName appends the start of a parameter. The name lacks its @, and
// is empty for a parameter that goes by position.
func AppendParamName(dst []byte, name string, output bool) ([]byte, error) {
	at := len(dst)
	if dst = append(dst, 0); name != "" {
		dst = utf16le.AppendString(append(dst, '@', 0), name)
	}
	units := (len(dst) - at - 1) / 2
	if units > longestIdentifier {
		return dst[:at], fmt.Errorf("a parameter's name has at most %d characters, not %d", longestIdentifier, units)
	}
	dst[at] = byte(units)
	if output {
		return append(dst, 1), nil
	}
	return append(dst, 0), nil
}

// An IsolationLevel is what a transaction is begun with. Zero keeps the session's.
type IsolationLevel byte

// The isolation levels.
const (
	LevelReadUncommitted IsolationLevel = iota + 1
	LevelReadCommitted
	LevelRepeatableRead
	LevelSerializable
	LevelSnapshot
)

// AppendBegin appends a request to begin an unnamed transaction.
func AppendBegin(dst []byte, level IsolationLevel) []byte { return append(dst, 5, 0, byte(level), 0) }

// AppendCommit appends a request to commit the transaction, and begin no other.
func AppendCommit(dst []byte) []byte { return append(dst, 7, 0, 0, 0) }

// AppendRollback appends a request to roll the transaction back, and begin no other.
func AppendRollback(dst []byte) []byte { return append(dst, 8, 0, 0, 0) }

// The bytes that start each row of a table-valued parameter, and follow the last.
const (
	TableRow = tokenTableRow
	TableEnd = 0x00
)

// AppendTableType appends the TYPE_INFO of a table-valued parameter. Its value
// is TableRow and a value of each column without FlagDefault, for every row, and
// then TableEnd.
func AppendTableType(dst []byte, schema, name string, columns []Column) ([]byte, error) {
	const mostColumns = 1024
	if max(utf16le.Len(schema), utf16le.Len(name)) > longestIdentifier {
		return dst, fmt.Errorf("the name of a type or a schema has at most %d characters", longestIdentifier)
	}
	if len(columns) > mostColumns {
		return dst, fmt.Errorf("a table type has at most %d columns, not %d", mostColumns, len(columns))
	}
	dst = appendShortText(appendShortText(append(dst, byte(tdstype.TypeTable), 0), schema), name)
	dst = le.AppendUint16(dst, uint16(len(columns)))
	for i := range columns {
		dst = le.AppendUint16(le.AppendUint32(dst, 0), uint16(columns[i].Flags))
		dst = append(columns[i].Append(dst), 0)
	}
	return append(dst, TableEnd), nil
}

// WithdrawLoad ends a bulk load, between rows, and tells the server to ignore it.
// Babelfish pays no heed to that, and waits for ever on a row that is cut short.
// So the rows are sent whole, and then bytes that are no token, which make such a
// server fail the load too.
func (w *Writer) WithdrawLoad() error {
	w.Buf = append(w.Buf, make([]byte, doneSize)...)
	return w.send(len(w.Buf)-HeaderSize, StatusEnd|StatusIgnore)
}
