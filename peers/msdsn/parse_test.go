package msdsn

import (
	"crypto/tls"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	theirs "github.com/microsoft/go-mssqldb/msdsn"

	ours "github.com/millrace/millrace/mssql/msdsn"
)

// refusals are the strings that go-mssqldb takes and we do not, by a part of our
// error. The comment of package msdsn explains each.
var refusals = []string{"not supported", `"tlsmin"`, "never closed", "percent-encode", "separator"}

// fields renders every field of go-mssqldb's Config as found in config, which
// may be of either package.
func fields(config any) map[string]string {
	rendered := map[string]string{}
	for field := range reflect.TypeFor[theirs.Config]().Fields() {
		switch value := reflect.ValueOf(config).FieldByName(field.Name).Interface().(type) {
		case *tls.Config:
			if value != nil {
				rendered[field.Name] = fmt.Sprint(value.ServerName, value.InsecureSkipVerify, value.MinVersion, value.DynamicRecordSizingDisabled)
			}
		case []byte: // the random ActivityID
			rendered[field.Name] = fmt.Sprint(len(value))
		default:
			rendered[field.Name] = fmt.Sprint(value)
		}
	}
	return rendered
}

// compare reports whether both packages accepted dsn.
func compare(t *testing.T, dsn string) bool {
	t.Helper()
	want, theirErr := theirs.Parse(dsn)
	got, ourErr := ours.Parse(dsn)
	if theirErr != nil || ourErr != nil {
		intended := ourErr != nil && slices.ContainsFunc(refusals, func(s string) bool { return strings.Contains(ourErr.Error(), s) })
		if (theirErr == nil) != (ourErr == nil) && !intended {
			t.Errorf("%q\n  ours: %v\ntheirs: %v", dsn, ourErr, theirErr)
		}
		return false
	}
	if got.Protocols[0] == "admin" && got.Parameters["port"] != "" {
		want.Port = got.Port // go-mssqldb replaces a stated port with 1434
	}
	if got.Parameters["hostnameincertificate"] != "" && got.Parameters["encrypt"] == "" && got.Parameters["trustservercertificate"] == "" {
		want.TrustServerCertificate, want.TLSConfig.InsecureSkipVerify = false, false // go-mssqldb never looks for the name
	}
	ourFields := fields(got)
	for name, value := range fields(want) {
		if ourFields[name] != value {
			t.Errorf("%q: %s is %s; go-mssqldb has %s", dsn, name, ourFields[name], value)
		}
	}
	if strings.Contains(want.Host, ":") {
		return true // their URL panics on some such hosts
	}
	// Our URL keeps more settings, and agrees on those that theirs keeps.
	ourQuery := got.URL().Query()
	for key, value := range want.URL().Query() {
		if ourQuery.Get(key) != value[0] {
			t.Errorf("%q: URL has %s=%s; go-mssqldb's has %s", dsn, key, ourQuery.Get(key), value[0])
		}
	}
	return true
}

var (
	booleans = []string{"true", "False", "1", "0", "t", "F", "yes", "NO", "Enabled", "disabled", ""}
	numbers  = []string{"0", "1", "30", "010", "0x200", "1433", "40000", "65535", "70000", "-1", ""}
	words    = []string{"a", "Bob", `CORP\ann`, "p w", " x ", "a;b", `q"q`, "{b}", "a=b", "ü@/#%&", ""}
	servers  = []string{"db", ".", "(Local)", `db\inst`, "db,99", `tcp:db\i,7`, "admin:db", `admin:db\i`, "::1", "a,b,c", "db,", ""}

	values = map[string][]string{
		"server|data source|address|addr|network address":                                        servers,
		"user id|uid|user|password|pwd|change password|database|initial catalog|unknown":         words,
		"app name|app|application name|workstation id|wsid|serverspn|server spn":                 words,
		"failoverpartner|failover partner|failoverpartnerspn|failover partner spn":               words,
		"hostnameincertificate|host name in certificate|authenticator|krb5-realm":                words,
		"port|failoverport|packet size|log|keepalive|dial timeout":                               numbers,
		"connection timeout|connect timeout|timeout":                                             numbers,
		"trustservercertificate|trust server certificate|disableretry|notraceid|guid conversion": booleans,
		"multisubnetfailover|multi subnet failover|epa enabled|columnencryption":                 booleans,

		"encrypt":                              append([]string{"strict", "DISABLE", "optional", "Mandatory"}, booleans...),
		"applicationintent|application intent": {"ReadOnly", "readonly", "ReadWrite"},
		"tlsmin":                               {"1.0", "1.2", "1.3", "", "2"},
		"timezone":                             {"UTC", "Local", "", "Asia/Tokyo", "Nowhere"},
		"protocol":                             {"tcp", "admin", "np", ""},
	}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func randomDSN(r *rand.Rand) string {
	form := r.IntN(3)
	groups := slices.Sorted(maps.Keys(values))
	var pairs []string
	for range r.IntN(6) {
		group := pick(r, groups)
		key, value := pick(r, strings.Split(group, "|")), pick(r, values[group])
		if r.IntN(4) == 0 {
			key = strings.ToUpper(key)
		}
		switch quoted := r.IntN(2) == 0; {
		case form == 0:
			key, value = url.QueryEscape(key), url.QueryEscape(value)
		case form == 1 && quoted:
			value = " {" + strings.ReplaceAll(value, "}", "}}") + "} "
		case quoted:
			value = ` "` + strings.ReplaceAll(value, `"`, `""`) + `" `
		}
		pairs = append(pairs, key+"="+value)
	}
	if form == 0 {
		return "sqlserver://" + pick(r, []string{"", "u@", "u:p%40@", ":@"}) + pick(r, []string{"", "db", "db:7", "db:", "[::1]", "[::1]:7"}) +
			pick(r, []string{"", "/", "/inst"}) + "?" + strings.Join(pairs, "&")
	}
	return []string{1: "odbc:", 2: ""}[form] + strings.Join(pairs, pick(r, []string{";", " ; ", ";;"}))
}

func TestRandomSettings(t *testing.T) {
	const trials = 20000
	r, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for i := 0; i < trials && !t.Failed(); i++ {
		if compare(t, randomDSN(r)) {
			accepted++
		}
	}
	if accepted < trials/2 {
		t.Errorf("only %d of %d strings were valid", accepted, trials)
	}
}

func TestRandomPunctuation(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"=", "=", ";", ";", " ", "\t", `"`, `""`, "{", "}", "}}", ",", `\`, "a", "é", "pwd", "server", "password="}
	for i := 0; i < 20000 && !t.Failed(); i++ {
		dsn := pick(r, []string{"", "odbc:"})
		for range r.IntN(10) {
			dsn += pick(r, pieces)
		}
		compare(t, dsn)
	}
}
