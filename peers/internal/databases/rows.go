package databases

import "time"

// A Lineitem is a row of that table, for writing.
type Lineitem struct {
	LOrderkey                                  int64
	LPartkey, LSuppkey, LLinenumber            int32
	LQuantity, LExtendedprice, LDiscount, LTax float64
	LReturnflag, LLinestatus                   string
	LShipdate, LCommitdate, LReceiptdate       time.Time
	LShipinstruct, LShipmode, LComment         string
}
