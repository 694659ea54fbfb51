package millrace_test

import (
	"database/sql"
	"fmt"
	"log/slog"
	"math/big"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/testkit"
)

func TestJSONFields(t *testing.T) {
	type point struct{ X, Y int }
	type row struct {
		Tags  []string        `db:"tags,json"`
		Attrs map[string]int  `db:",omitempty,json"`
		At    *point          `db:"at,json"`
		Maybe sql.Null[point] `db:"maybe,json"`
		Note  Note            `db:"note,json"` // not by its own methods
	}
	const columns = "tags|attrs|at|maybe|note"
	full := row{[]string{"a"}, map[string]int{"k": 1}, &point{1, 2}, sql.Null[point]{V: point{X: 3}, Valid: true}, Note{"n"}}
	reads(t, texts(t, columns, `["a"]|{"k":1}|{"X":1,"Y":2}|{"X":3}|{"Text":"n"}`, "NULL|NULL|NULL|NULL|null"), []row{full, {}})
	stops[row](t, texts(t, columns, "[]|{}|{}|{}|{}", "[]|{}|{}|{}|NULL"), 1, `"note"`, "NULL")
	stops[row](t, texts(t, columns, "[1]|{}|{}|{}|{}"), 0, `"tags"`, "cannot unmarshal number")
	hasColumns(t, full, `tags=["a"] Attrs={"k":1} at={"X":1,"Y":2} maybe={"X":3,"Y":0} note={"Text":"n"} `)
	hasColumns(t, row{Tags: []string{}}, `tags=[] Attrs=<nil> at=<nil> maybe=<nil> note={"Text":""} `)

	db := serving(t, texts(t, "tags|attrs", `["a"]|{"k":1}`), texts(t, "tags|attrs", `["b"]|{"l":2}`))
	got, err := collect(millrace.Query[row](t.Context(), db, "", millrace.IgnoreMissingColumns))
	if err != nil || fmt.Sprint(got[0].Tags, got[0].Attrs, got[1].Tags, got[1].Attrs) != "[a] map[k:1] [b] map[l:2]" {
		t.Errorf("rows share memory: %v, %v", got, err)
	}
	_, err = collect(millrace.FramesOf(millrace.Slice([]struct {
		V any `db:"v,json"`
	}{{1}, {func() {}}})))
	testkit.WantText(t, err, "row 2", "unsupported type")
}

type (
	// A mood takes any text that it does not know for its zero.
	mood   int
	hexID  int
	secret string
	words  []string
	day    struct{ Year, Month, Day int }
	dotted time.Time
	kept   struct{ text []byte }
)

func (m mood) MarshalText() ([]byte, error) { return []byte([]string{"unknown", "glad"}[m]), nil }

func (m *mood) UnmarshalText(text []byte) error {
	*m = map[string]mood{"glad": 1}[string(text)]
	return nil
}

func (h hexID) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(h), 16), nil }

func (h *hexID) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%x", (*int)(h))
	return err
}

func (secret) MarshalText() ([]byte, error)  { return []byte("***"), nil }
func (w words) MarshalText() ([]byte, error) { return []byte(strings.Join(w, " ")), nil }

func (w *words) UnmarshalText(text []byte) error {
	*w = strings.Fields(string(text))
	return nil
}

func (d *day) UnmarshalText(text []byte) error {
	t, err := time.Parse(time.DateOnly, string(text))
	*d = day{t.Year(), int(t.Month()), t.Day()}
	return err
}

func (d *dotted) UnmarshalText(text []byte) error {
	t, err := time.Parse("2.1.2006", string(text))
	*d = dotted(t)
	return err
}

func (k *kept) UnmarshalText(text []byte) error {
	k.text = text
	return nil
}

func TestTextMarshalers(t *testing.T) {
	const digits = "123456789012345678901234567890"
	huge, _ := new(big.Int).SetString(digits, 10)
	port := netip.MustParseAddrPort("10.0.0.1:80")
	reads(t, column(t, frame.Decimal(30, 0), digits, null), []*big.Int{huge, nil})
	reads(t, numbers(t, "7"), []big.Int{*big.NewInt(7)})
	reads(t, texts(t, "v", "10.0.0.1:80", "NULL"), []sql.Null[netip.AddrPort]{{V: port, Valid: true}, {}})
	stops[netip.AddrPort](t, texts(t, "v", "10.0.0.1:80", "NULL"), 1, "NULL")
	stops[netip.AddrPort](t, texts(t, "v", "nowhere"), 0, `"v"`, "not an ip:port")
	reads(t, texts(t, "v", "a b", "NULL"), []words{{"a", "b"}, nil})
	fits(t, frame.Type{Kind: frame.String, SQLType: "_TEXT"}, `{"a b",c}`, words{"a b", "c"})
	fits(t, frame.Type{Kind: frame.String, SQLType: "_TEXT"}, "{glad,1}", []mood{1, 1})
	fits(t, kind(frame.DateTimeOffset), "2024-02-29 01:02:03 +05:30", struct{ V struct{ time.Time } }{struct{ time.Time }{testkit.Must(time.Parse(time.RFC3339, "2024-02-29T01:02:03+05:30"))}})

	type row struct {
		N     big.Int
		P     *netip.AddrPort
		Words words
	}
	hasColumns(t, row{*huge, &port, words{"a", "b"}}, "N="+digits+" P=10.0.0.1:80 Words=a b ")
	hasColumns(t, row{N: *huge}, "N="+digits+" P=<nil> Words=<nil> ")
	testkit.WantText(t, testkit.ErrorOf(collect(millrace.FramesOf(millrace.Slice([]kept{{}})))), "no MarshalText")

	got, err := millrace.All[kept](t.Context(), serving(t, texts(t, "v", "one"), texts(t, "v", "two")), "")
	if err != nil || string(got[0].text) != "one" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAStructWithTextMethodsIsStillARecord(t *testing.T) {
	reads(t, texts(t, "year|month|day", "2024|2|29"), []day{{2024, 2, 29}})
	reads(t, texts(t, "day", "29"), []*day{{Day: 29}}, millrace.IgnoreMissingColumns)
	reads(t, column(t, kind(frame.Date), "2024-02-29"), []day{{2024, 2, 29}})
	reads(t, column(t, kind(frame.Date), "2024-02-29", null), []*day{{2024, 2, 29}, nil})
	type row struct{ From, To day }
	reads(t, texts(t, "from|to.year|to.month|to.day", "2024-02-29|2025|1|2"), []row{{day{2024, 2, 29}, day{2025, 1, 2}}})

	type stamped struct { // its MarshalText would leave out the ID
		ID int
		time.Time
	}
	testkit.WantText(t, testkit.ErrorOf(collect(millrace.FramesOf(millrace.Slice([]struct{ V stamped }{{}})))), "cannot be a column")
}

func TestANamedTypeKeepsItsUnderlyingForm(t *testing.T) {
	reads(t, numbers(t, "4", "-4"), []slog.Level{slog.LevelWarn, slog.LevelDebug})
	reads(t, texts(t, "v", "WARN", "8", "INFO+2", "NULL"), []*slog.Level{new(slog.LevelWarn), new(slog.LevelError), new(slog.Level(2)), nil})
	stops[slog.Level](t, texts(t, "v", "WARN", "LOUD"), 1, "unknown name")
	reads(t, texts(t, "v", "glad", "1", "9"), []mood{1, 1, 9})
	reads(t, numbers(t, "10"), []hexID{10})
	fits(t, frame.Type{Kind: frame.String, SQLType: "NUMERIC"}, "10", hexID(10))
	stops[hexID](t, texts(t, "v", "1a", "9", "10"), 2, `"10" is a number, and also`)
	leap := dotted(time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC))
	reads(t, texts(t, "v", "29.2.2024", "2024-02-29"), []dotted{leap, leap})
	fits(t, kind(frame.Date), "2024-02-29", leap)

	type row struct {
		Level  slog.Level
		Secret secret
		Name   slog.Level `db:"name,text"`
		ID     *hexID     `db:"id,text"`
	}
	hasColumns(t, row{slog.LevelWarn, "s", slog.LevelWarn, new(hexID(16))}, "Level=4 Secret=s name=WARN id=10 ")
	mixed := millrace.FramesOf(millrace.Slice([]struct{ V any }{{"WARN"}, {8}}))
	if got, err := collect(millrace.StructsOf[slog.Level](mixed)); err != nil || fmt.Sprint(got) != "[WARN ERROR]" {
		t.Errorf("from a Variant: %v, %v", got, err)
	}
}
