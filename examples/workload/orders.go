package workload

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/frame"
)

var (
	orderStatuses = []string{"pending", "paid", "shipped", "delivered", "cancelled", "refunded"}
	mailHosts     = []string{"example.com", "mail.example.org", "example.net"}
	channels      = []string{"web", "ios", "android", "telephone"}
	remarks       = strings.Repeat("Please leave the parcel with the neighbour at number twelve if nobody answers, and ring twice. ", 4)
)

// OrderFields returns the columns of an application's own table.
func OrderFields() []frame.Field {
	id, moment := frame.Type{Kind: frame.Int64}, frame.Type{Kind: frame.DateTime, Scale: 6}
	text := func(sqlType string, length int) frame.Type {
		return frame.Type{Kind: frame.String, SQLType: sqlType, Length: length}
	}
	return []frame.Field{
		notNull("id", id), notNull("customer_id", id), notNull("public_id", text("CHAR", 36)),
		notNull("status", text("VARCHAR", 16)), notNull("email", text("NVARCHAR", 120)),
		notNull("total", frame.Decimal(12, 2)), notNull("is_gift", frame.Type{Kind: frame.Bool}), notNull("details", text("JSON", 0)),
		{Name: "note", Type: text("NVARCHAR", 400)}, {Name: "coupon_id", Type: id},
		notNull("created_at", moment), {Name: "shipped_at", Type: moment},
	}
}

// Orders yields n rows under [OrderFields]. Half have a note, of up to 300 bytes, a fifth
// have a coupon, and two thirds have been shipped.
func Orders(n int) frame.Stream { return Generate(OrderFields(), n, appendOrder) }

func appendOrder(f *frame.Frame, seq int) {
	const firstMicros = 1_700_000_000e6
	sum := sha256.Sum256(strconv.AppendInt(nil, int64(seq), 10))
	r, created := Hash("o", seq), firstMicros+int64(seq)*30e6+int64(Hash("t", seq)%30e6)
	frame.Append(f.Column(0), int64(seq))
	frame.Append(f.Column(1), int64(1+r%500000))
	f.Column(2).AppendString(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
	f.Column(3).AppendString(orderStatuses[sum[16]%6])
	f.Column(4).AppendString(fmt.Sprintf("%x@%s", sum[:3+sum[17]%6], mailHosts[sum[18]%3]))
	frame.Append(f.Column(5), int64(199+r%(100<<(sum[19]%14))))
	frame.Append(f.Column(6), sum[20]%10 == 0)
	f.Column(7).AppendString(fmt.Sprintf(`{"items": %d, "channel": %q, "campaign": "%x"}`, 1+sum[21]%12, channels[sum[22]%4], sum[:sum[23]%16]))
	if sum[24]%2 == 0 {
		f.Column(8).AppendString(remarks[sum[25]%64:][:10+r%291])
	} else {
		f.Column(8).AppendNull()
	}
	appendIf(f.Column(9), sum[26]%5 == 0, int64(1+r%900))
	frame.Append(f.Column(10), created)
	appendIf(f.Column(11), sum[27]%3 > 0, created+int64(r)*100)
}

func appendIf(c *frame.Column, present bool, value int64) {
	if present {
		frame.Append(c, value)
	} else {
		c.AppendNull()
	}
}

// CreateOrders creates the table orders on MySQL or MariaDB.
const CreateOrders = `CREATE TABLE orders (
  id          BIGINT NOT NULL PRIMARY KEY,
  customer_id BIGINT NOT NULL,
  public_id   CHAR(36) NOT NULL,
  status      VARCHAR(16) NOT NULL,
  email       VARCHAR(120) NOT NULL,
  total       DECIMAL(12,2) NOT NULL,
  is_gift     BOOLEAN NOT NULL,
  details     JSON NOT NULL,
  note        VARCHAR(400),
  coupon_id   BIGINT,
  created_at  DATETIME(6) NOT NULL,
  shipped_at  DATETIME(6)
) CHARACTER SET utf8mb4`
