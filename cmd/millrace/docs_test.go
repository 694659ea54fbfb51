package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/millrace/millrace/cmd/millrace/internal/demo"
)

func readPage(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n.*?```")
	example    = regexp.MustCompile(`(?m)(?:^ *|\| |run \./cmd/)millrace ([^|<#\n]+)`)
	shellWord  = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	flagName   = regexp.MustCompile(`--[a-z][a-z-]+`)
)

func TestExamplesInHelpAndDocsAreAccepted(t *testing.T) {
	texts := shellBlock.FindAllString(readPage(t, "README.md")+readPage(t, "docs/command.md"), -1)
	commands := newParser(new(commandLine)).Model.Children
	for _, command := range commands {
		texts = append(texts, command.Detail)
	}
	examples := example.FindAllStringSubmatch(strings.Join(texts, "\n"), -1)
	for _, match := range examples {
		args := shellWord.FindAllString(match[1], -1)
		for i := range args {
			args[i] = strings.Trim(args[i], `'"`)
		}
		chosen, err := newParser(new(commandLine), kong.Exit(func(int) {})).Parse(args)
		if err == nil {
			err = checkValues(chosen)
		}
		if err != nil {
			t.Errorf("millrace %s: %v", match[1], err)
		}
	}
	if len(examples) <= len(commands) {
		t.Errorf("found only %d examples", len(examples))
	}
}

func TestManualNamesEveryFlagAndNoOther(t *testing.T) {
	manual := readPage(t, "docs/command.md")
	named, flags := map[string]bool{}, map[string]bool{}
	for _, name := range flagName.FindAllString(manual, -1) {
		named[name] = true
	}
	model := newParser(new(commandLine)).Model
	for _, node := range append(model.Children, model.Node) {
		for _, flag := range node.Flags {
			if flags["--"+flag.Name] = true; !named["--"+flag.Name] {
				t.Errorf("the manual lacks %s's --%s", node.Name, flag.Name)
			}
		}
	}
	for name := range named {
		if !flags[name] {
			t.Errorf("the manual names %s, which is no flag", name)
		}
	}
	if !strings.Contains(manual, "```sql"+strings.ReplaceAll("\n"+demo.Statements, "\n  ", "\n")+"\n```") {
		t.Error("the manual's statements are not the demo's")
	}
}
