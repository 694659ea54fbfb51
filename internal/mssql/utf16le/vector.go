//go:build (amd64 || arm64) && !purego

package utf16le

import "unsafe"

// The assembly keeps to two rules. It writes only within the room that its
// caller reserved. It reads outside the source only within a page that holds
// some of the source, which cannot fault, and those bytes never reach a result.

// vectorColumn converts spans, which is not empty, to the spare capacity of data
// and notes where each one ends. It may stop at any span, and does at one that
// is odd, outside src or short of room. It returns the new length of data and
// how many spans it did.
//
//go:noescape
func vectorColumn(data []byte, ends []int32, src []byte, spans []Span) (size, done int)

// vectorToUTF16 converts src, which is not empty, to dst, which has
// roomForUTF16. It returns the size of the result, or -1 if src is not valid.
//
//go:noescape
func vectorToUTF16(dst []byte, src string) int

// borrow returns src as a string without copying it, for the length of one
// call. A slice begins with the same two words as a string.
func borrow[T text](src T) string { return *(*string)(unsafe.Pointer(&src)) }

// A kernel lays characters out at a fixed width and then squeezes out the bytes
// they do not need. These are the byte shuffles for that, by a mask of widths.
var (
	// Eight units as (first, second). A bit says that the second byte is used.
	packNarrow [256][16]byte

	// Four units as (first, second, lead, unused). Of each unit's two bits, the
	// low says that the second byte is used, the high that the lead goes in front.
	packWide [256][16]byte

	// Eight units of UTF-16. A bit says that the unit is kept.
	packUnits [256][16]byte
)

func init() {
	for mask := range 256 {
		narrow, wide, units := packNarrow[mask][:0], packWide[mask][:0], packUnits[mask][:0]
		for i := range byte(8) {
			narrow = append(narrow, 2*i)
			if mask>>i&1 != 0 {
				narrow = append(narrow, 2*i+1)
				units = append(units, 2*i, 2*i+1)
			}
		}
		for i := range byte(4) {
			if mask>>(2*i)&2 != 0 {
				wide = append(wide, 4*i+2)
			}
			wide = append(wide, 4*i)
			if mask>>(2*i)&1 != 0 {
				wide = append(wide, 4*i+1)
			}
		}
	}
}
