package msconnect

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// fetchToken calls the program for an access token. That may wait for a person, so
// the login's clock starts again afterwards.
func (a *attempt) fetchToken(fetch func() (string, error)) (string, error) {
	if a.clock != nil && a.clock.Stop() {
		defer a.clock.Reset(a.loginTimeout())
	}
	token, err := fetch()
	if err != nil {
		return "", fmt.Errorf("getting an access token: %w", err)
	}
	if token == "" {
		return "", errors.New("the access token is empty")
	}
	// A server that takes a token which seems to have expired has another time than ours.
	if expiry := expiryOf(token); time.Until(expiry) > 0 {
		a.Expiry = expiry
	}
	return token, nil
}

// expiryOf returns when a JSON Web Token expires, and for any other a time long past.
func expiryOf(token string) time.Time {
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	var claims struct{ Exp int64 }
	if decoded, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
		_ = json.Unmarshal(decoded, &claims)
	}
	return time.Unix(claims.Exp, 0)
}
