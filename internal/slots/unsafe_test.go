//go:build !purego

package slots

import (
	"reflect"
	"testing"
	"time"
)

func TestTimeWordsAreLaidOutLikeATime(t *testing.T) {
	ours, theirs := reflect.TypeFor[timeWords](), reflect.TypeFor[time.Time]()
	if ours.NumField() != theirs.NumField() {
		t.Fatalf("a time.Time has %d fields", theirs.NumField())
	}
	for i := range ours.NumField() {
		if a, b := ours.Field(i), theirs.Field(i); a.Type != b.Type || a.Offset != b.Offset {
			t.Errorf("field %d of a time.Time is a %s at %d", i, b.Type, b.Offset)
		}
	}
}
