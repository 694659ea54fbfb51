package msauth

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/Azure/go-ntlmssp"

	"github.com/millrace/millrace/internal/mssql/utf16le"
)

type ntlmExchange struct {
	Target
	answered bool
}

func startNTLM(_ context.Context, target Target) (Exchange, []byte, error) {
	if !strings.Contains(target.Config.User, `\`) {
		return nil, nil, errNoDomain
	}
	token, err := ntlmssp.NewNegotiateMessage("", "")
	return &ntlmExchange{Target: target}, token, err
}

func (e *ntlmExchange) Close() {}

func (e *ntlmExchange) Answer(challenge []byte) ([]byte, error) {
	if e.answered {
		return nil, errors.New("NTLM: the server sent a second challenge")
	}
	e.answered = true
	info, err := targetInfo(challenge)
	if err != nil {
		return nil, err
	}
	if e.ChannelBinding != nil {
		if challenge, err = e.bind(challenge, info); err != nil {
			return nil, err
		}
	}
	cfg := e.Config
	token, err := ntlmssp.NewAuthenticateMessage(challenge, cfg.User, cfg.Password, &ntlmssp.AuthenticateMessageOptions{WorkstationName: cfg.Workstation})
	if err != nil {
		return nil, fmt.Errorf("NTLM: %w", err)
	}
	return token, nil
}

// The parts of a CHALLENGE_MESSAGE, from [MS-NLMP] 2.2.1.2 and 2.2.2.1.
const (
	atTargetName   = 12 // each is a length, a capacity and an offset
	atTargetInfo   = 40
	challengeFixed = 48

	pairEnd            = 0
	pairTargetName     = 9
	pairChannelBinding = 10
)

var (
	le                    = binary.LittleEndian
	errMalformedChallenge = errors.New("NTLM: the server's challenge is malformed")
)

// targetInfo checks that a challenge's fields lie inside it, and returns its
// list of attributes.
func targetInfo(challenge []byte) (info []byte, err error) {
	if len(challenge) < challengeFixed {
		return nil, errMalformedChallenge
	}
	for _, at := range []int{atTargetName, atTargetInfo} {
		length, offset := uint64(le.Uint16(challenge[at:])), uint64(le.Uint32(challenge[at+4:]))
		if info = nil; length == 0 {
			continue
		}
		if offset+length > uint64(len(challenge)) {
			return nil, errMalformedChallenge
		}
		info = challenge[offset : offset+length]
	}
	return info, nil
}

// bind adds the channel binding and the service's name to the attributes of a
// challenge. The library has no option for them, but signs and returns the
// attributes it is given, which is where the server looks.
func (e *ntlmExchange) bind(challenge, info []byte) ([]byte, error) {
	var pairs []byte
	add := func(id uint16, value []byte) {
		pairs = append(le.AppendUint16(le.AppendUint16(pairs, id), uint16(len(value))), value...)
	}
	for len(info) >= 4 && le.Uint16(info) != pairEnd {
		id, end := le.Uint16(info), 4+int(le.Uint16(info[2:]))
		if end > len(info) {
			return nil, errMalformedChallenge
		}
		// A relay must not get its own channel signed.
		if id != pairChannelBinding && id != pairTargetName {
			add(id, info[4:end])
		}
		info = info[end:]
	}
	hash := e.BindingHash()
	add(pairChannelBinding, hash[:])
	add(pairTargetName, utf16le.AppendString(nil, e.SPN))
	add(pairEnd, nil)
	if len(pairs) > math.MaxUint16 {
		return nil, errMalformedChallenge
	}
	bound := slices.Concat(challenge, pairs)
	le.PutUint16(bound[atTargetInfo:], uint16(len(pairs)))
	le.PutUint16(bound[atTargetInfo+2:], uint16(len(pairs)))
	le.PutUint32(bound[atTargetInfo+4:], uint32(len(challenge)))
	return bound, nil
}
