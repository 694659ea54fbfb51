package msauth

import (
	"bytes"
	"runtime"
	"slices"
	"testing"

	"github.com/millrace/millrace/mssql/msdsn"
)

func TestChoose(t *testing.T) {
	for user, want := range map[string]bool{"sa": false, "ann@example.com": false, `CORP\ann`: true, "": runtime.GOOS == "windows"} {
		if p, err := Choose(&msdsn.Config{User: user}); err != nil || (p != nil) != want {
			t.Errorf("%q: integrated is %v, error %v", user, p != nil, err)
		}
	}
	if _, _, err := startNTLM(t.Context(), Target{Config: &msdsn.Config{User: "sa"}}); err != errNoDomain {
		t.Errorf("NTLM with no domain: %v", err)
	}
}

func challenge(pairs ...byte) []byte {
	b := make([]byte, challengeFixed)
	copy(b, "NTLMSSP\x00\x02")
	b[20] = 1 // Unicode
	le.PutUint16(b[atTargetInfo:], uint16(len(pairs)))
	le.PutUint32(b[atTargetInfo+4:], challengeFixed)
	return append(b, pairs...)
}

func boundExchange() *ntlmExchange {
	return &ntlmExchange{Target: Target{Config: &msdsn.Config{User: `CORP\ann`, Password: "p"}, SPN: "s", ChannelBinding: []byte("ours")}}
}

func TestNTLMSignsOnlyItsOwnChannelAndOnce(t *testing.T) {
	planted := []byte("the relay's hash")
	message := challenge(slices.Concat([]byte{pairChannelBinding, 0, 16, 0}, planted, make([]byte, 4))...)
	e := boundExchange()
	answer, err := e.Answer(message)
	if ours := e.BindingHash(); err != nil || bytes.Contains(answer, planted) || !bytes.Contains(answer, ours[:]) {
		t.Errorf("answer %q, error %v", answer, err)
	}
	if _, err := e.Answer(message); err == nil {
		t.Error("a second challenge was answered")
	}
}

func FuzzNTLMChallenge(f *testing.F) {
	f.Add(challenge(2, 0, 2, 0, 'C', 0, 0, 0, 0, 0), true)
	f.Add(challenge(2, 0, 0xff, 0xff), true)
	f.Add(challenge(), false)
	f.Fuzz(func(t *testing.T, message []byte, bound bool) {
		e := boundExchange()
		if !bound {
			e.ChannelBinding = nil
		}
		if answer, err := e.Answer(message); err == nil && !bytes.HasPrefix(answer, []byte("NTLMSSP\x00\x03")) {
			t.Errorf("answer %q", answer)
		}
	})
}
