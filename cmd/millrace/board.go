package main

import (
	"context"
	"time"

	"github.com/millrace/millrace/transfer"
)

// A board shows the progress of one table, or a bar for each of several while it is running.
type board struct {
	*progress
	running map[string]*progress // nil for a single table
}

func (c *console) newBoard(label string, several bool) *board {
	b := &board{progress: c.newProgress(label)}
	if several {
		b.running, b.began = map[string]*progress{}, time.Now()
	}
	return b
}

func (b *board) update(now transfer.Progress) {
	if b.running == nil {
		b.progress.update(now)
		return
	} else if b.hidden {
		return
	}
	if b.console.bars == nil { // not before a password may be asked for
		b.console.newBars()
	}
	if b.running[now.Table] == nil {
		b.running[now.Table] = b.console.newProgress(now.Table)
	}
	if b.running[now.Table].update(now); now.Ended {
		b.running[now.Table].stop()
		delete(b.running, now.Table)
	}
}

func (b *board) stop() {
	b.progress.stop()
	for _, p := range b.running {
		p.stop()
	}
	if bars := b.console.bars; bars != nil {
		b.console.setBars(nil)
		bars.Wait()
	}
}

// written says where the rows went, and how many.
func (b *board) written(ctx context.Context, preposition string, db *database, result transfer.Result) string {
	summary := b.summary(result.Rows)
	if result.Resumed > 0 {
		summary += ", after " + count(result.Resumed, "row") + " before"
	}
	if len(result.Tables) != 1 {
		return " " + count(int64(len(result.Tables)), "table") + ": " + summary
	}
	return preposition + db.quote(ctx, result.Tables[0].Table) + ": " + summary + changes(result.Tables[0])
}
