package workload

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/millrace/millrace/frame"
)

// firstDay is 1 January 1992, in days since 1970.
const firstDay = 8035

var (
	returnFlags  = []string{"A", "N", "R"}
	lineStatuses = []string{"F", "O"}
	instructions = []string{"DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"}
	shipModes    = []string{"REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"}
)

// LineitemFields returns the columns of TPC-H's lineitem.
func LineitemFields() []frame.Field {
	integer, money, date := frame.Type{Kind: frame.Int32}, frame.Decimal(15, 2), frame.Type{Kind: frame.Date}
	text := func(sqlType string, length int) frame.Type {
		return frame.Type{Kind: frame.String, SQLType: sqlType, Length: length}
	}
	return []frame.Field{
		notNull("l_orderkey", frame.Type{Kind: frame.Int64}),
		notNull("l_partkey", integer), notNull("l_suppkey", integer), notNull("l_linenumber", integer),
		notNull("l_quantity", money), notNull("l_extendedprice", money), notNull("l_discount", money), notNull("l_tax", money),
		notNull("l_returnflag", text("CHAR", 1)), notNull("l_linestatus", text("CHAR", 1)),
		notNull("l_shipdate", date), notNull("l_commitdate", date), notNull("l_receiptdate", date),
		notNull("l_shipinstruct", text("VARCHAR", 25)), notNull("l_shipmode", text("VARCHAR", 10)), notNull("l_comment", text("VARCHAR", 44)),
	}
}

// Lineitem yields n rows of synthetic values under [LineitemFields].
func Lineitem(n int) frame.Stream { return Generate(LineitemFields(), n, appendLineitem) }

func appendLineitem(f *frame.Frame, seq int) {
	r := Hash("", seq)
	frame.Append(f.Column(0), int64(1+(seq-1)/4))
	frame.Append(f.Column(1), int32(1+r%200000))
	frame.Append(f.Column(2), int32(1+r%10007))
	frame.Append(f.Column(3), int32(1+(seq-1)%4))
	frame.Append(f.Column(4), int64(100*(1+r%50)))
	frame.Append(f.Column(5), int64(90000+r%10400003))
	frame.Append(f.Column(6), int64(r%11))
	frame.Append(f.Column(7), int64(r%9))
	f.Column(8).AppendString(returnFlags[r%3])
	f.Column(9).AppendString(lineStatuses[r%2])
	frame.Append(f.Column(10), firstDay+1+int32(r%2521))
	frame.Append(f.Column(11), firstDay+30+int32(r%2459))
	frame.Append(f.Column(12), firstDay+3+int32(r%2551))
	f.Column(13).AppendString(instructions[r/7%4])
	f.Column(14).AppendString(shipModes[r%7])
	var buf [64]byte
	sum := sha256.Sum256(strconv.AppendInt(buf[:0], int64(seq), 10))
	f.Column(15).AppendBytes(hex.AppendEncode(buf[:0], sum[:])[:10+r%34])
}

// CreateLineitem creates the table lineitem on MySQL or MariaDB.
const CreateLineitem = `CREATE TABLE lineitem (
  l_orderkey      BIGINT NOT NULL,
  l_partkey       INT NOT NULL,
  l_suppkey       INT NOT NULL,
  l_linenumber    INT NOT NULL,
  l_quantity      DECIMAL(15,2) NOT NULL,
  l_extendedprice DECIMAL(15,2) NOT NULL,
  l_discount      DECIMAL(15,2) NOT NULL,
  l_tax           DECIMAL(15,2) NOT NULL,
  l_returnflag    CHAR(1) NOT NULL,
  l_linestatus    CHAR(1) NOT NULL,
  l_shipdate      DATE NOT NULL,
  l_commitdate    DATE NOT NULL,
  l_receiptdate   DATE NOT NULL,
  l_shipinstruct  VARCHAR(25) NOT NULL,
  l_shipmode      VARCHAR(10) NOT NULL,
  l_comment       VARCHAR(44) NOT NULL,
  PRIMARY KEY (l_orderkey, l_linenumber)
) CHARACTER SET utf8mb4`

// FillLineitem returns a statement with which MariaDB generates the rows of [Lineitem].
func FillLineitem(n int) string {
	return fmt.Sprintf(`INSERT INTO lineitem
SELECT 1 + (seq - 1) DIV 4, 1 + r %% 200000, 1 + r %% 10007, 1 + (seq - 1) %% 4,
       1 + r %% 50, 900 + (r %% 10400003) / 100, (r %% 11) / 100, (r %% 9) / 100,
       ELT(1 + r %% 3, 'A', 'N', 'R'), ELT(1 + r %% 2, 'F', 'O'),
       '1992-01-02' + INTERVAL r %% 2521 DAY,
       '1992-01-31' + INTERVAL r %% 2459 DAY,
       '1992-01-04' + INTERVAL r %% 2551 DAY,
       ELT(1 + r DIV 7 %% 4, 'DELIVER IN PERSON', 'COLLECT COD', 'NONE', 'TAKE BACK RETURN'),
       ELT(1 + r %% 7, 'REG AIR', 'AIR', 'RAIL', 'SHIP', 'TRUCK', 'MAIL', 'FOB'),
       LEFT(SHA2(seq, 256), 10 + r %% 34)
FROM (SELECT seq, CRC32(seq) AS r FROM seq_1_to_%d) AS s`, n)
}
