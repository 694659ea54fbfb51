package text

import (
	"encoding/hex"
	"strings"
	"testing"
)

func TestComputedDigitsAreTheTables(t *testing.T) {
	for four := range uint32(10000) {
		if v := four*10000 + 9999 - four; ComputedDigits(v) != EightDigits(v) {
			t.Fatalf("%d: got %x", v, ComputedDigits(v))
		}
	}
}

func TestAUUIDTakesOnlyHexDigits(t *testing.T) {
	const valid = "f0112233-4455-6677-8899-aabbccddEEFF"
	for at := range len(valid) {
		for b := range 256 {
			s := []byte(valid)
			s[at] = byte(b)
			want, err := hex.DecodeString(strings.ReplaceAll(string(s), "-", ""))
			id, ok := ParseUUID(s)
			if ok != (err == nil && len(want) == 16) || ok && (id != [16]byte(want) || !strings.EqualFold(string(AppendUUID(nil, id)), string(s))) {
				t.Fatalf("%q: got %x, %v", s, id, ok)
			}
		}
	}
}
