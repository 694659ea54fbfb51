package read

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"

	"github.com/millrace/millrace"
	"github.com/millrace/millrace/examples/workload"
)

// An order is an application's row, in plain fields.
type order struct {
	ID, CustomerID          int64
	PublicID, Status, Email string
	Total                   string
	IsGift                  bool
	Details                 []byte
	Note                    sql.NullString
	CouponID                *int64
	CreatedAt               time.Time
	ShippedAt               *time.Time
}

const orderTerms terms = "iissssissitt"

func (o *order) sum() uint64 {
	return uint64(o.ID+o.CustomerID) + sumText(o.PublicID) + sumText(o.Status) + sumText(o.Email) + sumText(o.Total) + sumBool(o.IsGift) +
		sumText(o.Details) + sumText(o.Note.String) + sumOptional(o.CouponID, o.ShippedAt) + sumTime(o.CreatedAt)
}

func sumOptional(coupon *int64, shipped *time.Time) (sum uint64) {
	if coupon != nil {
		sum = uint64(*coupon)
	}
	if shipped != nil {
		sum += sumTime(*shipped)
	}
	return sum
}

func queryOrders(ctx context.Context, db millrace.Querier, query string) (t tally, _ error) {
	for o, err := range millrace.Query[order](ctx, db, query) {
		if err != nil {
			return t, err
		}
		t.rows, t.sum = t.rows+1, t.sum+o.sum()
	}
	return t, nil
}

func sumOrders(batch []order) (sum uint64) {
	for i := range batch {
		sum += batch[i].sum()
	}
	return sum
}

var scanOrders = scanFields((*order).sum)

// A lentOrder is the cheapest for a peer to scan: it has no pointers, and its text is gone at the next row.
type lentOrder struct {
	ID, CustomerID                 int64
	PublicID, Status, Email, Total sql.RawBytes
	IsGift                         bool
	Details, Note                  sql.RawBytes
	CouponID                       sql.NullInt64
	CreatedAt                      time.Time
	ShippedAt                      sql.NullTime
}

func (o *lentOrder) sum() uint64 {
	return uint64(o.ID+o.CustomerID+o.CouponID.Int64) + sumText(o.PublicID) + sumText(o.Status) + sumText(o.Email) + sumText(o.Total) +
		sumBool(o.IsGift) + sumText(o.Details) + sumText(o.Note) + sumTime(o.CreatedAt) + sumBool(o.ShippedAt.Valid)*sumTime(o.ShippedAt.Time)
}

// A pgxOrder is lentOrder in pgx's own types.
type pgxOrder struct {
	ID, CustomerID int64
	PublicID       string
	Status, Email  pgtype.DriverBytes
	Total          string
	IsGift         bool
	Details, Note  pgtype.DriverBytes
	CouponID       pgtype.Int8
	CreatedAt      time.Time
	ShippedAt      pgtype.Timestamp
}

func (o *pgxOrder) sum() uint64 {
	return uint64(o.ID+o.CustomerID+o.CouponID.Int64) + sumText(o.PublicID) + sumText(o.Status) + sumText(o.Email) + sumText(o.Total) +
		sumBool(o.IsGift) + sumText(o.Details) + sumText(o.Note) + sumTime(o.CreatedAt) + sumBool(o.ShippedAt.Valid)*sumTime(o.ShippedAt.Time)
}

// A scannerOrder is the same row with three Scanners.
type scannerOrder[Details any] struct {
	ID, CustomerID int64
	PublicID       uuid.UUID
	Status, Email  string
	Total          decimal.Decimal
	IsGift         bool
	Details        Details
	Note           sql.NullString
	CouponID       *int64
	CreatedAt      time.Time
	ShippedAt      *time.Time
}

func (o *scannerOrder[Details]) sumButDetails() uint64 {
	return uint64(o.ID+o.CustomerID) + sumScanners(&o.PublicID, o.Total) + sumText(o.Status) + sumText(o.Email) + sumBool(o.IsGift) +
		sumText(o.Note.String) + sumOptional(o.CouponID, o.ShippedAt) + sumTime(o.CreatedAt)
}

func sumScanners(id *uuid.UUID, total decimal.Decimal) uint64 {
	return uint64(id[0]) + uint64(id[15]) + uint64(total.CoefficientInt64()) + uint64(total.Exponent())
}

// A lentScannerOrder is lentOrder with those Scanners.
type lentScannerOrder[Details any] struct {
	ID, CustomerID int64
	PublicID       uuid.UUID
	Status, Email  sql.RawBytes
	Total          decimal.Decimal
	IsGift         bool
	Details        Details
	Note           sql.RawBytes
	CouponID       sql.NullInt64
	CreatedAt      time.Time
	ShippedAt      sql.NullTime
}

func (o *lentScannerOrder[Details]) sumButDetails() uint64 {
	return uint64(o.ID+o.CustomerID+o.CouponID.Int64) + sumScanners(&o.PublicID, o.Total) + sumText(o.Status) + sumText(o.Email) +
		sumBool(o.IsGift) + sumText(o.Note) + sumTime(o.CreatedAt) + sumBool(o.ShippedAt.Valid)*sumTime(o.ShippedAt.Time)
}

// A document keeps JSON as text, as the JSON types of sqlx and gorm do.
type document []byte

func (d *document) Scan(value any) error {
	switch v := value.(type) {
	case []byte:
		*d = bytes.Clone(v)
	case string:
		*d = []byte(v)
	default:
		return fmt.Errorf("a %T is no JSON", value)
	}
	return nil
}

// details is that JSON, parsed.
type details struct {
	Items             int
	Channel, Campaign string
}

func (d *details) Scan(value any) error {
	switch v := value.(type) {
	case []byte:
		return json.Unmarshal(v, d)
	case string:
		return json.Unmarshal([]byte(v), d)
	}
	return fmt.Errorf("a %T is no JSON", value)
}

func (d *details) sum() uint64 { return uint64(d.Items) + sumText(d.Channel) + sumText(d.Campaign) }

func sumScannerOrder(o *scannerOrder[document]) uint64 { return o.sumButDetails() + sumText(o.Details) }
func sumParsedOrder(o *scannerOrder[details]) uint64   { return o.sumButDetails() + o.Details.sum() }

func queryScannerOrders(ctx context.Context, db millrace.Querier, query string) (t tally, _ error) {
	for o, err := range millrace.Query[scannerOrder[document]](ctx, db, query) {
		if err != nil {
			return t, err
		}
		t.rows, t.sum = t.rows+1, t.sum+sumScannerOrder(&o)
	}
	return t, nil
}

func queryParsedOrders(ctx context.Context, db millrace.Querier, query string) (t tally, _ error) {
	for o, err := range millrace.Query[scannerOrder[details]](ctx, db, query) {
		if err != nil {
			return t, err
		}
		t.rows, t.sum = t.rows+1, t.sum+sumParsedOrder(&o)
	}
	return t, nil
}

// An orderForm is one struct for the application's row, with the loops that fill it.
type orderForm struct {
	name        string
	query       typedRead
	usual, lent func(*sql.Rows) (tally, error)
	pgx         client
}

var orderForms = []orderForm{
	{"orders", queryOrders, scanOrders, scanFields((*lentOrder).sum), pgxScanning("pgx Scan", (*order).sum)},
	{
		"orders-scanners", queryScannerOrders, scanFields(sumScannerOrder),
		scanFields(func(o *lentScannerOrder[sql.RawBytes]) uint64 { return o.sumButDetails() + sumText(o.Details) }),
		pgxScanning("pgx Scan", sumScannerOrder),
	},
	{
		"orders-parsed", queryParsedOrders, scanFields(sumParsedOrder),
		scanFields(func(o *lentScannerOrder[details]) uint64 { return o.sumButDetails() + o.Details.sum() }),
		pgxScanning("pgx Scan", sumParsedOrder),
	},
}

// orderShapes returns a shape for each form. The first, of plain fields, has further clients.
func orderShapes(base shape, clientsOf func(orderForm) []client, further ...client) (shapes []shape) {
	base.rows, base.query, base.frames, base.table = 60_000, "SELECT * FROM orders", workload.Orders, "orders"
	for _, form := range orderForms {
		s := base
		s.name, s.clients, further = base.name+form.name, append(clientsOf(form), further...), nil
		shapes = append(shapes, s)
	}
	return shapes
}
