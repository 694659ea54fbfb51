package tdslogin

import (
	"fmt"

	"github.com/millrace/millrace/internal/mssql/utf16le"
)

// The feature extensions that we use. A server's FEATUREEXTACK has the same ids.
const (
	FeatureFedAuth = 0x02
	FeatureUTF8    = 0x0a
	FeatureVectors = 0x0e
)

const (
	librarySecurityToken = 1
	libraryADAL          = 2
)

// FedAuth asks to log in with an access token.
type FedAuth struct {
	// Token is the access token. If it is empty, the server replies with where to
	// get one, and the client sends it in a [FedAuthToken] message.
	Token string
	// Workflow tells the server how an empty Token will be obtained.
	Workflow byte
	// Echo repeats the server's Prelogin.FedAuthRequired.
	Echo bool
}

// FedAuthToken returns the body of a [TypeFedAuthToken] message.
func FedAuthToken(token string) []byte {
	return appendSized(nil, appendSized(nil, utf16le.AppendString(nil, token)))
}

func appendSized(b, data []byte) []byte {
	return append(le.AppendUint32(b, uint32(len(data))), data...)
}

func cutSized(b []byte) (data, rest []byte, ok bool) {
	if len(b) < 4 {
		return nil, nil, false
	}
	if data, ok = section(b, 4, le.Uint32(b)); !ok {
		return nil, nil, false
	}
	return data, b[4+len(data):], true
}

// marshalFeatures returns the FeatureExt block, or nil if it would be empty.
func (l *Login) marshalFeatures() []byte {
	var b []byte
	if l.FedAuth != nil {
		b = appendSized(append(b, FeatureFedAuth), l.FedAuth.marshal())
	}
	if l.UTF8 {
		b = appendSized(append(b, FeatureUTF8), nil)
	}
	if l.Vectors {
		const version = 1
		b = appendSized(append(b, FeatureVectors), []byte{version})
	}
	if b == nil {
		return nil
	}
	return append(b, terminator)
}

func (f *FedAuth) marshal() []byte {
	echo := bit(f.Echo, 1)
	if f.Token == "" {
		return []byte{libraryADAL<<1 | echo, f.Workflow}
	}
	return appendSized([]byte{librarySecurityToken<<1 | echo}, utf16le.AppendString(nil, f.Token))
}

// parseExtension follows the extension field to the features, and passes over
// those it does not know.
func (l *Login) parseExtension(body []byte) error {
	offset, length := locate(body, atExtension)
	if length == 0 {
		return nil
	}
	pointer, ok := section(body, offset, length)
	if !ok || length < 4 || le.Uint32(pointer) >= uint32(len(body)) {
		return malformedField("extension")
	}
	if le.Uint32(pointer) == 0 {
		return nil
	}
	for features := body[le.Uint32(pointer):]; features[0] != terminator; {
		data, rest, ok := cutSized(features[1:])
		if !ok || len(rest) == 0 {
			return malformedField("list of features")
		}
		switch features[0] {
		case FeatureUTF8:
			l.UTF8 = true
		case FeatureVectors:
			l.Vectors = true
		case FeatureFedAuth:
			var err error
			if l.FedAuth, err = parseFedAuth(data); err != nil {
				return err
			}
		}
		features = rest
	}
	return nil
}

func parseFedAuth(data []byte) (*FedAuth, error) {
	if len(data) < 2 {
		return nil, malformedField("access token")
	}
	f := &FedAuth{Echo: data[0]&1 != 0}
	switch library := data[0] >> 1; library {
	case libraryADAL:
		f.Workflow = data[1]
	case librarySecurityToken:
		token, _, ok := cutSized(data[1:])
		if !ok || len(token) == 0 || len(token)%2 != 0 {
			return nil, malformedField("access token")
		}
		f.Token = string(utf16le.AppendUTF8(nil, token))
	default:
		return nil, fmt.Errorf("the client's federated authentication library %d is not supported", library)
	}
	return f, nil
}
