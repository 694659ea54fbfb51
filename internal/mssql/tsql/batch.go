// Package tsql is what only Transact-SQL's text has: its placeholders, its names of
// four parts, and batches, whose statements need nothing to part them.
package tsql

import (
	"iter"
	"strings"

	"github.com/millrace/millrace/internal/sqltext"
)

// words yields a batch's tokens in upper case, each with the one before it.
func words(batch string) iter.Seq2[string, string] {
	return func(yield func(previous, word string) bool) {
		previous := ""
		for token, rest := sqltext.SQLServer.Next(batch); token.Kind != sqltext.End; token, rest = sqltext.SQLServer.Next(rest) {
			word := "'"
			if token.Kind == sqltext.Word || token.Kind == sqltext.Mark {
				word = strings.ToUpper(token.Text)
			}
			if after := strings.TrimLeft(word, "0123456789"); after != "" {
				word = after // a keyword needs no space after a number
			}
			if !yield(previous, word) {
				return
			}
			previous = word
		}
	}
}

// acting holds the reserved words by which a batch that starts as a query does more.
var acting = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`ADD ALTER BACKUP BEGIN BULK CHECKPOINT CLOSE COMMIT CONVERSATION CREATE
		DBCC DEALLOCATE DECLARE DELETE DENY DROP DUMP EXEC EXECUTE GOTO GRANT IF INSERT INTO KILL LOAD MERGE OPEN
		OPENQUERY OPENROWSET PRINT RAISERROR RECONFIGURE RESTORE RETURN REVERT REVOKE ROLLBACK SAVE SET SETUSER
		SHUTDOWN TRIGGER TRUNCATE UPDATE UPDATETEXT USE WAITFOR WHILE WRITETEXT`) {
		set[word] = true
	}
	return set
}()

// OnlySelects reports whether a batch does nothing but read rows. It errs towards no.
func OnlySelects(batch string) bool {
	selects := false
	for previous, word := range words(batch) {
		starts := previous == "" || previous == ";"
		if acting[word] || starts && word != "SELECT" && word != "WITH" && word != "(" && word != ";" {
			return false
		}
		selects = selects || word == "SELECT"
	}
	return selects
}

// Changes reports whether a batch starts with a statement that changes rows.
func Changes(batch string) bool {
	first, rest := sqltext.SQLServer.Next(batch)
	second, _ := sqltext.SQLServer.Next(rest)
	return first.Is("INSERT") || first.Is("UPDATE") && !second.Is("STATISTICS") || first.Is("DELETE") || first.Is("MERGE")
}

// Begins reports whether a batch spells out the start of a transaction, and no COMMIT for it.
func Begins(batch string) bool {
	depth := 0
	for previous, word := range words(batch) {
		switch {
		case (word == "TRAN" || word == "TRANSACTION") && (previous == "BEGIN" || previous == "DISTRIBUTED"):
			depth++
		case word == "COMMIT":
			depth = max(depth-1, 0)
		}
	}
	return depth > 0
}

// Commits reports whether a batch spells out a COMMIT.
func Commits(batch string) bool {
	for _, word := range words(batch) {
		if word == "COMMIT" {
			return true
		}
	}
	return false
}

// ControlsTransaction reports whether a batch spells out the start or the end of a transaction, or a savepoint.
func ControlsTransaction(batch string) bool {
	for _, word := range words(batch) {
		if word == "COMMIT" || word == "ROLLBACK" || word == "TRAN" || word == "TRANSACTION" || word == "IMPLICIT_TRANSACTIONS" {
			return true
		}
	}
	return false
}

// OnlyInTransaction starts each later call of a pipeline's request. A server may go on to those
// after an error has rolled the transaction back, and they would commit by themselves.
const OnlyInTransaction = "IF @@TRANCOUNT = 0 RETURN; "

// MayFollow reports whether a batch is known to mean the same after another statement. A CREATE VIEW, or a call without EXEC, must be the first.
func MayFollow(batch string) bool {
	first, _ := sqltext.SQLServer.Next(batch)
	return first.IsOneOf("SELECT INSERT UPDATE DELETE WITH MERGE EXEC EXECUTE DECLARE IF SET ( ;")
}

// ImplicitAfter reports whether a session's statements open transactions by
// themselves after a batch, given whether they did before.
func ImplicitAfter(batch string, implicit bool) bool {
	if !hasAfterUnderscore(batch, "transactions") && !hasAfterUnderscore(batch, "defaults") {
		return implicit // nearly every batch is spared the lexer
	}
	named := false
	for previous, word := range words(batch) {
		switch {
		case word == "IMPLICIT_TRANSACTIONS" || word == "ANSI_DEFAULTS":
			named = previous == "SET" || previous == ","
		case named && (word == "ON" || word == "OFF"):
			implicit, named = word == "ON", false
		}
	}
	return implicit
}

func hasAfterUnderscore(text, word string) bool {
	for found := true; found; {
		if _, text, found = strings.Cut(text, "_"); len(text) >= len(word) && text[0]|0x20 == word[0] && strings.EqualFold(text[:len(word)], word) {
			return true
		}
	}
	return false
}

// SetsIsolation reports whether a batch may set the session's isolation level.
// It errs towards yes.
func SetsIsolation(batch string) bool {
	const word = "isolation"
	for i := 0; i+len(word) < len(batch); i++ {
		if batch[i]|0x20 == 'i' && batch[i+1]|0x20 == 's' && strings.EqualFold(batch[i:i+len(word)], word) {
			if after := batch[i+len(word)]; after <= ' ' || after == '/' || after == '-' {
				return true
			}
		}
	}
	return false
}
