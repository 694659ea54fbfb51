package dialect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/frame"
)

const (
	// utcComment marks a DATETIME that holds instants, as a TIMESTAMP has only those from 1970 to 2038.
	utcComment = "an instant, in UTC"
	// ownType keeps MariaDB's modes ORACLE and MAXDB from taking DATE and TIMESTAMP for DATETIME.
	ownType = "/*M!100505 mariadb_schema.*/"

	innoDBColumns = 1017
)

// A mysqlServer is the variables that bear on a new table. One that the server lacks is empty.
type mysqlServer map[string]string

func askMySQLServer(ctx context.Context, db millrace.Querier) (mysqlServer, error) {
	listed, err := millrace.All[struct {
		VariableName string
		Value        *string
	}](ctx, db, `SHOW VARIABLES WHERE Variable_name IN ('version', 'sql_mode', 'explicit_defaults_for_timestamp', 'innodb_page_size',
		'sql_generate_invisible_primary_key', 'sql_require_primary_key', 'innodb_force_primary_key')`)
	if err != nil && !means(err, unsupported) {
		return nil, fmt.Errorf("asking for the server's settings: %w", err)
	}
	server := mysqlServer{}
	for _, v := range listed {
		if v.Value != nil {
			server[v.VariableName] = *v.Value
		}
	}
	return server, nil
}

func (s mysqlServer) isMariaDB() bool { return strings.Contains(s["version"], "MariaDB") }

func (s mysqlServer) hasMode(mode string) bool {
	return slices.Contains(strings.Split(s["sql_mode"], ","), mode)
}

// pageBytes is the size of InnoDB's pages, as far as its limits grow with that.
func (s mysqlServer) pageBytes() int {
	size, _ := strconv.Atoi(s["innodb_page_size"])
	return min(cmp.Or(size, 16<<10), 32<<10)
}

// A mysqlDesigner chooses a new table's types.
type mysqlDesigner struct {
	*Design
	server mysqlServer
	// has reports whether the server has a collation.
	has func(charset, collation string) bool
}

func (mysql) design(ctx context.Context, db millrace.Querier, d *Design) error {
	if len(d.columns) > innoDBColumns {
		return fmt.Errorf("%w: %d, and an InnoDB table has at most %d", ErrTooWide, len(d.columns), innoDBColumns)
	}
	server, err := askMySQLServer(ctx, db)
	if err != nil {
		return err
	}
	known := map[string]bool{}
	d.isMariaDB = server.isMariaDB()
	d.lacksExpressions = !d.isMariaDB && strings.HasPrefix(server["version"], "5.")
	m := mysqlDesigner{d, server, func(charset, collation string) bool {
		if _, asked := known[collation]; !asked && plainName.MatchString(charset+collation) {
			_, err := millrace.One[int](ctx, db, "SELECT LENGTH(CONVERT('a' USING "+charset+") COLLATE "+collation+") LIMIT 1")
			known[collation] = err == nil
		}
		return known[collation]
	}}
	for i := range d.columns {
		if c := &d.columns[i]; !c.isGiven {
			if err := d.declare(c, m.typeFor(c)); err != nil {
				return err
			}
			m.collate(c)
		}
		if c := &d.columns[i]; c.declared.Kind == frame.Float32 && d.schema.detail(c.Name).Literal != nil {
			if f, _ := strconv.ParseFloat(*d.schema.detail(c.Name).Literal, 64); fmt.Sprintf("%.6g", f) != fmt.Sprintf("%.9g", f) {
				d.lose("more than six digits of the default of column %q, as any ALTER TABLE rounds it", c.Name)
			}
		}
	}
	m.fitKey()
	m.fitRow()
	m.guard()
	d.options = " ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4"
	return nil
}

var mysqlNames = map[frame.Kind]string{
	frame.Bool: "BOOLEAN", frame.Float32: "FLOAT", frame.Float64: "DOUBLE", frame.Date: "DATE",
	frame.Int8: "TINYINT", frame.Int16: "SMALLINT", frame.Int32: "INT", frame.Int64: "BIGINT",
	frame.Uint8: "TINYINT UNSIGNED", frame.Uint16: "SMALLINT UNSIGNED", frame.Uint32: "INT UNSIGNED", frame.Uint64: "BIGINT UNSIGNED",
	frame.UUID: "VARCHAR(36)", frame.DateTimeOffset: "VARCHAR(36)", frame.Variant: "LONGTEXT",
}

func (m mysqlDesigner) typeFor(c *newColumn) string {
	const floatDigits, asText = 15, "VARCHAR(80)"
	mostPlaces := 30
	if m.server.isMariaDB() {
		mostPlaces = 38
	}
	timed := func(name string) string { return fmt.Sprintf("%s(%d)", name, min(c.Scale, mysqlFinestSeconds)) }
	// A file that was exported from MySQL has its names too. No other database has these for the same kinds.
	switch own := m.origin == (mysql{}); {
	case c.IsJSON() && c.Precision > floatDigits && !m.server.isMariaDB():
		return "LONGTEXT" // MySQL's JSON would round its numbers
	case own && c.from.Declared == "year(2)": // a YEAR would take its 0 for no year
		return mysqlNames[c.Kind]
	case c.IsJSON():
		return "JSON"
	case own && (c.SQLType == "YEAR" || c.SQLType == "GEOMETRY"):
		return c.SQLType
	case own && c.SQLType == "MEDIUMINT":
		return "MEDIUM" + mysqlNames[c.Kind]
	case own && c.SQLType == "BIT":
		return fmt.Sprintf("BIT(%d)", max(c.Precision, 1))
	case c.Kind.IsBytes():
		return mysqlSized(c, own)
	case c.Kind.IsDecimal() && (c.Precision > mysql{}.mostDigits() || c.Scale > mostPlaces):
		return asText
	case c.Kind.IsDecimal():
		return fmt.Sprintf("DECIMAL(%d,%d)", max(c.Precision, c.Scale), c.Scale)
	case c.Instant, c.Kind == frame.Timestamp && c.SQLType == "TIMESTAMP":
		return timed("TIMESTAMP")
	case c.Kind == frame.Timestamp, c.Kind == frame.DateTime:
		c.holdsUTC = c.Kind == frame.Timestamp || c.from.HoldsUTC
		return timed("DATETIME")
	case c.Kind == frame.Time, c.Kind == frame.Duration && c.SQLType == "TIME":
		return timed("TIME")
	case c.Kind == frame.Duration: // a TIME ends at 838 hours
		return asText
	}
	return mysqlNames[c.Kind]
}

// mysqlSized returns a type for text or bytes.
func mysqlSized(c *newColumn, own bool) string {
	const longestFixed, longestVarying = 255, 65535
	fixed, long := "CHAR", "TEXT"
	if c.Kind == frame.Bytes {
		fixed, long = "BINARY", "BLOB"
	}
	_, isLong := mysqlLong(c.SQLType)
	switch {
	case own && isLong:
		// A result has its size in characters of any width, and the catalogue in bytes.
		if declared, _, _ := strings.Cut(strings.ToUpper(c.from.Declared), " "); strings.HasSuffix(declared, long) {
			return declared
		} else if c.Kind == frame.Bytes {
			return c.SQLType
		}
		return mysqlLonger(c.SQLType)
	case c.Length == 0 || c.Length > longestVarying:
		return "LONG" + long
	case !own || c.SQLType != fixed || c.Length > longestFixed:
		fixed = "VAR" + fixed
	}
	return fmt.Sprintf("%s(%d)", fixed, c.Length)
}

// mysqlLonger returns the size of TEXT that holds another's characters in any character set.
func mysqlLonger(name string) string {
	return cmp.Or(map[string]string{"TINYTEXT": "TEXT", "TEXT": "MEDIUMTEXT"}[name], "LONGTEXT")
}

// collate keeps a column's character set and collation, which decide its bytes, its size and
// which of its values are equal. Without them, a key gets one that tells all values apart.
func (m mysqlDesigner) collate(c *newColumn) {
	t := &c.declared
	if t.Kind != frame.String || t.SQLType == "JSON" {
		return
	}
	choose := func(charset string, suffixes ...string) bool {
		at := slices.IndexFunc(suffixes, func(suffix string) bool { return m.has(charset, charset+suffix) })
		if at >= 0 {
			t.charset, t.collation = charset, charset+suffixes[at]
		}
		return at >= 0
	}
	exact := []string{"_nopad_bin", "_0900_bin", "_bin"}
	charset := c.from.Charset
	if m.origin != (mysql{}) || charset == "" {
		if c.isKey || c.isUnique {
			choose("utf8mb4", exact...)
		}
		return
	}
	suffix := strings.TrimPrefix(c.from.Collation, charset)
	if choose(charset, suffix) || (charset == "utf8" || charset == "utf8mb3") && (choose("utf8mb3", suffix) || choose("utf8", suffix)) {
		return
	}
	nearest := exact
	if !c.isKey && !c.isUnique && strings.HasSuffix(suffix, "_ci") {
		nearest = []string{"_0900_ai_ci", "_uca1400_nopad_ai_ci", "_unicode_520_ci", "_general_ci", "_bin"}
	}
	if (c.isKey || c.isUnique) && (suffix == "_0900_ai_ci" || strings.HasPrefix(suffix, "_uca1400") && strings.HasSuffix(suffix, "_ai_ci")) { // the same rules, of another year
		nearest = append([]string{"_0900_ai_ci", "_uca1400_nopad_ai_ci"}, exact...)
	}
	if !choose(charset, nearest...) {
		if _, isLong := mysqlLong(t.SQLType); isLong {
			*t, _ = ParseType(mysql{}, mysqlLonger(t.SQLType))
		}
		choose("utf8mb4", nearest...)
	}
	if warning := fmt.Sprintf("the server lacks the collation %s, so the new table has %s", c.from.Collation, cmp.Or(t.collation, "its default")); !slices.Contains(m.Warnings, warning) {
		m.Warnings = append(m.Warnings, warning)
	}
}

// fitKey drops a key that InnoDB could not index.
func (m mysqlDesigner) fitKey() {
	const mostParts = 16
	size, most := 0, min(m.server.pageBytes(), 16<<10)*3/16
	m.key = slices.Clone(m.key)
	for _, c := range m.columns {
		part, t := m.keyPart(c.Name), c.declared
		if part == nil {
			continue
		}
		_, isLong := mysqlLong(t.SQLType)
		if !t.Kind.IsBytes() || !isLong && part.Prefix >= t.Length {
			part.Prefix = 0
		}
		switch {
		case part.Prefix > 0 && t.Kind == frame.String:
			size += part.Prefix * mysqlCharBytes(t.charset)
		case part.Prefix > 0:
			size += part.Prefix
		default:
			size += cmp.Or(mysqlBytes(t), most+1)
		}
	}
	if size > most || len(m.key) > mostParts {
		m.dropKey(fmt.Sprintf("InnoDB indexes at most %d bytes and %d columns, and the source's could have more", most, mostParts))
	}
}

// fitRow turns the widest columns into TEXT and BLOB, whose values can be kept outside
// the row, until that is within the server's limit and then within half a page of InnoDB's.
func (m mysqlDesigner) fitRow() {
	const serverBytes, pointerBytes, lengthBytes, innoDBPointerBytes, innoDBHeaderBytes, alwaysInside = 65535, 12, 2, 41, 128, 255
	nullBytes := len(m.columns)/8 + 1
	m.shrink(serverBytes-nullBytes-pointerBytes, func(t Type) int {
		size := cmp.Or(mysqlBytes(t), pointerBytes)
		if strings.HasPrefix(t.SQLType, "VAR") {
			size += lengthBytes
		}
		return size
	})
	fits := m.shrink(m.server.pageBytes()/2-nullBytes-innoDBHeaderBytes, func(t Type) int {
		size := mysqlBytes(t)
		switch {
		case size == 0, size > alwaysInside && t.SQLType != "CHAR":
			return innoDBPointerBytes
		case t.Kind.IsBytes():
			return size + 1
		}
		return size
	})
	if !fits {
		m.Unchecked = append(m.Unchecked, "whether each row fits InnoDB's half page, as there are so many columns")
	}
}

// shrink reports whether it could bring the columns' sizes down to a sum.
func (m mysqlDesigner) shrink(most int, sizeOf func(Type) int) bool {
	long := map[frame.Kind]Type{}
	long[frame.String], _ = ParseType(mysql{}, "LONGTEXT")
	long[frame.Bytes], _ = ParseType(mysql{}, "LONGBLOB")
	sum := 0
	var movable []*newColumn
	for i := range m.columns {
		c := &m.columns[i]
		if sum += sizeOf(c.declared); c.declared.Kind.IsBytes() && !c.isGiven && !c.isKey && !c.isUnique && sizeOf(c.declared) > sizeOf(long[frame.Bytes]) {
			movable = append(movable, c)
		}
	}
	slices.Reverse(movable) // the first columns are those that get indexes
	slices.SortStableFunc(movable, func(a, b *newColumn) int { return sizeOf(b.declared) - sizeOf(a.declared) })
	for _, c := range movable {
		if sum > most {
			moved := long[c.declared.Kind]
			moved.charset, moved.collation = c.declared.charset, c.declared.collation
			sum, c.declared = sum-sizeOf(c.declared)+sizeOf(moved), moved
		}
	}
	return sum <= most
}

// guard keeps the server's settings from giving the table another meaning, or refusing it.
func (m mysqlDesigner) guard() {
	hasRowID := false
	for i := range m.columns {
		c := &m.columns[i]
		t := &c.declared
		// Else the first TIMESTAMP would change at every UPDATE, and the others default to a zero date.
		if t.Instant && (c.NotNull || c.isKey) && m.server["explicit_defaults_for_timestamp"] == "OFF" {
			c.fallback = mysql{}.now(t.Type)
		} else if c.holdsUTC {
			c.after = " COMMENT '" + utcComment + "'"
		}
		if t.Kind == frame.Date && m.server.hasMode("ORACLE") || t.Instant && m.server.hasMode("MAXDB") {
			c.before = ownType
		}
		hasRowID = hasRowID || strings.EqualFold(c.Name, "my_row_id")
	}
	// The key that MySQL generates cannot have the name of a column, such as a source's own generated key.
	generates := m.server["sql_generate_invisible_primary_key"] == "ON"
	if m.key == nil && (generates && hasRowID || !generates && (m.server["sql_require_primary_key"] == "ON" || m.server["innodb_force_primary_key"] == "ON")) {
		name := "my_row_id"
		for n := 2; slices.ContainsFunc(m.columns, func(c newColumn) bool { return strings.EqualFold(c.Name, name) }); n++ {
			name = fmt.Sprint("my_row_id_", n)
		}
		m.extra = append(m.extra, "`"+name+"` BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY")
		m.Warnings = append(m.Warnings, "the server wants a primary key, so the new table has the invisible column "+name)
	}
}
