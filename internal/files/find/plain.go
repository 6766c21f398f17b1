package find

import (
	"fmt"

	"github.com/thence/thence/internal/files/commit"
	"github.com/thence/thence/internal/files/table"
	"github.com/thence/thence/internal/files/vfs"
)

const (
	// temporary is where the tasks of Hadoop and Spark write until their job commits.
	temporary   = "_temporary"
	readPlainly = "give the option io.PlainFiles to read the files as they are"
)

// progress is how far the job that wrote a folder got.
type progress struct {
	// finished is set by _SUCCESS. Without that, uncommitted is any _temporary folder that holds files.
	finished    bool
	uncommitted string
}

// progressOf looks at each folder once. A partition that shows no progress of its own has its dataset's.
func (f *finder) progressOf(dir string) progress {
	p, known := f.progress[dir]
	if known {
		return p
	}
	p.finished = f.entry(dir, commit.SuccessFile).Name != ""
	if entry := f.entry(dir, temporary); entry.Name != "" && !p.finished {
		if _, found := f.firstFile(dir, entry, func(vfs.Info) bool { return true }); found {
			p.uncommitted = vfs.Join(dir, temporary)
		}
	}
	if p == (progress{}) && isPartition(vfs.Base(dir)) {
		p = f.progressOf(vfs.Dir(dir))
	}
	f.progress[dir] = p
	return p
}

// tableOf returns the table that a folder is or lies in, or nil. It looks at each ancestor once.
func (f *finder) tableOf(dir string) *table.Table {
	around, known := f.tables[dir]
	if known {
		return around
	}
	around = table.At(f.ctx, &f.Scout, dir, func(name string) bool { return f.entry(dir, name).Type.IsDir() })
	if parent := vfs.Dir(dir); around == nil && parent != dir {
		around = f.tableOf(parent)
	}
	f.tables[dir] = around
	return around
}

// entry asks the store only about a folder that has not been listed, since an ancestor may be huge.
func (f *finder) entry(dir, name string) vfs.Info {
	if entries, ok := f.listed[dir]; ok {
		return lookUp(entries, name)
	}
	return f.Stat(f.ctx, vfs.Join(dir, name))
}

// checkPlain returns an error, for the user's name, if the files of dir are not its rows.
func (f *finder) checkPlain(name, dir string) error {
	if f.plain {
		return nil
	}
	if around := f.tableOf(dir); around != nil {
		return fmt.Errorf("%s belongs to %s, whose files may hold deleted or uncommitted rows: export it with a tool that reads its log, or %s",
			name, around, readPlainly)
	}
	if uncommitted := f.progressOf(dir).uncommitted; uncommitted != "" {
		return fmt.Errorf("%s belongs to an unfinished output, with files under %s and no _SUCCESS: wait for its job or run that again, or %s",
			name, uncommitted, readPlainly)
	}
	return nil
}
