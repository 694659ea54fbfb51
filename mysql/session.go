package mysql

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/millrace/millrace/internal/mysql/mysqlwire"
)

// A norm is the value that a session's variable must have, whatever the server's default.
type norm struct {
	name, value string
	alias       string // how the server shows the value, if not as it is set
	dispensable bool   // the driver copes with any other value
}

var norms = []norm{
	{name: "autocommit", value: "1", alias: "ON"},
	{name: "completion_type", value: "0", alias: "NO_CHAIN", dispensable: true},
	{name: "sql_select_limit", value: "18446744073709551615"},
}

var loginQuestions = []string{
	"@@character_set_client", "@@collation_connection", "@@character_set_results",
	"@@autocommit", "@@completion_type", "@@sql_select_limit", "@@max_allowed_packet",
}

// facts are the values of expressions. One that the server would not tell is missing.
type facts map[string]string

// askFacts asks for all the expressions at once, and if that is refused, for each alone.
func (c *conn) askFacts(questions ...string) (facts, error) {
	known := facts{}
	answer, err := c.askRow("SELECT " + strings.Join(questions, ", ") + " LIMIT 1")
	switch {
	case c.lost != nil:
		return nil, cmp.Or(err, c.lost)
	case len(answer) == len(questions):
		for i, question := range questions {
			known[question] = strings.ReplaceAll(answer[i], "\x00", "") // results may be in UTF-16
		}
	case errorNumber(err) != 0 && len(questions) > 1:
		for _, question := range questions {
			one, err := c.askFacts(question)
			if err != nil {
				return nil, err
			}
			if value, ok := one[question]; ok {
				known[question] = value
			}
		}
	}
	return known, nil
}

// setUpSession puts a new or reset session in its known state. It asks before it
// sets: most servers need nothing, and some proxies stop sharing a session after a SET.
func (c *conn) setUpSession() error {
	known, err := c.askFacts(slices.Concat(loginQuestions, identityQuestions, zoneQuestions())...)
	if err != nil {
		return err
	}
	c.maxPacket = c.cfg.packetLimit(known)
	c.identity, c.roundsFloats = identityOf(known, c.id), roundsFloats(known)
	c.utf8 = strings.HasPrefix(strings.ToLower(c.cfg.charset()), "utf8")
	if err := c.apply(c.cfg.changes(known, c.resets > 0)); err != nil {
		return err
	}
	if c.isOpen() { // init_connect's
		if err := c.endTransaction("COMMIT"); err != nil {
			return err
		}
	}
	c.zone = c.cfg.zoneAtLogin(known)
	c.transaction = transaction{manualByDefault: c.isManual()}
	c.used, c.moved, c.tracking = false, false, untracked
	return nil
}

// packetLimit is the size of the largest request that both the DSN and the server allow.
func (cfg *Config) packetLimit(known facts) int {
	own := cmp.Or(max(cfg.MaxAllowedPacket, 0), defaultMaxAllowedPacket)
	servers, err := strconv.Atoi(known["@@max_allowed_packet"])
	switch {
	case err != nil || servers < 1<<10: // less than any server takes
		return own
	case cfg.MaxAllowedPacket <= 0:
		return servers - 1
	}
	return min(own, servers-1)
}

// A change is part of a SET.
type change struct {
	forms    []string // the first that the server takes will do
	optional bool
	remedy   string // for a change that the DSN did not ask for
}

// changes lists what a session with these facts needs. The DSN's variables come last, and so win. Even
// autocommit=0 needs the 1 before it: MySQL reports the status wrongly until that first changes.
func (cfg *Config) changes(known facts, afterReset bool) (changes []change) {
	_, inHandshake := handshakeCollations[cfg.Collation]
	if len(cfg.charsets) > 0 || !inHandshake {
		changes = append(changes, change{forms: cfg.namesForms()})
	} else if agrees, told := cfg.namesAgree(known); !agrees || afterReset { // a reset may forget the handshake's collation
		changes = append(changes, change{cfg.namesForms(), !told, "name a character set that it has with charset in the DSN"})
	}
	for _, n := range norms {
		value, told := known["@@"+n.name]
		if value != n.value && (value != n.alias || value == "") {
			changes = append(changes, change{[]string{n.name + " = " + n.value}, !told || n.dispensable, "change the server's default"})
		}
	}
	var own []string
	for _, name := range cfg.paramNames() {
		own = append(own, name+" = "+cfg.Params[name])
	}
	if len(own) > 0 {
		changes = append(changes, change{forms: []string{strings.Join(own, ", ")}})
	}
	return changes
}

// apply makes all the changes in one statement, and if that is refused, one at a time.
func (c *conn) apply(changes []change) error {
	var all []string
	for _, change := range changes {
		all = append(all, change.forms[0])
	}
	// A statement's text is read in the character set from before it.
	if together := strings.Join(all, ", "); len(changes) > 1 && !strings.ContainsFunc(together, func(r rune) bool { return r > unicode.MaxASCII }) {
		if err := c.exec("SET " + together); errorNumber(err) == 0 || c.lost != nil {
			return err
		}
	}
	for _, change := range changes {
		var err error
		for _, form := range change.forms {
			if err = c.exec("SET " + form); errorNumber(err) == 0 || c.lost != nil {
				break
			}
		}
		switch {
		case err == nil || change.optional && c.lost == nil:
		case change.remedy != "" && c.lost == nil:
			return fmt.Errorf("mysql: the session needs SET %s, which the server refuses; %s: %w", change.forms[0], change.remedy, err)
		default:
			return err
		}
	}
	return nil
}

// param returns the SQL that the DSN sets a session variable to, however it spells the name.
func (cfg *Config) param(variable string) (value string, ok bool) {
	for _, name := range cfg.paramNames() {
		bare := strings.ToLower(strings.TrimSpace(name))
		for _, scope := range []string{"@@", "session.", "local.", "session ", "local "} {
			bare = strings.TrimPrefix(bare, scope)
		}
		if strings.Trim(bare, " `") == variable {
			value, ok = cfg.Params[name], true
		}
	}
	return value, ok
}

// reset returns the session to its state after login.
func (c *conn) reset() error {
	if err := c.simple(c.begin(mysqlwire.ComResetConnection)); err != nil {
		return err
	}
	c.resets++
	c.cache.clear()
	c.cache.closing, c.quoting, c.placeholders = nil, quoting{}, nil

	// The server keeps the default database.
	if c.moved && c.cfg.DBName != "" {
		if err := c.simple(append(c.begin(mysqlwire.ComInitDB), c.cfg.DBName...)); err != nil {
			return err
		}
	} else if c.moved {
		if answer, err := c.askRow("SELECT DATABASE() LIMIT 1"); err != nil || answer[0] != mysqlwire.NullText {
			return errors.Join(err, errors.New("a session cannot go back to having no default database"))
		}
	}
	return c.setUpSession()
}
