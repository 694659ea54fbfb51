package mysql

import (
	"context"
	"crypto/rsa"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
)

// A registry holds what a DSN or a statement can refer to by name.
type registry[T any] struct{ entries sync.Map }

func (r *registry[T]) set(name string, value T) { r.entries.Store(name, value) }
func (r *registry[T]) remove(name string)       { r.entries.Delete(name) }

func (r *registry[T]) get(name string) (T, bool) {
	entry, _ := r.entries.Load(name)
	value, ok := entry.(T)
	return value, ok
}

var (
	tlsConfigs   registry[*tls.Config]
	serverKeys   registry[*rsa.PublicKey]
	dialers      registry[DialContextFunc]
	localFiles   registry[struct{}]
	localReaders registry[func() io.Reader]
)

// RegisterTLSConfig lets a DSN choose config with tls=key. Do not change config
// afterwards. The values that tls has of its own cannot be keys.
func RegisterTLSConfig(key string, config *tls.Config) error {
	if tlsKeyword(key) != "" {
		return fmt.Errorf("mysql: tls=%s has a meaning of its own: register the configuration under another name", key)
	}
	tlsConfigs.set(key, config)
	return nil
}

// DeregisterTLSConfig undoes [RegisterTLSConfig].
func DeregisterTLSConfig(key string) { tlsConfigs.remove(key) }

// RegisterServerPubKey lets a DSN choose the server's RSA key with
// serverPubKey=name. A login without TLS then encrypts the password with that key,
// and not with whichever key the other end offers. Do not change pubKey afterwards.
func RegisterServerPubKey(name string, pubKey *rsa.PublicKey) { serverKeys.set(name, pubKey) }

// DeregisterServerPubKey undoes [RegisterServerPubKey].
func DeregisterServerPubKey(name string) { serverKeys.remove(name) }

// A DialContextFunc opens a connection to the address in a DSN.
type DialContextFunc func(ctx context.Context, addr string) (net.Conn, error)

// RegisterDialContext makes dial serve the DSNs that name net as their network.
func RegisterDialContext(net string, dial DialContextFunc) { dialers.set(net, dial) }

// DeregisterDialContext undoes [RegisterDialContext].
func DeregisterDialContext(net string) { dialers.remove(net) }

// A DialFunc is a [DialContextFunc] that cannot be cancelled.
//
// Deprecated: Use [DialContextFunc].
type DialFunc func(addr string) (net.Conn, error)

// RegisterDial is [RegisterDialContext] for a [DialFunc].
//
// Deprecated: Use [RegisterDialContext].
func RegisterDial(network string, dial DialFunc) {
	RegisterDialContext(network, func(_ context.Context, addr string) (net.Conn, error) { return dial(addr) })
}

// RegisterLocalFile allows LOAD DATA LOCAL INFILE to send the file, which the
// statement must name exactly as filePath does.
func RegisterLocalFile(filePath string) { localFiles.set(strings.Trim(filePath, `"`), struct{}{}) }

// DeregisterLocalFile undoes [RegisterLocalFile].
func DeregisterLocalFile(filePath string) { localFiles.remove(strings.Trim(filePath, `"`)) }

// RegisterReaderHandler makes LOAD DATA LOCAL INFILE 'Reader::name' send what the
// handler's reader holds. A reader that is also an [io.Closer] is then closed.
func RegisterReaderHandler(name string, handler func() io.Reader) { localReaders.set(name, handler) }

// DeregisterReaderHandler undoes [RegisterReaderHandler].
func DeregisterReaderHandler(name string) { localReaders.remove(name) }
