package mysqlrow

import (
	"reflect"
	"testing"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/testkit"
)

func TestZeroFilledIntegerAboveInt64IsScannedAsSent(t *testing.T) {
	for sent, want := range map[string]any{"0009223372036854775808": []byte("0009223372036854775808"), "0000000000000000000007": int64(7)} {
		var d Decoder
		d.Reset([]Column{{Type: TypeLongLong, Flags: FlagUnsigned | FlagZeroFill, Length: 22}}, Options{})
		f := frame.New(d.Fields()...)
		testkit.Check(t, d.DecodeRow(f, append([]byte{byte(len(sent))}, sent...)))
		if got, err := new(convert.Boxer).Value(f.Column(0), 0); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, %v", sent, got, err)
		}
	}
}
