package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/millrace/millrace/transfer"
)

const description = `Move rows between MySQL, MariaDB, PostgreSQL, SQL Server and files.

A URL names a database:

  mysql://user@host:3306/database
  postgres://user@host:5432/database
  sqlserver://user@host:1433?database=name

Its password comes from the URL, from $MILLRACE_PASSWORD or from a prompt.
A SQL Server URL without a user logs in with $MILLRACE_ACCESS_TOKEN, if that is set.
With no database at hand, start with "millrace demo".`

type commandLine struct {
	Demo   demoCommand   `cmd:"" help:"Count a day's ad hits, with nothing installed."`
	Query  queryCommand  `cmd:"" help:"Run a statement and print its rows."`
	Export exportCommand `cmd:"" help:"Write tables or a query to a file or a folder."`
	Load   loadCommand   `cmd:"" help:"Load files or folders into tables."`
	Copy   copyCommand   `cmd:"" help:"Copy tables to another database, or keep them in step."`
	Verify verifyCommand `cmd:"" help:"Compare tables in two databases."`

	Quiet       bool             `short:"q" help:"Print no progress and no summary."`
	AskPassword bool             `short:"W" help:"Ask for a missing password before the first attempt to log in."`
	Report      string           `placeholder:"FILE" help:"Write how it ended, and what became of each table, as JSON."`
	CPUProfile  string           `name:"cpuprofile" placeholder:"FILE" help:"Write a CPU profile for 'go tool pprof'."`
	Version     kong.VersionFlag `help:"Print the version."`
}

// Run is Main for the given arguments and streams.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &console{stdin: stdin, stdout: stdout, stderr: stderr}
	code, message := 0, ""
	if err := run(ctx, c, args); err != nil {
		err = blameSignal(ctx, err)
		message, code = transfer.Describe(err, flagFor), exitCode(err)
		if c.stored != "" && code != exitUsage {
			message += " (" + c.stored + ")"
		}
		message = withoutSecrets(message, args)
		fmt.Fprintln(stderr, "millrace:", printable(message))
	}
	if c.report.path != "" {
		if err := c.report.write(ctx, code, message); err != nil {
			fmt.Fprintln(stderr, "millrace: writing the report:", printable(err.Error()))
			return cmp.Or(code, exitFailure)
		}
	}
	return code
}

func run(ctx context.Context, c *console, args []string) error {
	var line commandLine
	answered := false // by --help or --version
	parser := newParser(&line, kong.Writers(c.stdout, c.stderr), kong.Exit(func(int) { answered = true }),
		kong.BindTo(ctx, (*context.Context)(nil)))
	if len(args) == 0 {
		args = []string{"--help"}
	}
	chosen, err := parser.Parse(args)
	if answered {
		return nil
	}
	if err == nil {
		err = checkValues(chosen)
	}
	if err != nil {
		return usagef("%w; see --help", err)
	}
	c.quiet, c.askPassword = line.Quiet, line.AskPassword
	c.report = report{path: line.Report, Command: chosen.Selected().Name, Started: time.Now().UTC()}
	if line.CPUProfile == "" {
		return chosen.Run(c)
	}
	return profile(line.CPUProfile, func() error { return chosen.Run(c) })
}

func newParser(line *commandLine, options ...kong.Option) *kong.Kong {
	return kong.Must(line, append(options, kong.Name("millrace"), kong.Description(description), kong.Vars{"version": version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}))...)
}

// checkValues refuses a flag of one value that is given twice, and an empty value, as of a
// shell variable that is not set, which would pass for a flag left out. It also refuses
// a URL in the wrong place, before its password becomes the name of a file or a table.
func checkValues(chosen *kong.Context) error {
	seen := map[*kong.Value]bool{}
	for _, step := range chosen.Path {
		value := step.Positional
		if step.Flag != nil {
			value = step.Flag.Value
		}
		if value == nil {
			continue
		}
		if seen[value] && !value.IsSlice() {
			return fmt.Errorf("%s is given twice", value.ShortSummary())
		}
		seen[value] = true
		texts, _ := value.Target.Interface().([]string)
		if value.Target.Kind() == reflect.String {
			texts = []string{value.Target.String()}
		}
		switch {
		case slices.Contains(texts, "") && value.Name != "null":
			return fmt.Errorf("%s is empty", value.ShortSummary())
		case slices.ContainsFunc(texts, looksLikeURL) && !strings.HasSuffix(value.Name, "url"):
			return fmt.Errorf("a database's URL stands in the place of %s", value.ShortSummary())
		case slices.ContainsFunc(texts, regexp.MustCompile(`^s3://[^/]*[:@]`).MatchString): // later messages would repeat it
			return fmt.Errorf("%s is not like s3://bucket/key; credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a host in AWS_ENDPOINT_URL", value.ShortSummary())
		}
	}
	return nil
}

func profile(path string, work func() error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = work()
		pprof.StopCPUProfile()
	}
	return cmp.Or(err, file.Close())
}

func version() string {
	module := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok {
		module = cmp.Or(info.Main.Version, module)
	}
	return fmt.Sprintf("millrace %s, %s %s/%s", module, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
