package utf16le

import (
	"strings"
	"testing"
)

// BenchmarkTechniques converts 640 characters a rune, a word and a vector at a time.
func BenchmarkTechniques(b *testing.B) {
	for _, text := range []struct{ name, phrase string }{{"ascii", "mill and "}, {"cyrillic", "река и вода "}, {"japanese", "川の水が水車を回す。"}} {
		src := AppendString(nil, string([]rune(strings.Repeat(text.phrase, 640))[:640]))
		dst := make([]byte, roomForUTF8(len(src)))
		for _, way := range []struct {
			name    string
			convert func()
		}{
			{"scalar", func() { runesToUTF8(dst, src, 0, 0, len(src)) }},
			{"word", func() { portableToUTF8(dst, src) }},
			{"vector", func() { AppendUTF8(dst[:0], src) }},
		} {
			b.Run(text.name+"/"+way.name, func(b *testing.B) {
				for b.Loop() {
					way.convert()
				}
			})
		}
	}
}
