package io_test

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/io"
)

type visit struct {
	Page  string
	Day   int
	City  *string
	Level slog.Level `csv:",omitzero" json:",omitzero"`
}

func (v visit) String() string {
	return fmt.Sprintf("%s %d %s %v", v.Page, v.Day, lo.FromPtrOr(v.City, "nil"), v.Level)
}

func shown[V any](t *testing.T, records chain.Chain[int64, V]) []string {
	t.Helper()
	return lo.Map(inputValues(t, records, chain.SplitSize(3)), func(value V, _ int) string { return fmt.Sprint(value) })
}

func TestFoldersFillFields(t *testing.T) {
	for name, format := range map[string]struct {
		input              func(string, ...io.Option) chain.Chain[int64, visit]
		two, one, holdsAll string
	}{
		"csv":   {io.CSVInput[visit], "page\na\nb\n", "x,page\n1,c\n", "page,day,city\nd,9,\n"},
		"tsv":   {io.TSVInput[visit], "page\na\nb\n", "x\tpage\n1\tc\n", "page\tday\tcity\nd\t9\t\n"},
		"jsonl": {io.JSONLinesInput[visit], `{"page":"a"}` + "\n" + `{"page":"b"}`, `{"page":"c"}`, `{"page":"d","day":9,"city":null}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(inputFolder(t, "level=ERROR/in/day=01/CITY=A%2FB+c/0", format.two,
				"level=ERROR/in/day=2/city=__HIVE_DEFAULT_PARTITION__/more/level=WARN/0", format.one, "level=ERROR/in/day=x/city=Oslo/level=__HIVE_DEFAULT_PARTITION__/0", format.holdsAll,
				"null/day=__HIVE_DEFAULT_PARTITION__/0", format.one, "text/day=x/0", format.one))
			all := []string{"a 1 A/B+c INFO", "b 1 A/B+c INFO", "c 2 nil WARN", "d 9 nil INFO"}
			for path, want := range map[string][]string{
				"": all, "/./day=*": all, "/**/0": all, "/day={01,2}": all[:3], "/day=01/": all[:2], "/day=01/*/0": all[:2], "/day=01/CITY=A%2FB+c/0": all[:2],
			} {
				assert.Equal(t, want, shown(t, format.input("level=ERROR/in"+path)), path)
			}
			rows := inputValues(t, format.input("level=ERROR/in").Map(func(_ int64, v visit) (int64, visit) {
				if v.Page == "a" {
					*v.City = "changed"
				}
				return 0, v
			}), chain.Workers(1))
			assert.Equal(t, "A/B+c", *rows[1].City)
			for path, message := range map[string]string{"null": "it is null, which takes a pointer", "text": `"day=x" does not fit`} {
				_, err := format.input(path).Collect(t.Context())
				require.ErrorContains(t, err, message)
			}
		})
	}
}

func TestFoldersFillFieldsByPositionOnlyIfTheRowsAreThatMuchShorter(t *testing.T) {
	t.Chdir(inputFolder(t, "day=1/city=Oslo/lacks", "a,WARN\nb,INFO\n", "day=1/city=Oslo/holds", "a,INFO\nb,2,Rome,WARN\n", "day=1/city=Oslo/named", "a\n"))
	assert.Equal(t, []string{"a 1 Oslo WARN", "b 1 Oslo INFO"}, shown(t, io.CSVInput[visit]("day=1/city=Oslo/lacks", io.NoHeader())))
	assert.Equal(t, []string{"a 1 Oslo INFO"}, shown(t, io.CSVInput[visit]("day=1/city=Oslo/named", io.NoHeader(), io.Columns("page"))))
	_, err := io.CSVInput[visit]("day=1/city=Oslo/holds", io.NoHeader()).Collect(t.Context())
	require.ErrorContains(t, err, "holds:1: the row has 2 cells, but 4 are needed")
	_, err = io.CSVInput[visit]("day=1/city=Oslo/named", io.NoHeader(), io.Columns("other")).Collect(t.Context())
	require.ErrorContains(t, err, `no column "Page";`)
	assert.Equal(t, []string{"b 2 Rome WARN"}, shown(t, io.CSVInput[visit]("day=1/city=Oslo/holds", io.NoHeader(), io.SkipLines(1))))
}

func TestAStructMayHaveOnlyTheColumnsOfFolders(t *testing.T) {
	t.Chdir(inputFolder(t, "day=1/0", "a,b\n1,2\n3,4\n", "day=2/0", "day\n5\n"))
	assert.Equal(t, []string{"{1}", "{1}", "{5}"}, shown(t, io.CSVInput[struct{ Day int }](".")))
}

func TestRowsAndMapsGetTheColumnsOfFolders(t *testing.T) {
	t.Chdir(inputFolder(t, "x=y/csv/day=1/c%20d=__HIVE_DEFAULT_PARTITION__/0", "a\n1\n2\n", "x=y/csv/day=2/0", "a,Day\n3,9\n",
		"x=y/json/day=1/n=__HIVE_DEFAULT_PARTITION__/0", `{"a":{"b":1}}`+"\n"+`{"day":9}`))
	assert.Equal(t, []string{`{a="1" day="1" c d=""}`, `{a="2" day="1" c d=""}`, `{a="3" Day="9"}`}, shown(t, io.CSVInput[io.Row]("x=y/csv")))
	assert.Equal(t, []string{`{"a" "Day"}`, `{"3" "9"}`}, shown(t, io.CSVInput[io.Row]("x=y/csv/day=2", io.NoHeader())))
	assert.Equal(t, []string{`{a="1"}`, `{a="2"}`}, shown(t, io.CSVInput[io.Row]("x=y/csv/day=1/c%20d=__HIVE_DEFAULT_PARTITION__/0")))
	assert.Equal(t, []string{"map[a:map[b:1] day:1 n:<nil>]", "map[day:9 n:<nil>]"}, shown(t, io.JSONLinesInput[map[string]any]("x=y/json")))
}

func TestPartitionsTouchesNoOtherFolder(t *testing.T) {
	var files []string
	for i := range 12 {
		files = append(files, fmt.Sprintf("in/day=2026-01-%02d/hour=%d/0", i/3+1, i%3), fmt.Sprint(i))
	}
	root := inputFolder(t, append(files, "in/_notes", "hidden", "in/_SUCCESS", "")...)
	serveFar(t, root)
	second := io.Partitions("Day", func(day time.Time) bool { return day.Day() == 2 })
	for _, in := range []string{filepath.Join(root, "in"), farBucket + "/in"} {
		for _, path := range []string{in, in + "/*/*/0", in + "/**", in + "/**/0", in + "/day=2026-01-0{1,2}/hour=*"} {
			var mutex sync.Mutex
			var touched []string
			ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
				mutex.Lock()
				defer mutex.Unlock()
				if op.Kind != "stat" || !strings.Contains(path, "{") {
					touched = append(touched, filepath.ToSlash(op.Name))
				}
				return nil
			})
			lines, err := io.TextInput(path, second, io.Partitions("hour", func(hour *int) bool { return *hour > 0 })).Collect(ctx)
			require.NoError(t, err)
			assert.Equal(t, []textLine{lineAt(0, "4"), lineAt(0, "5")}, lines, path)
			assert.NotRegexp(t, `01-0[134]|hour=0`, strings.Join(touched, "\n"))
			assert.Empty(t, inputValues(t, io.TextInput(path, io.Partitions("hour", func(*int) bool { return false }))), path)
		}
		assert.Empty(t, inputValues(t, io.TextInput(in+"/day=2026-01-01/hour=1/0", second)))
		assertRefused(t, in, []io.Option{io.Partitions("week", func(*int) bool { return false })}, `"week"`, "not a partition", `"day", "hour"`)
		assertRefused(t, in, []io.Option{io.Partitions("day", func(*int) bool { return true })}, `"day=2026-01-01" does not fit`, "io.Partitions")
	}
}
