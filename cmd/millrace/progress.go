package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/millrace/millrace/frame"
	"github.com/millrace/millrace/transfer"
)

// A progress counts rows, and on a terminal shows their number, rate and time,
// and how much is left if the total is known.
type progress struct {
	console *console
	label   string
	hidden  bool

	rows  atomic.Int64
	bytes atomic.Int64 // of a load's files
	began time.Time    // zero until the first update
	// stop takes the display away. It may be called again.
	stop func()
}

func (c *console) newProgress(label string) *progress {
	return &progress{console: c, label: label, hidden: c.quiet || !isTerminal(c.stderr), stop: func() {}}
}

func (p *progress) update(now transfer.Progress) {
	if p.began.IsZero() {
		if now.PartsDone > 0 && now.PartsDone < now.Parts {
			p.console.sayf("Resuming after %d of %d parts", now.PartsDone, now.Parts)
		}
		p.start(now.Expected, now.TotalBytes)
	}
	p.rows.Store(now.Rows)
	p.bytes.Store(now.Bytes)
}

// start starts a count towards about so many rows, or else bytes. Both are 0 if nobody knows.
func (p *progress) start(rows, bytes int64) *progress {
	if p.began = time.Now(); p.hidden {
		return p
	}
	done, total := &p.rows, rows
	if rows <= 0 {
		done, total = &p.bytes, bytes
	}
	// The display reads the count when it draws, so counting costs one store.
	bars, isShared := p.console.bars, p.console.bars != nil
	if !isShared {
		bars = p.console.newBars()
	}
	bar, err := bars.Add(0, p.filler(done, total), mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Name(oneLine(p.label))),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string {
			return outlook(done.Load(), total, time.Since(p.began)) + p.summary(p.rows.Load())
		})))
	if err != nil {
		return p
	}
	p.stop = func() {
		if bar.Abort(true); !isShared {
			p.console.setBars(nil)
			bars.Wait()
		}
		p.stop = func() {}
	}
	return p
}

func (c *console) newBars() *mpb.Progress {
	bars := mpb.New(mpb.WithOutput(c.stderr), mpb.WithWidth(16), mpb.WithRefreshRate(100*time.Millisecond))
	c.setBars(bars)
	return bars
}

func (c *console) setBars(bars *mpb.Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bars = bars
}

// outlook gives the percentage and the time left. A total may be a guess, so only the end is 100%.
func outlook(done, total int64, elapsed time.Duration) string {
	switch {
	case total <= 0:
		return ""
	case done == 0 || done >= total:
		return fmt.Sprintf("%2d%%, ", min(100*done/total, 99))
	}
	left := time.Duration(float64(elapsed) * float64(total-done) / float64(done))
	return fmt.Sprintf("%2d%%, %s left, ", 100*done/total, max(left.Round(time.Second), time.Second))
}

func (p *progress) filler(done *atomic.Int64, total int64) mpb.BarFiller {
	if total <= 0 {
		return mpb.BarFillerFunc(func(w io.Writer, s decor.Statistics) error {
			const spokes = `|/-\`
			_, err := w.Write([]byte{spokes[time.Since(p.began)/(200*time.Millisecond)%4]})
			return err
		})
	}
	bar := mpb.BarStyle().Build()
	return mpb.BarFillerFunc(func(w io.Writer, s decor.Statistics) error {
		s.Total, s.Current = total, min(done.Load(), total)
		return bar.Fill(w, s)
	})
}

// watch counts the rows of a stream, and ends it with ctx.
func (p *progress) watch(ctx context.Context, frames frame.Stream) frame.Stream {
	return func(yield func(*frame.Frame, error) bool) {
		for f, err := range frames {
			if err = cmp.Or(err, ctx.Err()); err == nil {
				p.rows.Add(int64(f.Len()))
			}
			if !yield(f, err) || err != nil {
				return
			}
		}
	}
}

func (p *progress) summary(rows int64) string {
	elapsed := max(time.Since(p.began), time.Microsecond)
	return fmt.Sprintf("%s in %s, %s rows/s", count(rows, "row"), duration(elapsed), rate(rows, elapsed))
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return grouped(n) + " " + noun + "s"
}

// grouped writes a number that is not negative with commas.
func grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func rate(rows int64, elapsed time.Duration) string {
	perSecond := float64(rows) / elapsed.Seconds()
	if perSecond >= 1e6 {
		return fmt.Sprintf("%.1f million", perSecond/1e6)
	}
	return grouped(int64(perSecond))
}

func duration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.2fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
