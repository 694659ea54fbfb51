package mysqlwire

import (
	"strings"
	"testing"
)

func TestGreetingKeepsALongNonce(t *testing.T) {
	for _, size := range []int{NonceSize, 32} {
		nonce := strings.Repeat("n", size)
		sent := Greeting{Nonce: []byte(nonce), Capabilities: CapProtocol41 | CapPluginAuth, Plugin: PluginEd25519}
		if got, err := ParseGreeting(sent.Append(nil)); string(got.Nonce) != nonce || got.Plugin != sent.Plugin || err != nil {
			t.Errorf("a nonce of %d bytes: got %+v, %v", size, got, err)
		}
	}
}
