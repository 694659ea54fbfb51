// Package msdsn reads and writes SQL Server connection strings. Its names are
// those of go-mssqldb's package of the same name.
//
// [Parse] takes three forms:
//
//	sqlserver://user:password@host:port/instance?database=shop&encrypt=true
//	odbc:server=host\instance;user id=user;password={pass;word}
//	Server=tcp:host,1433;User ID=user;Password="pass;word";Initial Catalog=shop
//
// Keys ignore case. An unknown key is kept in [Config.Parameters] and has no
// effect; a key that asks for something the driver cannot do is an error.
// docs/mssql-connecting.md lists every key.
//
// In a URL, special characters are percent-encoded and a key may appear once. The ODBC form
// quotes a value in braces, with }} for a brace, and the ADO form in double quotes, with ""
// for a quote. Booleans are true/false, t/f, 1/0 or yes/no, and times are whole seconds.
//
// The ADO form also takes these spellings:
//
//	server                  data source, address, addr, network address
//	user id                 user, uid
//	password                pwd
//	database                initial catalog
//	app name                app, application name
//	workstation id          wsid
//	connection timeout      connect timeout, timeout
//	fedauth                 authentication
//	columnencryption        column encryption setting
//
// It takes spaces between the words of applicationintent, failoverpartner,
// multisubnetfailover, connectretrycount, connectretryinterval, trustservercertificate,
// servercertificate, hostnameincertificate, serverspn and failoverpartnerspn.
//
// # Finding the server
//
// An instance with no port is looked up on UDP 1434, once a second for up to ten seconds.
// The host's addresses are dialed at once or, with multisubnetfailover=false, in turn, each
// with a share of the dial timeout. If the login is redirected, as by Azure SQL or
// read-only routing, the driver logs in again at the new host and verifies that host's
// name. If any of this fails, it is repeated for failoverpartner, where a bare host takes
// the primary's instance and port.
//
// If the database is paused, moving, busy or at a limit (errors 10928, 10929, 40020, 40143,
// 40166, 40197, 40501, 40540, 40613, 42108 and 42109), all this is repeated while the
// connection timeout and the context leave time. Error 4060 also stands for a misspelt
// name, so it is tried again once, unless connectretrycount says more. A timeout of 0 in a
// connection string means the default.
//
// # Encryption
//
// The exemption for loopback is decided for each host of a redirect or a failover, and a
// redirect never relaxes it. Under encrypt=false, the login goes in the clear if the server
// has no TLS and nothing is asked of it: trustservercertificate is true, and none of
// certificate, servercertificate and tlsmin is set. With an access token all is encrypted,
// unless encrypt=disable.
//
// Outside strict the driver offers TLS 1.2 at most, as SQL Server does, unless tlsmin is
// 1.3. Extended Protection holds it to TLS 1.2, and so fails if tlsmin is 1.3.
// servercertificate is an error beside certificate or hostnameincertificate. With
// certificate, a hostnameincertificate like project:instance is matched with the subject.
// The packet size is kept between 512 and 32767, and to 16383 if all is encrypted, as a
// packet must fit one TLS record.
//
// # Differences from go-mssqldb's package
//
// These are errors, where that package drops or misreads keys: in a URL, a bare ; or a bad
// % in the query, a # before other keys, or an @ in the path; in the ADO form, a quote that
// is left open before other keys; in any form, an = in a server's name; and a tlsmin that
// is no version. A certificate file with no certificate fails on parsing, not on
// connecting.
//
// certificate and hostnameincertificate take effect without encrypt. protocol=admin uses
// the port, if one is given. A failover partner's certificate must have its own name, or
// hostnameincertificate. [Config.URL] keeps every setting. Protocols and authenticators
// cannot be registered, and package krb5 exports no errors.
package msdsn
