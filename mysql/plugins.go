package mysql

import (
	"context"
	"crypto/rsa"
	"fmt"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// MariaDB's own plugins have a longer challenge than the others.
const longChallenge = 32

func builtInPlugin(name string) AuthPlugin {
	switch name {
	case mysqlwire.PluginNative:
		return oneAnswer{mysqlwire.NonceSize, mysqlwire.NativeProof}
	case mysqlwire.PluginOld:
		return oneAnswer{8, mysqlwire.OldProof}
	case mysqlwire.PluginEd25519:
		return oneAnswer{longChallenge, mysqlwire.Ed25519Proof}
	case mysqlwire.PluginCleartext:
		return oneAnswer{0, func(password string, _ []byte) []byte { return clearPassword(password) }}
	case mysqlwire.PluginCachingSHA2:
		return &sha2Plugin{caching: true}
	case mysqlwire.PluginSHA256:
		return &sha2Plugin{}
	case mysqlwire.PluginParsec:
		return &parsecPlugin{}
	}
	return nil
}

func clearPassword(password string) []byte { return append([]byte(password), 0) }

var (
	errShortChallenge = malformed("the server's login challenge is too short")
	errUnexpectedAuth = malformed("the server sent a message that has no place in this kind of login")
)

// oneAnswer is a method whose first answer is its only one.
type oneAnswer struct {
	challengeSize int
	answer        func(password string, challenge []byte) []byte
}

func (p oneAnswer) InitAuth(_ context.Context, challenge []byte, auth *AuthContext) ([]byte, error) {
	if len(challenge) < p.challengeSize {
		return nil, errShortChallenge
	}
	return p.answer(auth.password, challenge[:p.challengeSize]), nil
}

func (oneAnswer) ContinuationAuth(context.Context, []byte, []byte, *AuthContext) ([]byte, error) {
	return nil, errUnexpectedAuth
}

// sha2Plugin is sha256_password, which sends the password itself under TLS or RSA,
// or caching_sha2_password, which does so only if the server's cache cannot check a proof.
type sha2Plugin struct {
	caching                  bool
	awaitsVerdict, awaitsKey bool
}

func (p *sha2Plugin) InitAuth(_ context.Context, nonce []byte, auth *AuthContext) ([]byte, error) {
	switch {
	case len(nonce) < mysqlwire.NonceSize:
		return nil, errShortChallenge
	case p.caching:
		p.awaitsVerdict = true
		return mysqlwire.CachingSHA2Proof(auth.password, nonce[:mysqlwire.NonceSize]), nil
	case auth.password == "":
		return clearPassword(""), nil
	}
	return p.password(nonce, auth)
}

func (p *sha2Plugin) ContinuationAuth(_ context.Context, packet, nonce []byte, auth *AuthContext) ([]byte, error) {
	verdict, key := p.awaitsVerdict && len(packet) == 1, p.awaitsKey
	p.awaitsVerdict, p.awaitsKey = false, false
	switch {
	case verdict && packet[0] == mysqlwire.CachingSHA2Hit:
		return nil, nil
	case verdict && packet[0] == mysqlwire.CachingSHA2Miss:
		return p.password(nonce, auth)
	case key:
		offered, err := mysqlwire.ParsePublicKey(packet)
		if err != nil {
			return nil, publicError(err)
		}
		return encryptPassword(auth.password, nonce, offered)
	}
	return nil, errUnexpectedAuth
}

// password sends the password in the safest way at hand, or asks for a key to do so.
func (p *sha2Plugin) password(nonce []byte, auth *AuthContext) ([]byte, error) {
	switch {
	case auth.tls || auth.unix && p.caching:
		return clearPassword(auth.password), nil
	case auth.key != nil:
		return encryptPassword(auth.password, nonce, auth.key)
	}
	if p.awaitsKey = true; p.caching {
		return []byte{mysqlwire.CachingSHA2AskKey}, nil
	}
	return []byte{mysqlwire.SHA256AskKey}, nil
}

func encryptPassword(password string, nonce []byte, key *rsa.PublicKey) ([]byte, error) {
	encrypted, err := mysqlwire.EncryptPassword(password, nonce[:mysqlwire.NonceSize], key)
	if err != nil {
		return nil, fmt.Errorf("mysql: cannot encrypt the password with the server's RSA key, so use TLS: %w", err)
	}
	return encrypted, nil
}

// parsecPlugin is MariaDB's PARSEC: an empty message asks for a salt, and the next signs.
type parsecPlugin struct{ signed bool }

func (*parsecPlugin) InitAuth(_ context.Context, challenge []byte, _ *AuthContext) ([]byte, error) {
	if len(challenge) < longChallenge {
		return nil, errShortChallenge
	}
	return nil, nil
}

func (p *parsecPlugin) ContinuationAuth(_ context.Context, recipe, challenge []byte, auth *AuthContext) ([]byte, error) {
	if p.signed {
		return nil, errUnexpectedAuth
	}
	p.signed = true
	proof, err := mysqlwire.ParsecProof(auth.password, challenge[:longChallenge], recipe)
	return proof, publicError(err)
}
