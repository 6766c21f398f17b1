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
	"sync"

	"github.com/samber/lo"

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
	t.ok(t.store.RemoveAll(t.ctx, t.at("name")))

	dir, dirErr := t.store.Resolve(t.ctx, t.dir)
	name, err := t.store.Resolve(t.ctx, t.at("a/./b/"))
	if t.ok(errors.Join(dirErr, err)) {
		t.want(name == vfs.Join(dir, "a", "b"), "a/./b/ in %s resolves to %s", dir, name)
	}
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
		if info, err := t.store.Stat(t.ctx, t.at(name)); t.ok(err) {
			t.want(info.Type.IsDir() && info.Name == vfs.Base(name), "the folder %s is %+v", name, info)
		}
	}
	infos, err := t.store.List(t.ctx, t.dir)
	t.ok(err)
	for _, listed := range lo.Filter(infos, func(info vfs.Info, _ int) bool { return info.Type.IsRegular() }) {
		t.want(listed.Size == sizes[listed.Name] && !listed.ModTime.IsZero(), "listed as %+v", listed)
		stated, statErr := t.store.Stat(t.ctx, t.at(listed.Name))
		file, err := t.store.Open(t.ctx, t.at(listed.Name))
		if !t.ok(errors.Join(statErr, err)) {
			continue
		}
		opened, err := file.Stat()
		t.ok(errors.Join(err, file.Close()))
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
	t.ok(t.store.RemoveAll(t.ctx, t.at("files")))
	t.lacks("files")
}

func checkReads(t *trial) {
	const size = 6<<20 + 123
	data := Noise(1, size)
	if !t.write("file", string(data)) {
		return
	}
	t.holds("file", string(data))
	errs := make([]error, 4)
	var readers sync.WaitGroup
	for i := range errs {
		readers.Go(func() { errs[i] = readRanges(t.ctx, t.store, t.at("file"), data, uint64(i)) })
	}
	readers.Wait()
	t.ok(errors.Join(errs...))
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
	if runtime.GOOS == "windows" || !t.write("file", string(old)) {
		return
	}
	file, err := t.store.Open(t.ctx, t.at("file"))
	if !t.ok(err) {
		return
	}
	defer func() { t.ok(file.Close()) }()
	before, err := file.Stat()
	t.ok(err)
	got := make([]byte, 100)
	_, err = file.ReadAt(got, 0)
	t.ok(err)
	t.ok(t.store.RemoveAll(t.ctx, t.at("file")))
	t.write("file", string(Noise(3, len(old))))
	if _, err := file.ReadAt(got, 3<<19); err == nil {
		t.want(bytes.HasPrefix(old[3<<19:], got), "a reader mixed two versions of a file")
	}
	if after, err := t.store.Stat(t.ctx, t.at("file")); t.ok(err) {
		t.want(after.ID != before.ID, "a new file has the old one's ID %q", after.ID)
	}
}

// checkCreate lets fs.ErrExist come as late as Close, as it does from an object store.
func checkCreate(t *trial) {
	t.write("taken", "first")
	t.fails("a second Create", Write(t.ctx, t.store, t.at("taken"), []byte("second")), fs.ErrExist)
	t.holds("taken", "first")

	first, err := t.store.Create(t.ctx, t.at("raced"))
	if !t.ok(err) {
		return
	}
	_, err = io.WriteString(first, "first")
	t.ok(err)
	errs := []error{nil, Write(t.ctx, t.store, t.at("raced"), []byte("second"))}
	errs[0] = first.Close()
	if winner, ok := t.oneWinner("Create", errs); ok {
		t.holds("raced", []string{"first", "second"}[winner])
	}
}

func (t *trial) oneWinner(op string, errs []error) (int, bool) {
	lost := lo.CountBy(errs, func(err error) bool { return errors.Is(err, fs.ErrExist) })
	winner := lo.IndexOf(errs, nil)
	return winner, t.want(winner >= 0 && lost == len(errs)-1, "racing calls of %s gave %v, want one nil and else fs.ErrExist", op, errs)
}

func checkCancel(t *trial) {
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	file, err := t.store.Create(ctx, t.at("file"))
	if !t.ok(err) {
		return
	}
	_, err = file.Write(Noise(4, 1<<20))
	t.ok(err)
	cancel()
	t.fails("Close after a cancel", file.Close(), context.Canceled)
	if !t.renames() {
		t.lacks("file")
	}
	t.ok(t.store.RemoveAll(t.ctx, t.at("file")))
	t.write("file", "again")
	t.holds("file", "again")
}

func checkRename(t *trial) {
	if !t.renames() {
		return
	}
	rename := func(from, to string) error { return t.store.Rename(t.ctx, t.at(from), t.at(to)) }
	for _, name := range []string{"file", "other", "tree/sub/file", "full/file"} {
		t.write(name, name)
	}
	t.ok(t.store.MkdirAll(t.ctx, t.at("empty")))
	for _, from := range []string{"file", "tree"} {
		for _, to := range []string{"other", "full", "empty"} {
			t.fails("Rename of "+from+" to "+to, rename(from, to), fs.ErrExist)
		}
	}
	t.fails("Rename of nothing", rename("absent", "free"), fs.ErrNotExist)
	t.ok(errors.Join(rename("file", "file2"), rename("tree", "tree2")))
	t.lists("", "empty/", "file2", "full/", "other", "tree2/")
	t.lists("empty")
	t.holds("other", "other")
	t.holds("tree2/sub/file", "tree/sub/file")

	errs := make([]error, 8)
	for i := range errs {
		t.write(fmt.Sprint("racer", i), fmt.Sprint(i))
	}
	var racers sync.WaitGroup
	for i := range errs {
		racers.Go(func() { errs[i] = rename(fmt.Sprint("racer", i), "goal") })
	}
	racers.Wait()
	if winner, ok := t.oneWinner("Rename", errs); ok {
		t.holds("goal", fmt.Sprint(winner))
	}
}

func checkCopy(t *trial) {
	for _, name := range []string{"plain", "a b+c%20é&d"} {
		t.write(name, name)
		err := t.store.Copy(t.ctx, t.at(name), t.at("to/"+name))
		if !errors.Is(err, errors.ErrUnsupported) && t.ok(err) {
			t.holds("to/"+name, name)
			t.holds(name, name)
		}
	}
}

func checkRemove(t *trial) {
	for name := range strings.FieldsSeq("out/a out/sub/b out-2/a out.txt out.txt2") {
		t.write(name, name)
	}
	t.ok(t.store.RemoveAll(t.ctx, t.at("out")))
	t.ok(t.store.RemoveAll(t.ctx, t.at("out.txt")))
	t.lists("", "out-2/", "out.txt2")
	t.lacks("out")
}

func checkPrune(t *trial) {
	t.write("full/file", "x")
	t.ok(t.store.MkdirAll(t.ctx, t.at("empty")))
	if err := t.store.RemoveEmpty(t.ctx, t.at("empty")); !errors.Is(err, errors.ErrUnsupported) && t.ok(err) {
		t.fails("RemoveEmpty of a full folder", t.store.RemoveEmpty(t.ctx, t.at("full")), fs.ErrExist)
		t.lists("", "full/")
		t.holds("full/file", "x")
	}
}
