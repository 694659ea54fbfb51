package tdstype

import "slices"

// A Collation is the five bytes that tell how a column's text is sorted and,
// for char, varchar and text, how it is encoded. Text under the zero Collation
// is passed on as it is.
type Collation [5]byte

var (
	// Latin1 is SQL_Latin1_General_CP1_CI_AS, the default of most servers.
	Latin1 = Collation{0x09, 0x04, 0xD0, 0x00, 0x34}
	// UTF8 is Latin1_General_100_CI_AS_SC_UTF8.
	UTF8 = Collation{0x09, 0x04, 0xD0, 0x24, 0x00}
)

const codePageUTF8 = 65001

// IsUTF8 reports whether text under c is UTF-8.
func (c Collation) IsUTF8() bool { return c.CodePage() == codePageUTF8 }

// CodePage returns the Windows code page of text under c, 65001 for UTF-8, or 0
// if it is not known.
func (c Collation) CodePage() int {
	const utf8Flag = 0x04
	if c[3]&utf8Flag != 0 || c == (Collation{}) {
		return codePageUTF8
	}
	if order := c[4]; order != 0 {
		for _, s := range sortOrders {
			if s.first <= order && order <= s.last {
				return s.codePage
			}
		}
		return 0
	}
	locale := le.Uint16(c[:])
	for _, id := range [...]uint16{locale, locale & 0x3FF} {
		for _, l := range locales {
			if slices.Contains(l.ids, id) {
				return l.codePage
			}
		}
	}
	return 0
}

// sortOrders gives the code pages of the SQL_ collations.
var sortOrders = []struct {
	first, last byte
	codePage    int
}{
	{50, 54, 1252}, {30, 35, 437}, {40, 45, 850}, {49, 49, 850}, {55, 61, 850},
	{71, 75, 1252}, {80, 98, 1250}, {104, 108, 1251}, {112, 114, 1253}, {120, 124, 1253},
	{128, 130, 1254}, {136, 138, 1255}, {144, 146, 1256}, {152, 160, 1257}, {183, 186, 1252},
	{192, 193, 932}, {194, 195, 949}, {196, 197, 950}, {198, 199, 936},
	{200, 200, 932}, {201, 201, 949}, {202, 202, 950}, {203, 203, 936},
	{204, 206, 874}, {210, 217, 1252},
}

// locales gives the code pages of the Windows collations: by language, or by
// whole locale ID (0x400 and up) where a language has several scripts.
var locales = []struct {
	codePage int
	ids      []uint16
}{
	{1252, []uint16{
		0x09, 0x03, 0x06, 0x07, 0x0A, 0x0B, 0x0C, 0x0F, 0x10, 0x13, 0x14, 0x16, 0x17, 0x1D, 0x21, 0x2D,
		0x2E, 0x32, 0x34, 0x35, 0x36, 0x37, 0x38, 0x3B, 0x3C, 0x3E, 0x41, 0x52, 0x56, 0x5D, 0x5F, 0x62,
		0x64, 0x68, 0x6A, 0x6B, 0x6C, 0x6E, 0x6F, 0x70, 0x7A, 0x7C, 0x7E, 0x82, 0x83, 0x84, 0x86, 0x87, 0x88,
	}},
	{1250, []uint16{0x05, 0x0E, 0x15, 0x18, 0x1A, 0x1B, 0x1C, 0x24, 0x42}},
	{1251, []uint16{
		0x02, 0x19, 0x22, 0x23, 0x28, 0x2F, 0x3F, 0x40, 0x44, 0x50, 0x6D, 0x85,
		0x082C, 0x0843, 0x0C1A, 0x1C1A, 0x201A, 0x281A, 0x301A,
	}},
	{1253, []uint16{0x08}},
	{1254, []uint16{0x1F, 0x2C, 0x43}},
	{1255, []uint16{0x0D}},
	{1256, []uint16{0x01, 0x20, 0x29, 0x80, 0x8C}},
	{1257, []uint16{0x25, 0x26, 0x27}},
	{1258, []uint16{0x2A}},
	{874, []uint16{0x1E}},
	{932, []uint16{0x11}},
	{936, []uint16{0x0804, 0x1004}},
	{949, []uint16{0x12}},
	{950, []uint16{0x0404, 0x0C04, 0x1404}},
}
