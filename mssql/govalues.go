package mssql

import (
	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/internal/driverkit"
	"github.com/millrace/millrace/internal/text"
)

// agreeWithArguments has Insert store a Go value as the same argument would be stored, or refuse it.
func agreeWithArguments(column *driverkit.Column, from frame.Kind) {
	refuse := func(kind frame.Kind, goValue, asArgument, remedy string) {
		if from != kind && from != frame.Variant {
			return
		}
		column.Refuse(func(values *frame.Column, _ int) error {
			if values.Kind == kind {
				return driverkit.Disagreement(goValue, asArgument, remedy)
			}
			return nil
		})
	}
	switch {
	case column.Kind == frame.Bytes:
		refuse(frame.UUID, "a [16]byte", "a UUID's text", "use a []byte")
	case column.Kind == frame.String:
		refuse(frame.Duration, "a time.Duration", "a count of nanoseconds", "use an int64 or a string")
	case column.Kind == frame.UUID && from == frame.Variant:
		column.Admit = admitWireBytes()
	case column.Kind == frame.UUID:
		refuse(frame.Bytes, "a []byte", "a uniqueidentifier in the wire's order", "use a [16]byte or a string")
	}
}

// admitWireBytes reads a Valuer's 16 bytes, such as a [UniqueIdentifier]'s, in the server's order.
func admitWireBytes() func(*frame.Column) (*frame.Column, int, error) {
	var admitted, one frame.Column
	return func(source *frame.Column) (*frame.Column, int, error) {
		admitted.SetField(source.Field)
		for row := range source.Len() {
			if source.Variant(&one, row); one.Kind == frame.Bytes && len(one.Bytes(0)) == 16 {
				id := text.SwapUUID([16]byte(one.Bytes(0)))
				copy(one.Bytes(0), id[:])
			}
			admitted.AppendVariant(&one, 0)
		}
		return &admitted, 0, nil
	}
}
