package read

import (
	"context"
	"database/sql"
	"math"
	"time"

	"github.com/millrace/millrace"
)

type lineitem struct {
	OrderKey      int64     `db:"l_orderkey"`
	PartKey       int32     `db:"l_partkey"`
	SuppKey       int32     `db:"l_suppkey"`
	LineNumber    int32     `db:"l_linenumber"`
	Quantity      float64   `db:"l_quantity"`
	ExtendedPrice float64   `db:"l_extendedprice"`
	Discount      float64   `db:"l_discount"`
	Tax           float64   `db:"l_tax"`
	ReturnFlag    string    `db:"l_returnflag"`
	LineStatus    string    `db:"l_linestatus"`
	ShipDate      time.Time `db:"l_shipdate"`
	CommitDate    time.Time `db:"l_commitdate"`
	ReceiptDate   time.Time `db:"l_receiptdate"`
	ShipInstruct  string    `db:"l_shipinstruct"`
	ShipMode      string    `db:"l_shipmode"`
	Comment       string    `db:"l_comment"`
}

const lineitemTerms terms = "iiiiffffsstttsss"

func (l *lineitem) sum() uint64 {
	bits := math.Float64bits
	return uint64(l.OrderKey) + uint64(l.PartKey+l.SuppKey+l.LineNumber) +
		bits(l.Quantity) + bits(l.ExtendedPrice) + bits(l.Discount) + bits(l.Tax) +
		uint64(l.ShipDate.Unix()+l.CommitDate.Unix()+l.ReceiptDate.Unix()) +
		sumText(l.ReturnFlag) + sumText(l.LineStatus) + sumText(l.ShipInstruct) + sumText(l.ShipMode) + sumText(l.Comment)
}

func queryLineitem(ctx context.Context, db millrace.Querier, query string) (t tally, _ error) {
	for l, err := range millrace.Query[lineitem](ctx, db, query) {
		if err != nil {
			return t, err
		}
		t.rows, t.sum = t.rows+1, t.sum+l.sum()
	}
	return t, nil
}

func sumLineitems(batch []lineitem) (sum uint64) {
	for i := range batch {
		sum += batch[i].sum()
	}
	return sum
}

var scanLineitem = scanFields((*lineitem).sum)

// nullableLineitem is lineitem with room for a NULL in every field.
type nullableLineitem struct {
	OrderKey      sql.NullInt64   `db:"l_orderkey"`
	PartKey       sql.NullInt32   `db:"l_partkey"`
	SuppKey       sql.NullInt32   `db:"l_suppkey"`
	LineNumber    sql.NullInt32   `db:"l_linenumber"`
	Quantity      sql.NullFloat64 `db:"l_quantity"`
	ExtendedPrice sql.NullFloat64 `db:"l_extendedprice"`
	Discount      sql.NullFloat64 `db:"l_discount"`
	Tax           sql.NullFloat64 `db:"l_tax"`
	ReturnFlag    sql.NullString  `db:"l_returnflag"`
	LineStatus    sql.NullString  `db:"l_linestatus"`
	ShipDate      sql.NullTime    `db:"l_shipdate"`
	CommitDate    sql.NullTime    `db:"l_commitdate"`
	ReceiptDate   sql.NullTime    `db:"l_receiptdate"`
	ShipInstruct  sql.NullString  `db:"l_shipinstruct"`
	ShipMode      sql.NullString  `db:"l_shipmode"`
	Comment       sql.NullString  `db:"l_comment"`
}

func (l *nullableLineitem) sum() uint64 {
	bits := math.Float64bits
	return uint64(l.OrderKey.Int64) + uint64(l.PartKey.Int32+l.SuppKey.Int32+l.LineNumber.Int32) +
		bits(l.Quantity.Float64) + bits(l.ExtendedPrice.Float64) + bits(l.Discount.Float64) + bits(l.Tax.Float64) +
		uint64(l.ShipDate.Time.Unix()+l.CommitDate.Time.Unix()+l.ReceiptDate.Time.Unix()) +
		sumText(l.ReturnFlag.String) + sumText(l.LineStatus.String) +
		sumText(l.ShipInstruct.String) + sumText(l.ShipMode.String) + sumText(l.Comment.String)
}

func queryNullableLineitem(ctx context.Context, db millrace.Querier, query string) (t tally, _ error) {
	for l, err := range millrace.Query[nullableLineitem](ctx, db, query) {
		if err != nil {
			return t, err
		}
		t.rows, t.sum = t.rows+1, t.sum+l.sum()
	}
	return t, nil
}

var scanNullableLineitem = scanFields((*nullableLineitem).sum)
