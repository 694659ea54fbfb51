package netio

import "testing"

func TestIsLocal(t *testing.T) {
	for host, want := range map[string]bool{
		"": true, "localhost": true, "LocalHost.": true, "127.0.0.1": true, "127.8.9.1": true, "::1": true, "::ffff:127.0.0.1": true, "0.0.0.0": true,
		"db.example": false, "localhost.example": false, "127.0.0.1.example": false, "192.0.2.1": false, "2001:db8::1": false,
	} {
		if IsLocal(host) != want {
			t.Errorf("IsLocal(%q) is not %v", host, want)
		}
	}
}
