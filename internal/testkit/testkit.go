// Package testkit holds the assertions that the tests of all packages share. The
// packages below it hold their servers, mocks and certificates.
package testkit

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

// Must returns the value of a call that has no reason to fail, and panics if it did.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// ErrorOf returns the error of a call whose value does not matter.
func ErrorOf[T any](_ T, err error) error { return err }

// Unhex returns the bytes that s spells, with any white space between the digits.
func Unhex(s string) []byte {
	return Must(hex.DecodeString(strings.Join(strings.Fields(s), "")))
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test if the values differ. The message names them by what.
func Equal[T comparable](t testing.TB, got, want T, what ...string) {
	t.Helper()
	if got != want {
		t.Errorf("%s\n got %.300q\nwant %.300q", strings.Join(what, " "), fmt.Sprint(got), fmt.Sprint(want))
	}
}

// WantIs fails the test unless err is or wraps target.
func WantIs(t testing.TB, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Errorf("got the error %v; want %v", err, target)
	}
}

// Says reports whether there is an error, with text in its message.
func Says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// WantText fails the test unless err says each of the parts.
func WantText(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !Says(err, part) {
			t.Errorf("got the error %v; want one that says %q", err, part)
		}
	}
}

// Eventually waits for something that sends no signal, and ends the test after a minute.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
