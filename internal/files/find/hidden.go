package find

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/thence/thence/internal/files/vfs"
)

// marker matches the hidden names that tools leave beside data.
var marker = regexp.MustCompile(`^(` + strings.Join([]string{
	`\.thence-.*`,
	`.*\.(crc|md5|sha\d*)`,
	`_SUCCESS.*|_temporary|_logs|_(common_)?metadata|\.(spark|hive)-staging.*|__magic.*`, // Hadoop, Spark and Hive
	`_(started|committed)_.*|_delta_log|_spark_metadata|\.hoodie.*`,                      // Databricks, and tables
	`\._.*|\.(DS_Store|localized|Spotlight-V100|Trashes|fseventsd|TemporaryItems)|__MACOSX`,
	`\.git(ignore|keep|attributes|modules)?|\.keep`,
}, "|") + `)$`)

func hiddenName(name string) bool {
	return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".")
}

// visible is true of a partition's folder, whatever its column is called.
func visible(entry vfs.Info) bool {
	return !hiddenName(entry.Name) || entry.Type.IsDir() && isPartition(entry.Name)
}

// checkHidden is for a listed folder that gave no files. It names any hidden data that matches the pattern.
func (f *finder) checkHidden(folder File, pattern string) error {
	for _, entry := range f.listed[folder.Path] {
		if visible(entry) || !doublestar.MatchUnvalidated(pattern, entry.Name) {
			continue
		}
		if name, found := f.firstFile(folder.Path, entry, isData); found {
			return fmt.Errorf(`%s is hidden by a name that starts with "_" or ".", and there is no other data beside it: name it outright, rename it or remove it`,
				vfs.Join(folder.Name, name))
		}
	}
	return nil
}

func isData(entry vfs.Info) bool {
	return (entry.Size > 0 || entry.Type.IsDir()) && (!hiddenName(entry.Name) || !marker.MatchString(entry.Name))
}

// firstFile returns the path from dir of a file at or under its entry, by way of entries that count.
func (f *finder) firstFile(dir string, entry vfs.Info, counts func(vfs.Info) bool) (path string, found bool) {
	seen := map[string]bool{}
	var search func(path string, entry vfs.Info) (string, bool)
	search = func(path string, entry vfs.Info) (string, bool) {
		if !counts(entry) || !entry.Type.IsDir() {
			return path, counts(entry)
		}
		resolved, err := f.Store.Resolve(f.ctx, vfs.Join(dir, path))
		if err != nil || seen[resolved] {
			return "", false
		}
		seen[resolved] = true
		for _, entry := range f.List(f.ctx, resolved) {
			if file, ok := search(path+"/"+entry.Name, entry); ok {
				return file, true
			}
		}
		return "", false
	}
	return search(entry.Name, entry)
}
