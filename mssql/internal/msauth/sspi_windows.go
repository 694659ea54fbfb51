package msauth

import (
	"context"
	"fmt"
	"strings"
	"syscall"

	"github.com/alexbrainman/sspi"
	"github.com/alexbrainman/sspi/negotiate"
)

func init() { Register("winsspi", startSSPI) }

// sspiExchange drives Windows' Negotiate package, which picks Kerberos or NTLM.
// negotiate.ClientContext would do but for taking no channel binding.
type sspiExchange struct {
	credentials *sspi.Credentials
	context     *sspi.Context
	spn         *uint16
	binding     []byte
	maxToken    uint32
}

func startSSPI(_ context.Context, target Target) (Exchange, []byte, error) {
	info, err := negotiate.GetPackageInfo()
	if err != nil {
		return nil, nil, fmt.Errorf("SSPI: %w", err)
	}
	e := &sspiExchange{binding: secChannelBindings(target.ChannelBinding), maxToken: info.MaxToken}
	if e.spn, err = syscall.UTF16PtrFromString(target.SPN); err != nil {
		return nil, nil, fmt.Errorf("SSPI: the server's SPN: %w", err)
	}
	if e.credentials, err = acquire(target.Config.User, target.Config.Password); err != nil {
		return nil, nil, fmt.Errorf("SSPI: %w", err)
	}
	e.context = sspi.NewClientContext(e.credentials, sspi.ISC_REQ_CONNECTION|sspi.ISC_REQ_CONFIDENTIALITY|sspi.ISC_REQ_REPLAY_DETECT)
	token, err := e.Answer(nil)
	if err != nil {
		e.Close()
		return nil, nil, err
	}
	return e, token, nil
}

func acquire(user, password string) (*sspi.Credentials, error) {
	if user == "" {
		return negotiate.AcquireCurrentUserCredentials()
	}
	domain, name, ok := strings.Cut(user, `\`)
	if !ok {
		return nil, errNoDomain
	}
	return negotiate.AcquireUserCredentials(domain, name, password)
}

// secChannelBindings lays out a SEC_CHANNEL_BINDINGS with no addresses.
func secChannelBindings(data []byte) []byte {
	if data == nil {
		return nil
	}
	const size = 32
	b := le.AppendUint32(make([]byte, size-8), uint32(len(data)))
	return append(le.AppendUint32(b, size), data...)
}

func (e *sspiExchange) Answer(challenge []byte) ([]byte, error) {
	in := make([]sspi.SecBuffer, 1, 2)
	in[0].Set(sspi.SECBUFFER_TOKEN, challenge)
	if e.binding != nil {
		in = in[:2]
		in[1].Set(sspi.SECBUFFER_CHANNEL_BINDINGS, e.binding)
	}
	token, out := make([]byte, e.maxToken), make([]sspi.SecBuffer, 1)
	out[0].Set(sspi.SECBUFFER_TOKEN, token)
	outDesc := sspi.NewSecBufferDesc(out)

	status := e.context.Update(e.spn, outDesc, sspi.NewSecBufferDesc(in))
	if status == sspi.SEC_I_COMPLETE_NEEDED || status == sspi.SEC_I_COMPLETE_AND_CONTINUE {
		status = sspi.CompleteAuthToken(e.context.Handle, outDesc)
	}
	if status != sspi.SEC_E_OK && status != sspi.SEC_I_CONTINUE_NEEDED {
		return nil, fmt.Errorf("SSPI: %w", status)
	}
	return token[:out[0].BufferSize], nil
}

// Close has nobody to report to: the login's outcome is already decided.
func (e *sspiExchange) Close() {
	if e.context.Handle != nil {
		_ = e.context.Release()
	}
	_ = e.credentials.Release()
}
