package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/vbauerster/mpb/v8"
	"golang.org/x/term"

	"github.com/millrace/millrace/internal/ctxio"
	"github.com/millrace/millrace/transfer"
)

// A console is the command's streams. Rows go to stdout, and all else to stderr.
type console struct {
	stdin              io.Reader
	stdout, stderr     io.Writer
	quiet, askPassword bool
	stored             string // what a failure has left behind, for its last line

	report report

	mu   sync.Mutex
	bars *mpb.Progress // while progress is shown, lines go through it
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// screenWidth returns the columns of a terminal, or 0 for any other stream.
func screenWidth(stream any) (width int) {
	if file, ok := stream.(*os.File); ok {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return width
}

// sayf reports what was done, unless the user asked for quiet.
func (c *console) sayf(format string, args ...any) {
	if !c.quiet {
		c.println(fmt.Sprintf(format, args...))
	}
}

func (c *console) warn(w transfer.Warning) {
	if w.Option != "" {
		w.Option = flagFor(w.Option)
	}
	c.report.Warnings = append(c.report.Warnings, w.String())
	c.println("millrace: warning: " + w.String())
}

func (c *console) println(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	out := c.stderr
	if c.bars != nil {
		out = c.bars
	}
	fmt.Fprintln(out, printable(line))
}

// printable spells out the control characters in a message, but for line breaks,
// as they may have come from a server or a file.
func printable(message string) string {
	lines := strings.Split(message, "\n")
	for i := range lines {
		lines[i] = oneLine(lines[i])
	}
	return strings.Join(lines, "\n")
}

// oneLine spells out every character that would move a terminal's cursor.
func oneLine(text string) string {
	var line strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			line.WriteRune(r)
		}
	}
	return line.String()
}

var errNoTerminal = errors.New("there is no terminal on which to ask for the password")

// readPassword prompts on the terminal, which it finds even if stdin is a pipe.
func (c *console) readPassword(ctx context.Context, account string) (string, error) {
	keyboard, _ := c.stdin.(*os.File)
	if !isTerminal(c.stdin) {
		if !isTerminal(c.stderr) {
			return "", errNoTerminal
		}
		var err error
		if keyboard, err = os.Open("/dev/tty"); err != nil {
			return "", errNoTerminal
		}
		defer keyboard.Close()
	}
	fd := int(keyboard.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(c.stderr, "Password for %s: ", account)
	defer fmt.Fprintln(c.stderr)
	password, err := ctxio.Do(ctx, func() ([]byte, error) { return term.ReadPassword(fd) })
	if err != nil {
		return "", errors.Join(err, term.Restore(fd, state))
	}
	return string(password), nil
}
