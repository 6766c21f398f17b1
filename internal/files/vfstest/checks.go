package vfstest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"strings"

	"github.com/samber/lo"
	"github.com/samber/lo/parallel"

	"github.com/thence/thence/internal/files/vfs"
)

// Noise returns size bytes that depend only on seed.
func Noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // It never fails.
	return data
}

func checkAbsent(t *trial) {
	t.write("name-longer", "x")
	t.lacks("name")
	_, err := t.store.Open(t.ctx, t.at("name"))
	t.fails("Open", err, fs.ErrNotExist)
	_, err = t.store.List(t.ctx, t.at("name"))
	t.fails("List", err, fs.ErrNotExist)
	t.remove("name")

	dir, name := lo.Must(t.store.Resolve(t.ctx, t.dir)), lo.Must(t.store.Resolve(t.ctx, t.at("a/./b/")))
	t.want(name == vfs.Join(dir, "a", "b"), "a/./b/ in %s resolves to %s", dir, name)
}

func checkDescriptions(t *trial) {
	sizes := map[string]int64{"empty": 0, "five": 5}
	t.write("empty", "")
	t.write("five", "12345")
	t.write("sub/deeper/file", "x")
	t.lists("", "empty", "five", "sub/")
	t.lists("sub/", "deeper/")
	t.holds("empty", "")
	for _, name := range []string{"sub", "sub/", "sub/deeper"} {
		info := t.stat(name)
		t.want(info.Type.IsDir() && info.Name == vfs.Base(name), "the folder %s is %+v", name, info)
	}
	for _, listed := range lo.Filter(lo.Must(t.store.List(t.ctx, t.dir)), func(info vfs.Info, _ int) bool { return info.Type.IsRegular() }) {
		t.want(listed.Size == sizes[listed.Name] && !listed.ModTime.IsZero(), "listed as %+v", listed)
		file := lo.Must(t.store.Open(t.ctx, t.at(listed.Name)))
		stated, opened := t.stat(listed.Name), lo.Must(file.Stat())
		lo.Must0(file.Close())
		t.want(same(listed, stated) && same(listed, opened), "List gives %+v, Stat %+v and Open %+v", listed, stated, opened)
	}
}

func same(a, b vfs.Info) bool {
	return a.Name == b.Name && a.Size == b.Size && a.Type == b.Type && a.ID == b.ID && a.ModTime.Equal(b.ModTime)
}

func checkNames(t *trial) {
	names := []string{"a b", "a+b", "a%20b", "100%", "a#b", "a&b=c", "a@b", "[a]{b,c}", "é語😀", "a'b;$c", "a__0x41__b", "-a", "_a", ".a"}
	if runtime.GOOS != "windows" {
		names = append(names, "a?b=c", "a*b", `a"<b>`, "a\tb")
	}
	for _, name := range names {
		t.write("files/"+name, name)
		t.write("folders/"+name+"/file", name)
	}
	t.lists("files", names...)
	t.lists("folders", lo.Map(names, func(name string, _ int) string { return name + "/" })...)
	for _, name := range names {
		t.holds("files/"+name, name)
		t.lists("folders/"+name, "file")
	}
	t.remove("files")
	t.lacks("files")
}

func checkReads(t *trial) {
	const size = 6<<20 + 123
	data := Noise(1, size)
	t.write("file", string(data))
	t.holds("file", string(data))
	lo.Must0(errors.Join(parallel.Times(4, func(i int) error { return readRanges(t.ctx, t.store, t.at("file"), data, uint64(i)) })...))
}

// readRanges reads the edges of a file and some random ranges, and checks that they leave Read's place alone.
func readRanges(ctx context.Context, store vfs.FS, name string, data []byte, seed uint64) error {
	file, err := store.Open(ctx, name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	size, random := len(data), rand.New(rand.NewPCG(seed, 0))
	ranges := [][2]int{{0, 1}, {1, 511}, {600, 70_000}, {size - 8, 8}, {size - 3, 10}, {size, 1}, {size + 9, 1}, {4<<20 - 5, 10}}
	for range 4 {
		ranges = append(ranges, [2]int{random.IntN(size), 1 + random.IntN(2<<20)})
	}
	for _, r := range ranges {
		got, want := make([]byte, r[1]), data[min(r[0], size):min(r[0]+r[1], size)]
		n, err := file.ReadAt(got, int64(r[0]))
		// At the very end, io.ReaderAt allows io.EOF or nil.
		rightErr := err == nil && n == len(got) || err == io.EOF && r[0]+r[1] >= size //nolint:errorlint // It may not be wrapped.
		if !rightErr || !bytes.Equal(got[:n], want) {
			return fmt.Errorf("ReadAt of %d bytes at %d gave %d and %v, want these %d: %.8x", r[1], r[0], n, err, len(want), want) //nolint:errorlint // It may be nil.
		}
	}
	start := make([]byte, 100)
	if _, err := io.ReadFull(file, start); err != nil || !bytes.Equal(start, data[:100]) {
		return errors.Join(errors.New("ReadAt moved the place of Read"), err)
	}
	return nil
}

// checkPinnedReads wants the old bytes or an error from a file that was replaced after Open.
func checkPinnedReads(t *trial) {
	old := Noise(2, 2<<20)
	if runtime.GOOS == "windows" {
		return
	}
	t.write("file", string(old))
	file := lo.Must(t.store.Open(t.ctx, t.at("file")))
	before, got := lo.Must(file.Stat()), make([]byte, 100)
	lo.Must(file.ReadAt(got, 0))
	t.remove("file")
	t.write("file", string(Noise(3, len(old))))
	_, err := file.ReadAt(got, 3<<19)
	t.want(err != nil || bytes.HasPrefix(old[3<<19:], got), "a reader mixed two versions of a file")
	t.want(t.stat("file").ID != before.ID, "a new file has the old one's ID %q", before.ID)
	lo.Must0(file.Close())
}

// checkCreate lets fs.ErrExist come as late as Close, as it does from an object store.
func checkCreate(t *trial) {
	t.write("taken", "first")
	t.fails("a second Create", Write(t.ctx, t.store, t.at("taken"), []byte("second")), fs.ErrExist)
	t.holds("taken", "first")

	first := lo.Must(t.store.Create(t.ctx, t.at("raced")))
	lo.Must(io.WriteString(first, "first"))
	secondErr := Write(t.ctx, t.store, t.at("raced"), []byte("second"))
	t.oneWins("Create", "raced", []string{"first", "second"}, []error{first.Close(), secondErr})
}

// oneWins wants one of the calls that raced for a name to have put its text there.
func (t *trial) oneWins(op, name string, texts []string, errs []error) {
	lost := lo.CountBy(errs, func(err error) bool { return errors.Is(err, fs.ErrExist) })
	winner := lo.IndexOf(errs, nil)
	lo.Must0(winner >= 0 && lost == len(errs)-1, "racing calls of %s gave %v, want one nil and else fs.ErrExist", op, errs)
	t.holds(name, texts[winner])
}

func checkCancel(t *trial) {
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	file := lo.Must(t.store.Create(ctx, t.at("file")))
	lo.Must(file.Write(Noise(4, 1<<20)))
	cancel()
	t.fails("Close after a cancel", file.Close(), context.Canceled)
	if !t.renames() {
		t.lacks("file")
	}
	t.remove("file")
	t.write("file", "again")
	t.holds("file", "again")
}

func checkRename(t *trial) {
	if !t.renames() {
		return
	}
	for _, name := range []string{"file", "other", "tree/sub/file", "full/file"} {
		t.write(name, name)
	}
	lo.Must0(t.store.MkdirAll(t.ctx, t.at("empty")))
	for _, from := range []string{"file", "tree"} {
		for _, to := range []string{"other", "full", "empty"} {
			t.fails("Rename of "+from+" to "+to, t.rename(from, to), fs.ErrExist)
		}
	}
	t.fails("Rename of nothing", t.rename("absent", "free"), fs.ErrNotExist)
	lo.Must0(errors.Join(t.rename("file", "file2"), t.rename("tree", "tree2")))
	t.lists("", "empty/", "file2", "full/", "other", "tree2/")
	t.lists("empty")
	t.holds("other", "other")
	t.holds("tree2/sub/file", "tree/sub/file")
}

func checkRacingRenames(t *trial) {
	if !t.renames() {
		return
	}
	racers := lo.Times(8, func(i int) string { return fmt.Sprint("racer", i) })
	for _, name := range racers {
		t.write(name, name)
	}
	t.oneWins("Rename", "goal", racers, parallel.Map(racers, func(name string, _ int) error { return t.rename(name, "goal") }))
}

func checkCopy(t *trial) {
	for _, name := range []string{"plain", "a b+c%20é&d"} {
		t.write(name, name)
		err := t.store.Copy(t.ctx, t.at(name), t.at("to/"+name), false)
		if !errors.Is(err, errors.ErrUnsupported) {
			lo.Must0(err)
			t.holds("to/"+name, name)
			t.holds(name, name)
			t.write("other/"+name, "other")
			lo.Must0(errors.Is(t.store.Copy(t.ctx, t.at("other/"+name), t.at(name), false), fs.ErrExist), "Copy replaced a file")
			lo.Must0(t.store.Copy(t.ctx, t.at("other/"+name), t.at(name), true))
			t.holds(name, "other")
		}
	}
}

func checkRemove(t *trial) {
	for name := range strings.FieldsSeq("out/a out/sub/b out-2/a out.txt out.txt2") {
		t.write(name, name)
	}
	t.remove("out")
	t.remove("out.txt")
	t.lists("", "out-2/", "out.txt2")
	t.lacks("out")
}

func checkPrune(t *trial) {
	t.write("full/file", "x")
	lo.Must0(t.store.MkdirAll(t.ctx, t.at("empty")))
	if err := t.store.RemoveEmpty(t.ctx, t.at("empty")); !errors.Is(err, errors.ErrUnsupported) {
		lo.Must0(err)
		t.fails("RemoveEmpty of a full folder", t.store.RemoveEmpty(t.ctx, t.at("full")), fs.ErrExist)
		t.lists("", "full/")
		t.holds("full/file", "x")
	}
}
