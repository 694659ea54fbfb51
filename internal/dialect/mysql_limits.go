package dialect

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/calendar"
	"github.com/millrace/millrace/internal/text"
)

func (mysql) Limits(ctx context.Context, db millrace.Querier, fields []frame.Field, columns []Column) ([]Limit, error) {
	server, err := askMySQLServer(ctx, db)
	limits := make([]Limit, len(fields))
	for i, field := range fields {
		column := Named(columns, field.Name)
		declared, _, _ := strings.Cut(column.Declared, " /*") // as MariaDB marks a compressed column
		if column.HoldsJSON && server.isMariaDB() {
			declared = "JSON"
		}
		t, unknown := ParseType(mysql{}, declared)
		if t.charset = column.Charset; unknown != nil {
			limits[i].Unchecked = "the type"
		} else {
			limits[i] = server.limit(t, column)
		}
	}
	return limits, err
}

func (s mysqlServer) limit(t Type, column Column) Limit {
	const mediumBits, mostHours = 24, 839 * time.Hour
	switch {
	case t.Kind.IsNumber() && !t.Kind.IsInteger() && strings.Contains(t.sql, "UNSIGNED"), t.Kind.IsFloat() && strings.Contains(t.sql, ","):
		return Limit{Unchecked: "the range"}
	case t.SQLType == "MEDIUMINT" && t.Kind == frame.Int32:
		return Limit{Check: unless(func(v int32) bool { return v >= -1<<(mediumBits-1) && v < 1<<(mediumBits-1) }, "is out of a MEDIUMINT's range")}
	case t.SQLType == "MEDIUMINT":
		return Limit{Check: unless(func(v uint32) bool { return v < 1<<mediumBits }, "is out of a MEDIUMINT's range")}
	case t.SQLType == "BIT":
		return Limit{Check: unless(func(v uint64) bool { return v>>t.Precision == 0 }, "has more bits than a "+t.sql)}
	case t.SQLType == "YEAR":
		return Limit{Check: unless(func(v uint16) bool { return v == 0 || v >= 1901 && v <= 2155 }, "is not a YEAR, which is 0 or from 1901 to 2155")}
	case t.Kind.IsFloat():
		return limitFinite(t.Kind, mysql{})
	case t.Kind == frame.Duration:
		longest := mostHours - time.Second
		if s.isMariaDB() {
			longest = mostHours - 1
		}
		return Limit{Check: unless(func(v int64) bool { return time.Duration(v).Abs() <= longest }, "is out of a TIME's range, which ends at 838:59:59")}
	case t.Kind.IsTemporal():
		return Limit{Check: s.checkDates(t)}
	case t.SQLType == "JSON":
		return Limit{Check: func(values *frame.Column, row int) string {
			if !s.isMariaDB() && text.RoundedInJSON(values.Bytes(row)) != nil {
				return "has a number that MySQL's JSON would round"
			}
			if !s.isMariaDB() && text.RepeatedKey(values.Bytes(row)) != nil {
				return "has a key twice, and MySQL's JSON would keep one"
			}
			return whyNot(json.Valid(values.Bytes(row)), "is not JSON")
		}}
	case t.members != nil:
		return limitMembers(t, column.Collation)
	case slices.Contains(mysqlShapes, t.SQLType), t.SQLType == "VECTOR", mysqlPlain[t.SQLType] == frame.String:
		return Limit{Unchecked: "the " + t.SQLType + " values"}
	case t.Kind == frame.String:
		return limitText(t)
	case t.Kind == frame.Bytes && t.Length > 0:
		return Limit{Check: longerThan(t.Length, "bytes", countBytes)}
	}
	return Limit{}
}

func whyNot(good bool, why string) string {
	if good {
		return ""
	}
	return why
}

// checkDates takes a TIMESTAMP's values for UTC's.
func (s mysqlServer) checkDates(t Type) func(*frame.Column, int) string {
	last := int64(math.MaxInt32)
	var major, minor int
	if _, _ = fmt.Sscanf(s["version"], "%d.%d", &major, &minor); s.isMariaDB() && cmp.Or(major-11, minor-5) >= 0 {
		last = math.MaxUint32
	}
	outOfRange := fmt.Sprintf("is out of a TIMESTAMP's range, from 1970 to %d", time.Unix(last, 0).Year())
	zero, zeroPart, invalid := !s.hasMode("NO_ZERO_DATE"), !s.hasMode("NO_ZERO_IN_DATE") && !t.Instant, s.hasMode("ALLOW_INVALID_DATES") && !t.Instant
	return func(values *frame.Column, row int) string {
		var date int32
		var seconds, ticks int64
		if t.Kind == frame.Date {
			date = frame.Values[int32](values)[row]
		} else {
			ticks = frame.Values[int64](values)[row]
			date, _ = calendar.Split(ticks, values.TicksPerSecond())
			seconds = ticks / values.TicksPerSecond()
		}
		const byMode = "is in no calendar, and the session's sql_mode refuses it"
		switch year, month, day := calendar.Parts(date); {
		case !calendar.Irregular(date):
			return whyNot(!t.Instant || (seconds > 0 || ticks > 0 && s.isMariaDB()) && seconds <= last, outOfRange)
		case year+month+day == 0:
			return whyNot(zero, byMode)
		case month == 0 || day == 0:
			return whyNot(zeroPart, byMode)
		}
		return whyNot(invalid, byMode)
	}
}

// limitMembers knows only case of what a collation may ignore.
func limitMembers(t Type, collation string) Limit {
	if slices.ContainsFunc(t.members, func(m string) bool { return strings.Contains(m, "?") }) { // how the catalogue shows an emoji
		return Limit{Unchecked: "the members"}
	}
	ignoresCase := collation == "" || strings.HasSuffix(collation, "_ci")
	isMember := func(value []byte) bool {
		value = bytes.TrimRight(value, " ")
		return slices.ContainsFunc(t.members, func(m string) bool { return m == string(value) || ignoresCase && strings.EqualFold(m, string(value)) })
	}
	return Limit{Check: func(values *frame.Column, row int) string {
		value := values.Bytes(row)
		good := t.SQLType == "ENUM" && isMember(value) || t.SQLType == "SET" && len(value) == 0
		if t.SQLType == "SET" && !good {
			good = !slices.ContainsFunc(bytes.Split(value, []byte(",")), func(part []byte) bool { return !isMember(part) })
		}
		return whyNot(good, "is not a member of the "+t.SQLType)
	}}
}

// mysqlRepertoires report whether a character set has a character.
var mysqlRepertoires = map[string]func(rune) bool{
	"": utf8.ValidRune, "utf8mb4": utf8.ValidRune, "utf16": utf8.ValidRune, "utf16le": utf8.ValidRune, "utf32": utf8.ValidRune, "gb18030": utf8.ValidRune,
	"utf8": isBasic, "utf8mb3": isBasic, "ucs2": isBasic,
	"ascii": func(r rune) bool { return r < utf8.RuneSelf },
	"latin1": func(r rune) bool { // which is Windows-1252
		return r < 0x80 || r >= 0xA0 && r <= 0xFF || strings.ContainsRune("€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ", r)
	},
}

func isBasic(r rune) bool { return r <= 0xFFFF }

func limitText(t Type) (limit Limit) {
	has := mysqlRepertoires[t.charset]
	_, inBytes := mysqlLong(t.SQLType)
	units, count := "characters", utf8.RuneCount
	switch isUTF8 := t.charset == "" || strings.HasPrefix(t.charset, "utf8"); {
	case has == nil:
		limit.Unchecked = "the characters"
	case inBytes && isUTF8:
		units, count = "bytes", countBytes
	case inBytes && t.Length > 0 && mysqlCharBytes(t.charset) > 1:
		limit.Unchecked = "the size in bytes"
	}
	if t.SQLType == "CHAR" {
		count = func(value []byte) int { return utf8.RuneCount(bytes.TrimRight(value, " ")) }
	}
	tooLong := longerThan(cmp.Or(t.Length, math.MaxInt32), units, count)
	limit.Check = func(values *frame.Column, row int) string {
		value := values.Bytes(row)
		if !utf8.Valid(value) {
			return "is not valid UTF-8"
		}
		if has != nil && bytes.ContainsFunc(value, func(r rune) bool { return !has(r) }) {
			return "has a character that the column's " + t.charset + " lacks"
		}
		return tooLong(values, row)
	}
	return limit
}

// The numbers of refusals that this package acts on.
const mysqlNoDatabase, mysqlUnknownDatabase, mysqlRowTooLarge, mysqlNoParentUnnamed, mysqlNoParent = 1046, 1049, 1118, 1216, 1452

func (mysql) Remedy(err error, column Column) string {
	const (
		badNull, exists, duplicate, tooManyColumns, outOfRange, truncated, wrongValue, noDefault = 1048, 1050, 1062, 1117, 1264, 1265, 1292, 1364
		nullInLoad, wrongText, tooLong, noPartition, badJSON, checkFailed, constraintFailed      = 1263, 1366, 1406, 1526, 3140, 3819, 4025
		longName, badTableName, badName, notUnicode                                              = 1059, 1103, 1166, 1300
	)
	declared, is := strings.ToUpper(column.Declared), "the column is "+column.Declared+": "
	if declared == "" || len(declared) > 200 {
		is = ""
	}
	switch number, _ := mysqlCode(err); number {
	case outOfRange, truncated, wrongValue, wrongText, tooLong:
		switch {
		case strings.HasPrefix(declared, "TIMESTAMP"):
			return is + "it holds instants from 1970 to 2038; mend the value, or make the column a DATETIME"
		case strings.HasPrefix(declared, "DATE"):
			return is + "mend the value or, for a date such as 2024-02-30, give the URL sql_mode=ALLOW_INVALID_DATES"
		case strings.HasPrefix(declared, "ENUM"), strings.HasPrefix(declared, "SET"):
			return is + "mend the value, or add it to the members"
		case number == wrongText && column.Charset != "" && column.Charset != "utf8mb4":
			return "the column's character set is " + column.Charset + ": mend the value, or convert the column to utf8mb4"
		}
		return is + "mend the value, or give the column a type that holds it"
	case badNull, nullInLoad:
		return "give the row a value, or let the column be NULL"
	case noDefault:
		return "add that column to the rows, or give it a default"
	case duplicate:
		return "an earlier row, or one in the table, has a key that its collation takes for the same; remove one of the two"
	case mysqlNoParent, mysqlNoParentUnnamed:
		return "fill the table that it refers to first, or mend the value"
	case noPartition:
		return "add a partition that holds the value"
	case badJSON, checkFailed, constraintFailed:
		return "mend the value, or change what the table demands of it"
	case mysqlRowTooLarge, tooManyColumns:
		return "InnoDB keeps a row in half a page, usually 8,126 bytes, of which each text takes up to 41; choose fewer columns, or narrower types for them"
	case notUnicode:
		return "mend the text, or give the column a binary type"
	case mysqlNoDatabase:
		return "end the URL with the database's name, or write the table as database.table"
	case mysqlUnknownDatabase:
		return "create the database first"
	case longName, badTableName, badName:
		return "a name has at most 64 characters, no emoji, and no space at its end; rename it"
	case exists:
		return "drop it first, or add the rows to it"
	}
	return ""
}
