// Package krb5 lets the SQL Server driver log in with Kerberos. Import it for
// its effect, and put authenticator=krb5 in the connection string:
//
//	import _ "github.com/millrace/millrace/mssql/integratedauth/krb5"
//
// The credentials are the first there are of a password, a keytab and a
// credential cache:
//
//	authenticator=krb5;server=db.example.com;user id=alice@EXAMPLE.COM;password=secret
//	authenticator=krb5;server=db.example.com;user id=alice;krb5-keytabfile=/etc/alice.keytab
//	authenticator=krb5;server=db.example.com;krb5-credcachefile=/tmp/krb5cc_1000
//
// The keys and their defaults are:
//
//	krb5-configfile           $KRB5_CONFIG, else /etc/krb5.conf
//	krb5-realm                the realm in user@REALM, else the configuration's
//	krb5-keytabfile           given a user and no password: $KRB5_KTNAME, else the configuration's
//	krb5-credcachefile        $KRB5CCNAME; only files, not KEYRING: or KCM:
//	krb5-dnslookupkdc         true
//	krb5-udppreferencelimit   1, which means TCP
//
// Kerberos proves the client to the server. Proving the server is left to TLS.
package krb5

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/millrace/millrace/mssql/internal/msauth"
)

func init() { msauth.Register("krb5", start) }

// start gets the ticket on another goroutine, because the library takes no
// context. Left behind, that goroutine ends with the library's own timeouts.
func start(ctx context.Context, target msauth.Target) (msauth.Exchange, []byte, error) {
	var token []byte
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer survive(&err)
		token, err = firstToken(ctx, target)
	}()
	select {
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, nil, fmt.Errorf("krb5: %w", err)
		}
		return exchange{}, token, nil
	}
}

// survive turns the library's panics on malformed data into an error.
func survive(err *error) {
	if recover() != nil {
		*err = errors.New("a credential cache, keytab or message is malformed")
	}
}

func firstToken(ctx context.Context, target msauth.Target) ([]byte, error) {
	cl, err := newClient(target.Config)
	if err != nil {
		return nil, err
	}
	defer cl.Destroy()
	if err := cl.AffirmLogin(); err != nil {
		return nil, err
	}
	spn, _, _ := strings.Cut(target.SPN, "@") // the library finds the realm by the host
	if cl.Config.LibDefaults.DNSCanonicalizeHostname {
		spn = canonical(ctx, spn)
	}
	ticket, key, err := cl.GetServiceTicket(spn)
	if err != nil {
		return nil, fmt.Errorf(`getting a ticket for %s (if the server has another name, state it with "serverspn"): %w`, spn, err)
	}
	return marshalToken(cl, ticket, key, target.BindingHash())
}

// canonical replaces an alias in service/host:port with the host's own name,
// which is the one that has a key.
func canonical(ctx context.Context, spn string) string {
	service, address, _ := strings.Cut(spn, "/")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return spn
	}
	name, err := net.DefaultResolver.LookupCNAME(ctx, strings.ToLower(host))
	if err != nil {
		return spn
	}
	return service + "/" + net.JoinHostPort(strings.TrimSuffix(name, "."), port)
}

// marshalToken wraps a ticket in SPNEGO. The library's own authenticator has no
// room for a channel binding, so ours takes its place.
func marshalToken(cl *client.Client, ticket messages.Ticket, key types.EncryptionKey, binding [16]byte) ([]byte, error) {
	authenticator, err := types.NewAuthenticator(cl.Credentials.Domain(), cl.Credentials.CName())
	if err != nil {
		return nil, err
	}
	checksum := append(binary.LittleEndian.AppendUint32(nil, uint32(len(binding))), binding[:]...) // RFC 4121, 4.1.1
	checksum = binary.LittleEndian.AppendUint32(checksum, gssapi.ContextFlagInteg|gssapi.ContextFlagConf)
	authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: checksum}

	inner, err := spnego.NewKRB5TokenAPREQ(cl, ticket, key, nil, nil)
	if err != nil {
		return nil, err
	}
	if inner.APReq, err = messages.NewAPReq(ticket, key, authenticator); err != nil {
		return nil, err
	}
	outer := spnego.SPNEGOToken{Init: true}
	outer.NegTokenInit.MechTypes = append(outer.NegTokenInit.MechTypes, gssapi.OIDKRB5.OID())
	if outer.NegTokenInit.MechTokenBytes, err = inner.Marshal(); err != nil {
		return nil, err
	}
	return outer.Marshal()
}

// exchange has nothing to add to the ticket, and only reads the verdict.
type exchange struct{}

func (exchange) Close() {}

func (exchange) Answer(challenge []byte) (_ []byte, err error) {
	defer survive(&err)
	var verdict spnego.NegTokenResp
	if err := verdict.Unmarshal(challenge); err != nil {
		return nil, fmt.Errorf("krb5: the server's token is malformed: %w", err)
	}
	if verdict.State() != spnego.NegStateAcceptCompleted {
		return nil, errors.New(`krb5: the server did not accept the ticket: check "serverspn" and the clocks`)
	}
	return nil, nil
}
