//go:build gms_pure_go

package main

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/types"
)

// An unboxedDatabase encodes each table of its source when it is first used.
type unboxedDatabase struct {
	source sql.Database
	mu     sync.Mutex
	tables map[string]sql.Table
}

func (d *unboxedDatabase) Name() string { return "unboxed" }

func (d *unboxedDatabase) GetTableNames(ctx *sql.Context) ([]string, error) {
	return d.source.GetTableNames(ctx)
}

func (d *unboxedDatabase) GetTableInsensitive(ctx *sql.Context, name string) (sql.Table, bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if t, ok := d.tables[name]; ok {
		return t, true, nil
	}
	source, ok, err := d.source.GetTableInsensitive(ctx, name)
	if !ok || err != nil {
		return nil, false, err
	}
	t, err := unbox(ctx, source)
	if err != nil {
		return nil, false, err
	}
	d.tables[name] = t
	return t, true, nil
}

// An unboxedTable has its rows ready made, which is the engine's best case.
type unboxedTable struct {
	sql.Table
	schema sql.Schema
	rows   []sql.ValueRow
}

func (t *unboxedTable) Schema(*sql.Context) sql.Schema { return t.schema }

func unbox(ctx *sql.Context, source sql.Table) (*unboxedTable, error) {
	partitions, err := source.Partitions(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := sql.RowIterToRows(ctx, sql.NewTableRowIter(ctx, source, partitions))
	if err != nil {
		return nil, err
	}
	t := &unboxedTable{Table: source, schema: source.Schema(ctx).Copy()}
	for _, column := range t.schema {
		column.DatabaseSource = "unboxed" // or the engine adds a projection, which boxes
	}
	for _, row := range rows {
		values := make(sql.ValueRow, len(row))
		for i, column := range t.schema {
			values[i].Typ = column.Type.Type()
			if values[i].Val, err = encode(ctx, column.Type, row[i]); err != nil {
				return nil, err
			}
		}
		t.rows = append(t.rows, values)
	}
	return t, nil
}

// encode returns a value as the engine's package sql/values reads it.
func encode(ctx *sql.Context, t sql.Type, value any) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	if _, ok := t.(sql.ValueType); !ok || types.IsText(t) || types.IsJSON(t) || types.IsGeometry(t) {
		sent, err := t.SQL(ctx, nil, value)
		return append([]byte{}, sent.Raw()...), err
	}
	switch v := value.(type) {
	case *apd.Decimal:
		return append(append(binary.LittleEndian.AppendUint32(nil, uint32(v.Exponent)), byte(v.Sign())), v.Coeff.Bytes()...), nil
	case time.Time:
		if value = v.UnixMicro(); types.IsDateType(t) {
			value = uint32(v.Year()<<16 | int(v.Month())<<8 | v.Day())
		}
	}
	return binary.Append(nil, binary.LittleEndian, value)
}

type wholeTable struct{}

func (wholeTable) Key() []byte { return nil }

func (t *unboxedTable) Partitions(*sql.Context) (sql.PartitionIter, error) {
	return sql.PartitionsToPartitionIter(wholeTable{}), nil
}

func (t *unboxedTable) PartitionRows(*sql.Context, sql.Partition) (sql.RowIter, error) {
	return &unboxedRows{t.rows}, nil
}

type unboxedRows struct{ rows []sql.ValueRow }

func (r *unboxedRows) IsValueRowIter(*sql.Context) bool { return true }
func (r *unboxedRows) Close(*sql.Context) error         { return nil }

func (r *unboxedRows) Next(*sql.Context) (sql.Row, error) {
	return nil, errors.New("the engine did not take its unboxed row path")
}

func (r *unboxedRows) NextValueRow(*sql.Context) (row sql.ValueRow, err error) {
	if len(r.rows) == 0 {
		return nil, io.EOF
	}
	row, r.rows = r.rows[0], r.rows[1:]
	return row, nil
}
