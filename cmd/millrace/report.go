package main

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/millrace/millrace/internal/store"
	"github.com/millrace/millrace/transfer"
)

// A report is what --report writes.
type report struct {
	Command  string        `json:"command"`
	OK       bool          `json:"ok"`
	ExitCode int           `json:"exitCode"`
	Error    string        `json:"error,omitempty"`
	Started  time.Time     `json:"started"`
	Seconds  float64       `json:"seconds"`
	Rows     int64         `json:"rows"`
	Tables   []tableReport `json:"tables"`
	Warnings []string      `json:"warnings"`

	path string
}

type tableReport struct {
	transfer.TableResult
	Error string `json:"error,omitempty"`
}

// end shows and notes what a call did with its tables.
func (c *console) end(result transfer.Result) {
	c.tellTables(result.Tables)
	c.report.Rows = result.Rows
	for _, t := range result.Tables {
		entry := tableReport{TableResult: t}
		if t.Err != nil {
			entry.Error = transfer.Describe(t.Err, flagFor)
		}
		c.report.Tables = append(c.report.Tables, entry)
	}
}

// write outlasts a signal, of which the report tells.
func (r *report) write(ctx context.Context, code int, message string) error {
	r.OK, r.ExitCode, r.Error, r.Seconds = code == 0, code, message, time.Since(r.Started).Seconds()
	r.Tables, r.Warnings = append([]tableReport{}, r.Tables...), append([]string{}, r.Warnings...)
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	ctx, cancel := store.Linger(ctx)
	defer cancel()
	return store.Output(ctx, r.path, func(w io.Writer) error {
		_, err := w.Write(append(text, '\n'))
		return err
	})
}
