package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/millrace/millrace/internal/testkit"
)

// readManual returns the README and the pages of docs, but for the one that runs other programs.
func readManual(t *testing.T) string {
	t.Helper()
	names, err := filepath.Glob("../../docs/*.md")
	testkit.Check(t, err)
	var manual strings.Builder
	for _, name := range append(names, "../../README.md") {
		if filepath.Base(name) != "performance.md" {
			text, err := os.ReadFile(name)
			testkit.Check(t, err)
			manual.Write(text)
		}
	}
	return manual.String()
}

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n.*?```")
	example    = regexp.MustCompile(`(?m)(?:^ *|\| |run \./cmd/)millrace ([^|<#\n]+)`)
	shellWord  = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	flagName   = regexp.MustCompile(`--[a-z][a-z-]+`)
)

func TestExamplesInHelpAndDocsAreAccepted(t *testing.T) {
	texts := shellBlock.FindAllString(readManual(t), -1)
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

func TestManualNamesOnlyFlagsThatExist(t *testing.T) {
	flags := map[string]bool{}
	model := newParser(new(commandLine)).Model
	for _, node := range append(model.Children, model.Node) {
		for _, flag := range node.Flags {
			flags["--"+flag.Name] = true
		}
	}
	named := flagName.FindAllString(readManual(t), -1)
	for _, name := range named {
		if !flags[name] {
			t.Errorf("the manual names %s, which is no flag", name)
		}
	}
	if len(named) == 0 {
		t.Error("found no flags")
	}
}
