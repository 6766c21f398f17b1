package find

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/vfs"
)

// tree fills a new working folder with files, and with links written as "name>target".
func tree(t *testing.T, names string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for entry := range strings.FieldsSeq(names) {
		name, target, link := strings.Cut(entry, ">")
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		if !link {
			require.NoError(t, os.WriteFile(name, []byte("x"), 0o600))
		} else if err := os.Symlink(target, name); err != nil {
			t.Skip("no links here:", err)
		}
	}
}

func names(t *testing.T, paths string) (string, error) {
	t.Helper()
	found, err := Files(t.Context(), strings.Fields(paths), false)
	return strings.Join(lo.Map(found.Files, func(file File, _ int) string {
		assert.True(t, filepath.IsAbs(file.Path), file.Path)
		return filepath.ToSlash(file.Name)
	}), " "), err
}

const logs = `logs/mon/a.txt logs/mon/b.log logs/mon/deep/c.txt logs/mon/_d.txt logs/mon/_tmp/e.txt logs/wed/a.txt logs/top.txt
	_work/in/part-0 _work/in/_SUCCESS _work/in/.part-0.crc _work/in/_temporary/x done/_SUCCESS
	odd/a[1].txt odd/a1.txt odd/{x,y}/f.txt odd/x/f.txt`

func TestFiles(t *testing.T) {
	tree(t, logs)
	for paths, want := range map[string]string{
		"_work/in":                       "_work/in/part-0",
		"_work/in/":                      "_work/in/part-0",
		"_work/in/*":                     "_work/in/part-0",
		"_work/in/.part-0.crc":           "_work/in/.part-0.crc",
		"_work/in/_S*":                   "_work/in/_SUCCESS",
		"done":                           "",
		"logs/mon":                       "logs/mon/a.txt logs/mon/b.log logs/mon/deep/c.txt",
		"logs/m*":                        "logs/mon/a.txt logs/mon/b.log logs/mon/deep/c.txt",
		"logs/mon/**":                    "logs/mon/a.txt logs/mon/b.log logs/mon/deep/c.txt",
		"logs/**/*.txt":                  "logs/mon/a.txt logs/mon/deep/c.txt logs/top.txt logs/wed/a.txt",
		"**/a.txt":                       "logs/mon/a.txt logs/wed/a.txt",
		"logs/{wed,mon}/a.txt":           "logs/mon/a.txt logs/wed/a.txt",
		"logs/{top.txt,{wed,mon/deep}}":  "logs/mon/deep/c.txt logs/top.txt logs/wed/a.txt",
		"logs/mon/*.{log,csv}":           "logs/mon/b.log",
		"logs/*/_tmp/?.txt":              "logs/mon/_tmp/e.txt",
		"logs/[t-w]*/":                   "logs/wed/a.txt",
		"logs/w*/../top.txt":             "logs/wed/../top.txt",
		"logs/wed logs/top.txt logs/w*":  "logs/top.txt logs/wed/a.txt",
		"logs/top.txt ./logs/../logs/t*": "./logs/../logs/top.txt",
		"odd/a[1].txt":                   "odd/a[1].txt",
		"odd/a[12].txt":                  "odd/a1.txt",
		"odd/{x,y}/*.txt":                "odd/{x,y}/f.txt",
	} {
		got, err := names(t, paths)
		require.NoError(t, err, paths)
		assert.Equal(t, want, got, paths)
	}
}

func TestWhatMatchesNothingIsNamed(t *testing.T) {
	tree(t, logs+" broken/link>nowhere")
	for paths, want := range map[string]string{
		"logs/tue":             "logs/tue: ",
		"logs/mon logs/tue":    "logs/tue: ",
		"logs/{mon,tue}":       "logs/tue: no file matches",
		"logs/{mon,tue}/*.txt": "logs/tue/*.txt: no file matches",
		"logs/*.{csv,tsv}":     "logs/*.{csv,tsv}: no file matches",
		"logs/top.txt/*":       "logs/top.txt/*: no file matches",
		"done/*":               "done/*: no file matches",
		"logs/[":               "logs/[ is no valid pattern",
		"logs/{mon":            "logs/{mon is no valid pattern",
		"broken":               "link: the link leads nowhere",
	} {
		_, err := names(t, paths)
		require.ErrorContains(t, err, want, paths)
		require.ErrorIs(t, err, fs.ErrNotExist, paths)
	}
}

func TestLinks(t *testing.T) {
	tree(t, "in/a in/latest>a in/loop>. in/sub/up>.. in/more>../other other/b in/c>../far/c far/c")
	require.NoError(t, os.Link("in/a", "in/hard"))
	for _, path := range []string{"in", "in/**/[a-h]*"} {
		got, err := names(t, path)
		require.NoError(t, err)
		assert.Equal(t, "in/a in/c in/hard in/more/b", got, path)
	}
}

func TestAFolderThatCannotBeListedIsAnError(t *testing.T) {
	tree(t, logs)
	ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error {
		return lo.Ternary(op.Kind == "list" && vfs.Base(op.Name) == "deep", fs.ErrPermission, nil)
	})
	for _, path := range []string{"logs", "logs/**/*.txt", "logs/*/*/*"} {
		_, err := Files(ctx, []string{path}, false)
		require.ErrorIs(t, err, fs.ErrPermission)
		require.EqualError(t, err, filepath.FromSlash("logs/mon/deep")+": permission denied")
	}
}

func FuzzBraces(f *testing.F) {
	for _, pattern := range []string{"a{b,c}d", "{a,{b,c}}", `\{a}`, "[{]{,}", "{a", "a}"} {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		if prefix, choices, suffix := braces(pattern); choices != nil {
			require.Equal(t, pattern, prefix+"{"+strings.Join(choices, ",")+"}"+suffix)
		}
	})
}
