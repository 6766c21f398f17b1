package find

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/files/vfs"
)

// A job of Databricks writes parts with -tid-ID- in their names straight into their folder, between the
// files _started_ID and _committed_ID. The second lists the parts that it replaced, which may linger.

// checkCommitted refuses a part that Databricks would pass over.
func (f *finder) checkCommitted(file File) (err error) {
	dir := vfs.Dir(file.Path)
	if !f.plain && !lo.HasKey(f.strays, dir) {
		f.strays[dir], err = f.straysOf(dir)
	}
	if err == nil && f.strays[dir][file.Info.Name] {
		return fmt.Errorf("%s is not committed, or was replaced, by the _started and _committed files that Databricks left beside it: "+
			"wait for its job, run VACUUM, or %s", file.Name, readPlainly)
	}
	return err
}

func (f *finder) straysOf(dir string) (map[string]bool, error) {
	entries := f.listed[dir]
	var strays []string
	for _, entry := range entries {
		id, started := strings.CutPrefix(entry.Name, "_started_")
		id, committed := strings.CutPrefix(id, "_committed_")
		isOwn := func(part vfs.Info) bool { return strings.Contains(part.Name, "-tid-"+id+"-") }
		switch {
		case started && !holds(entries, "_committed_"+id):
			strays = append(strays, lo.FilterMap(entries, func(part vfs.Info, _ int) (string, bool) { return part.Name, isOwn(part) })...)
		case committed && entry.Size > 0 && slices.ContainsFunc(entries, func(part vfs.Info) bool { return visible(part) && !isOwn(part) }):
			var list struct {
				Removed []string `json:"removed"`
			}
			name := vfs.Join(dir, entry.Name)
			file, err := f.Store.Open(f.ctx, name)
			if err == nil {
				err = errors.Join(json.UnmarshalRead(file, &list), file.Close())
			}
			if err != nil {
				return nil, fmt.Errorf("%w; mend that list of Databricks, or %s", Blame(name, err), readPlainly)
			}
			strays = append(strays, list.Removed...)
		}
	}
	return lo.SliceToMap(strays, func(name string) (string, bool) { return name, true }), nil
}
