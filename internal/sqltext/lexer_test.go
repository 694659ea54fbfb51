package sqltext

import (
	"fmt"
	"strings"
	"testing"
)

// spell writes each token as the initial of its kind and its text.
func spell(s *Syntax, text string) string {
	var out []string
	for token, rest := s.Cut(text); token.Kind != End; token, rest = s.Cut(rest) {
		if token.Kind != Space {
			out = append(out, fmt.Sprintf("%c<%s>", " _CDWSQUM"[token.Kind], token.Text))
		}
	}
	return strings.Join(out, " ")
}

func TestTokens(t *testing.T) {
	ansi, plain := MySQL, MySQL
	ansi.ANSIQuotes, plain.Backslashes = true, false
	for _, c := range []struct {
		syntax     *Syntax
		text, want string
	}{
		{&MySQL, "SELECT a$1, @é.`b``c`", "W<SELECT> W<a$1> M<,> W<@é> M<.> Q<`b``c`>"},
		{&MySQL, `'a\'b' "c""d" 'e`, `S<'a\'b'> S<"c""d"> U<'e>`},
		{&plain, `'a\'b'`, `S<'a\'> W<b> U<'>`},
		{&ansi, `"a\" 'b\''`, `Q<"a\"> S<'b\''>`},
		{&MySQL, "1--2 -- x\n#y\n[z]", "W<1> M<-> M<-> W<2> C<-- x> C<#y> M<[> W<z> M<]>"},
		{&MySQL, "/* /* */ a /*/ b", "C</* /* */> W<a> C</*/ b>"},
		{&MySQL, "/*!50000 a*/ /*M! /*+ h */", "D</*!> W<50000> W<a> M<*> M</> D</*M!> C</*+ h */>"},
		{&PostgreSQL, `'a\' E'b\'c' $$d'$$ $e$ $$ $e$ $1 a$b$ "f""" #`, `S<'a\'> S<E'b\'c'> S<$$d'$$> S<$e$ $$ $e$> M<$> W<1> W<a$b$> Q<"f"""> M<#>`},
		{&PostgreSQL, "/* /* */ */ 1--2\n$a$ b", "C</* /* */ */> W<1> C<--2> U<$a$ b>"},
		{&SQLServer, `[a]]b] "c" N'd\' #t`, `Q<[a]]b]> Q<"c"> W<N> S<'d\'> W<#t>`},
		{&SQLServer, "/* /* */ */ 1--2\n/*! a */ `", "C</* /* */ */> W<1> C<--2> C</*! a */> M<`>"},
	} {
		if got := spell(c.syntax, c.text); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("SELECT 'a\\'' /* /* */ -- x\n[b]] `c")
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range []*Syntax{&MySQL, &SQLServer} {
			var whole strings.Builder
			for token, rest := s.Cut(text); token.Text != ""; token, rest = s.Cut(rest) {
				whole.WriteString(token.Text)
			}
			if whole.String() != text {
				t.Errorf("the tokens of %q add up to %q", text, whole.String())
			}
			if name, rest := s.Next(s.Quote(text)); name.Kind != QuotedName || name.Unquoted() != text || rest != "" {
				t.Errorf("%q was quoted as %s", text, s.Quote(text))
			}
		}
	})
}
