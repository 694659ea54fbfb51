package mysqlwire

import (
	"bytes"
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/sha512"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testkit"
)

// The other proofs are tested against live servers, by package mysql.

func TestEd25519ProofIsTheStandardSignature(t *testing.T) {
	password, challenge := strings.Repeat("p", ed25519.SeedSize), []byte(strings.Repeat("c", 32))
	if want := ed25519.Sign(ed25519.NewKeyFromSeed([]byte(password)), challenge); !bytes.Equal(Ed25519Proof(password, challenge), want) {
		t.Error("it differs from crypto/ed25519's")
	}
}

func TestParsecProofSignsBothNonces(t *testing.T) {
	salt, challenge := []byte(strings.Repeat("s", 18)), []byte(strings.Repeat("c", 32))
	proof, err := ParsecProof("password", challenge, append([]byte{'P', 1}, salt...))
	testkit.Check(t, err)
	seed, _ := pbkdf2.Key(sha512.New, "password", salt, 2048, ed25519.SeedSize)
	if !ed25519.Verify(ed25519.NewKeyFromSeed(seed).Public().(ed25519.PublicKey), slices.Concat(challenge, proof[:32]), proof[32:]) {
		t.Error("the signature does not verify")
	}
	if _, err := ParsecProof("password", challenge, append([]byte{'P', 30}, salt...)); err == nil {
		t.Error("a server could ask for any amount of work")
	}
}
