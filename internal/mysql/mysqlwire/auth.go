package mysqlwire

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"crypto/x509"
	"encoding/pem"
	"slices"

	"filippo.io/edwards25519"
)

// The names of the authentication plugins.
const (
	PluginNative      = "mysql_native_password"
	PluginCachingSHA2 = "caching_sha2_password"
	PluginSHA256      = "sha256_password"
	PluginCleartext   = "mysql_clear_password"
	PluginOld         = "mysql_old_password"
	PluginEd25519     = "client_ed25519"
	PluginParsec      = "parsec"
	PluginOIDC        = "authentication_openid_connect_client"
)

// The one-byte messages of the two SHA-256 plugins.
const (
	SHA256AskKey      = 1 // client: send your public key
	CachingSHA2AskKey = 2 // client: likewise
	CachingSHA2Hit    = 3 // server: the proof was right, and OK follows
	CachingSHA2Miss   = 4 // server: send the password itself
)

// NonceSize is the length of the challenge of all but MariaDB's own plugins.
const NonceSize = 20

// NativeProof is the answer of [PluginNative] to a nonce. A server that knows the
// password checks it by computing the same.
func NativeProof(password string, nonce []byte) []byte {
	if password == "" {
		return nil
	}
	once := sha1.Sum([]byte(password))
	twice := sha1.Sum(once[:])
	mask := sha1.Sum(slices.Concat(nonce, twice[:]))
	subtle.XORBytes(once[:], once[:], mask[:])
	return once[:]
}

// CachingSHA2Proof is [NativeProof] for [PluginCachingSHA2].
func CachingSHA2Proof(password string, nonce []byte) []byte {
	if password == "" {
		return nil
	}
	once := sha256.Sum256([]byte(password))
	twice := sha256.Sum256(once[:])
	mask := sha256.Sum256(slices.Concat(twice[:], nonce))
	subtle.XORBytes(once[:], once[:], mask[:])
	return once[:]
}

// EncryptPassword is how the SHA-256 plugins send a password without TLS.
func EncryptPassword(password string, nonce []byte, key *rsa.PublicKey) ([]byte, error) {
	masked := appendTerminated(nil, password)
	for chunk := range slices.Chunk(masked, len(nonce)) {
		subtle.XORBytes(chunk, chunk, nonce)
	}
	return rsa.EncryptOAEP(sha1.New(), rand.Reader, key, masked, nil)
}

// ParsePublicKey reads the key that a server sends when it is asked.
func ParsePublicKey(payload []byte) (*rsa.PublicKey, error) {
	const maxKeyBytes = 2 << 10 // the work of encrypting grows with the square of this
	if block, _ := pem.Decode(payload); block != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		if key, ok := parsed.(*rsa.PublicKey); ok && key.Size() <= maxKeyBytes {
			return key, nil
		}
	}
	return nil, malformed("the server's public key is not an RSA key in PEM")
}

// Ed25519Proof is the answer of [PluginEd25519]: a signature as in RFC 8032, whose
// private key is the password, of any length, and not 32 random bytes.
func Ed25519Proof(password string, challenge []byte) []byte {
	// The scalars' setters fail only on input of the wrong length.
	hashed := func(parts ...[]byte) *edwards25519.Scalar {
		sum := sha512.Sum512(slices.Concat(parts...))
		scalar, _ := new(edwards25519.Scalar).SetUniformBytes(sum[:])
		return scalar
	}
	public := func(scalar *edwards25519.Scalar) []byte {
		return new(edwards25519.Point).ScalarBaseMult(scalar).Bytes()
	}
	expanded := sha512.Sum512([]byte(password))
	secret, _ := new(edwards25519.Scalar).SetBytesWithClamping(expanded[:32])
	once := hashed(expanded[32:], challenge)
	commitment := public(once)
	weight := hashed(commitment, public(secret), challenge)
	return slices.Concat(commitment, weight.MultiplyAdd(weight, secret, once).Bytes())
}

// ParsecProof is the answer of [PluginParsec] to the server's second message, which
// is 'P', the logarithm of the iterations in units of 1024, and a salt.
func ParsecProof(password string, challenge, recipe []byte) ([]byte, error) {
	const saltSize, maxCost = 18, 3
	if len(recipe) != 2+saltSize || recipe[0] != 'P' || recipe[1] > maxCost {
		return nil, malformed("the server's PARSEC salt is of an unknown kind, or asks for too much work")
	}
	seed, err := pbkdf2.Key(sha512.New, password, recipe[2:], 1024<<recipe[1], ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	ours := make([]byte, 32)
	rand.Read(ours)
	return append(ours, ed25519.Sign(ed25519.NewKeyFromSeed(seed), slices.Concat(challenge, ours))...), nil
}

// OldProof is the answer of [PluginOld] to the first eight bytes of a nonce.
func OldProof(password string, nonce []byte) []byte {
	if password == "" {
		return nil
	}
	const modulus = 1<<30 - 1
	p1, p2 := oldHash(password)
	n1, n2 := oldHash(string(nonce[:8]))
	a, b := uint64(p1^n1)%modulus, uint64(p2^n2)%modulus
	proof := make([]byte, 9)
	for i := range proof {
		a = (3*a + b) % modulus
		b = (a + b + 33) % modulus
		proof[i] = byte(31 * a / modulus)
	}
	// The ninth number masks the others, and then becomes the terminator.
	for i := range 8 {
		proof[i] = (proof[i] + 64) ^ proof[8]
	}
	proof[8] = 0
	return proof
}

func oldHash(text string) (a, b uint32) {
	a, b = 0x50305735, 0x12345671
	sum := uint32(7)
	for _, char := range []byte(text) {
		if char != ' ' && char != '\t' {
			a ^= (a&63+sum)*uint32(char) + a<<8
			b += b<<8 ^ a
			sum += uint32(char)
		}
	}
	return a &^ (1 << 31), b &^ (1 << 31)
}
