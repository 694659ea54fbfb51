package main

import (
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/format"
	"github.com/millrace/millrace/mssql/msdsn"
	"github.com/millrace/millrace/mysql"
	"github.com/millrace/millrace/transfer"
)

func TestDriversDefaultsAreKept(t *testing.T) {
	const mysqlURL, sqlServerURL = "mysql://app@db.example/shop", "sqlserver://app@db.example"
	ours, err := mysqlConfig(mysqlURL)
	if err != nil {
		t.Fatal(err)
	}
	theirs, _ := mysql.ParseDSN(mysqlURL + "?time_zone='%2B00:00'")
	if ours.FormatDSN() != theirs.FormatDSN() || ours.DialFunc != nil || !reflect.DeepEqual(ours.TLS, theirs.TLS) {
		t.Errorf("MySQL gets %s", ours.FormatDSN())
	}
	got, err := sqlServerConfig(sqlServerURL)
	want, _ := msdsn.Parse(sqlServerURL)
	if want.PacketSize, want.ActivityID = got.PacketSize, got.ActivityID; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("SQL Server gets %+v, %v", got, err)
	}
}

func TestSQLServersOwnCertificatesAreUnderstood(t *testing.T) {
	info, _ := debug.ReadBuildInfo()
	for _, setting := range []string{"x509negativeserial=1", "tlssha1=1"} {
		if !slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
			return s.Key == "DefaultGODEBUG" && strings.Contains(s.Value, setting)
		}) {
			t.Errorf("the command is built without %s", setting)
		}
	}
}

func TestEveryOptionIsWordedAsAFlagThatExists(t *testing.T) {
	flags := map[string]bool{}
	for _, command := range newParser(new(commandLine)).Model.Children {
		for _, flag := range command.Flags {
			flags["--"+flag.Name] = true
		}
	}
	unused := strings.Fields("Args Fields Read Write DatabaseName InUTC OnProgress OnWarning Warn Parts") // no error names these to the command
	for _, options := range []any{transfer.Source{}, transfer.ExportOptions{}, transfer.LoadOptions{}, transfer.CopyOptions{}, transfer.VerifyOptions{}, format.ReadOptions{}, format.WriteOptions{}} {
		for field := range reflect.TypeOf(options).Fields() {
			if field.IsExported() && !flags[flagFor(field.Name)] && !slices.Contains(unused, field.Name) {
				t.Errorf("%T.%s is worded as %s, which is no flag", options, field.Name, flagFor(field.Name))
			}
		}
	}
}
