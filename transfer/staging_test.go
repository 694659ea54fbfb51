package transfer

import (
	"io"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/store"
	"github.com/millrace/millrace/internal/testkit"
	"github.com/millrace/millrace/internal/testkit/s3test"
)

func TestStagingOfSeveralTables(t *testing.T) {
	ctx := t.Context()
	for _, folder := range []string{store.Join(t.TempDir(), "all"), s3test.New(t).Path + "/all"} {
		refuses := func(err error, want string) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", folder, err, want)
			}
		}
		load := func(path string) error {
			_, err := Load(ctx, nil, "t", path, LoadOptions{})
			return err
		}
		for _, table := range []string{"older", "newer"} {
			s, err := openStaging(ctx, folder+"/")
			testkit.Check(t, err)
			for i, name := range []string{table + "/part-00000.csv", table + "/" + manifestName, tablesName} {
				testkit.Check(t, s.write(ctx, name, func(io.Writer) error { return nil }))
				if i == 0 && store.InBucket(folder) {
					refuses(load(store.Join(folder, table)), "under way")
				}
			}
			testkit.Check(t, s.publish(ctx, func(message string) { t.Error(message) }))
			s.close()
			if entries, err := store.ReadDir(ctx, folder); len(entries) != 2 || !has(entries, table) || !has(entries, tablesName) {
				t.Errorf("%s holds %v: %v", folder, entries, err)
			}
		}
		refuses(load(folder), tablesName)
		testkit.Check(t, store.WriteFile(ctx, store.Join(folder, "newer", "notes.txt"), nil))
		refuses(checkReplaceable(ctx, folder), "newer/notes.txt")
	}
}
