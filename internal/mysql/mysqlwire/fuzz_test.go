package mysqlwire

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// payloadsOf reads a stream up to its first error.
func payloadsOf(from io.Reader, compressed bool) (payloads []string) {
	s := Stream{Limit: 1 << 16}
	s.Reset(struct {
		io.Reader
		io.Writer
	}{from, io.Discard})
	if compressed {
		s.Compress(Zlib)
	}
	for len(payloads) < 1000 {
		payload, err := s.Read()
		if err != nil {
			break
		}
		payloads = append(payloads, string(payload))
		s.Shrink()
	}
	return payloads
}

// FuzzStream checks that packets do not depend on how their bytes arrive, and that
// what is written is read.
func FuzzStream(f *testing.F) {
	write := func(compressed bool, payloads ...string) []byte {
		var wire bytes.Buffer
		var s Stream
		if s.Reset(&wire); compressed {
			s.Compress(Zlib)
		}
		for _, payload := range payloads {
			s.End(append(s.Begin(), payload...))
		}
		_ = s.Flush()
		return wire.Bytes()
	}
	for _, compressed := range []bool{false, true} {
		f.Add(write(compressed, "one", "", "\xff\x01\x02"), compressed)
		f.Add(write(compressed, strings.Repeat("long", 100), "two"), compressed)
	}
	f.Fuzz(func(t *testing.T, wire []byte, compressed bool) {
		whole := payloadsOf(bytes.NewReader(wire), compressed)
		if trickled := payloadsOf(iotest.OneByteReader(bytes.NewReader(wire)), compressed); !slices.Equal(trickled, whole) {
			t.Fatalf("%q at once, and %q a byte at a time", whole, trickled)
		}
		if again := payloadsOf(bytes.NewReader(write(compressed, whole...)), compressed); !slices.Equal(again, whole) {
			t.Fatalf("%q was written, and %q read", whole, again)
		}
	})
}

// FuzzLoginData gives any bytes as the server's RSA key and as its PARSEC salt.
func FuzzLoginData(f *testing.F) {
	// A key of 1024 bits, whose modulus is all ones.
	f.Add([]byte("-----BEGIN PUBLIC KEY-----\nMIGfMA0GCSqGSIb3DQEBAQUAA4GNADCBiQKBgQD/" + strings.Repeat("////", 42) + "/wIDAQAB\n-----END PUBLIC KEY-----\n"))
	f.Add([]byte("P\x00" + strings.Repeat("s", 18)))
	const password = "the password"
	f.Fuzz(func(t *testing.T, data []byte) {
		nonce := make([]byte, 32) // so that the mask hides nothing
		answer, _ := ParsecProof(password, nonce, data)
		if key, err := ParsePublicKey(data); err == nil {
			answer, _ = EncryptPassword(password, nonce[:NonceSize], key)
		}
		if bytes.Contains(answer, []byte(password)) {
			t.Fatalf("the answer is %q", answer)
		}
	})
}
