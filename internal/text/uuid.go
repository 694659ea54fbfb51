package text

import "encoding/hex"

// UUIDLength is the length of a UUID's text.
const UUIDLength = 36

// AppendUUID appends the 36-character form in lower case, as RFC 9562 has it.
func AppendUUID(dst []byte, id [16]byte) []byte { return appendUUID(dst, id, "0123456789abcdef") }

// AppendUpperUUID appends it in capitals, as SQL Server writes it.
func AppendUpperUUID(dst []byte, id [16]byte) []byte { return appendUUID(dst, id, "0123456789ABCDEF") }

func appendUUID(dst []byte, id [16]byte, digits string) []byte {
	for i, b := range id {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			dst = append(dst, '-')
		}
		dst = append(dst, digits[b>>4], digits[b&15])
	}
	return dst
}

// ParseUUID reads the 36-character form in either case.
func ParseUUID(s []byte) (id [16]byte, ok bool) {
	if len(s) != UUIDLength || s[8] != '-' || s[13] != '-' || s[18] != '-' || s[23] != '-' {
		return id, false
	}
	digits := make([]byte, 0, 32)
	for _, group := range [...][]byte{s[:8], s[9:13], s[14:18], s[19:23], s[24:]} {
		digits = append(digits, group...)
	}
	_, err := hex.Decode(id[:], digits)
	return id, err == nil
}

// SwapUUID converts between the order of the text form and SQL Server's wire
// order, whose first three groups are little-endian.
func SwapUUID(id [16]byte) [16]byte {
	id[0], id[1], id[2], id[3] = id[3], id[2], id[1], id[0]
	id[4], id[5], id[6], id[7] = id[5], id[4], id[7], id[6]
	return id
}
