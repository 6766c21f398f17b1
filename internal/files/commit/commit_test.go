package commit_test

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/commit"
	"github.com/thence/thence/internal/files/vfs"
)

func TestOnlyAnEarlierOutputIsReplaced(t *testing.T) {
	cases := []struct {
		name            string
		there           tree
		file, overwrite bool
		refusal         string
	}{
		{"an output", tree{"out/_SUCCESS": "", "out/part-00000": "1"}, false, true, ""},
		{"an empty folder", tree{"out/": ""}, false, true, ""},
		{"a file", tree{"out": "1"}, true, true, ""},
		{"an output, unasked", tree{"out/_SUCCESS": ""}, false, false, "-overwrite"},
		{"an empty folder, unasked", tree{"out/": ""}, false, false, "-overwrite"},
		{"a file, unasked", tree{"out": "1"}, true, false, "-overwrite"},
		{"another folder", tree{"out/thesis": "1"}, false, true, "no _SUCCESS"},
		{"a folder of hidden files", tree{"out/.git/HEAD": "1"}, false, true, "no _SUCCESS"},
		{"a folder of outputs", tree{"out/day/_SUCCESS": ""}, false, true, "no _SUCCESS"},
		{"a folder with a folder called _SUCCESS", tree{"out/_SUCCESS/x": ""}, false, true, "no _SUCCESS"},
		{"a file by a folder", tree{"out": "1"}, false, true, "is a file"},
		{"an output by a file", tree{"out/_SUCCESS": ""}, true, true, "is a folder"},
	}
	for _, k := range []kind{local, renames, objects} {
		for _, c := range cases {
			if k.blobs && lo.HasKey(c.there, "out/") {
				continue
			}
			t.Run(k.name+"/"+c.name, func(t *testing.T) {
				w := k.world(t, "out")
				w.File, w.Replaces = c.file, lo.Ternary(c.overwrite, commit.Output, commit.Nothing)
				w.put(c.there)
				got := w.run(t.Context(), "new", false)
				if c.refusal == "" {
					assert.Zero(t, got)
					assert.Equal(t, w.output("new"), w.all())
					return
				}
				require.ErrorIs(t, got.err, fs.ErrExist)
				require.ErrorContains(t, got.err, c.refusal)
				assert.Equal(t, c.there, w.all())
			})
		}
	}
}

func TestTheDestinationIsCheckedAgainAtPublication(t *testing.T) {
	for _, k := range kinds {
		for name, before := range map[string]tree{"absent": {}, "empty": {"out/": ""}} {
			t.Run(k.name+"/"+name, func(t *testing.T) {
				w := k.world(t, "out")
				w.Replaces = commit.Output
				w.put(before)
				ctx := w.context(nil)
				c, err := commit.Begin(ctx, w.Destination)
				require.NoError(t, err)
				require.NoError(t, w.stage(ctx, c, "new"))
				w.put(tree{"out/thesis": "saved meanwhile"})
				require.ErrorIs(t, c.Publish(ctx), fs.ErrExist)
				require.NoError(t, c.Close(ctx))
				assert.Equal(t, tree{"out/thesis": "saved meanwhile"}, w.all())
			})
		}
	}
}

func TestOverlapIsRefusedBeforeAnythingIsTouched(t *testing.T) {
	w := local.world(t, "")
	w.put(tree{"p/d/_SUCCESS": "", "p/d/sub/part": "1", "p/_SUCCESS": "", "elsewhere/": ""})
	t.Chdir(w.root)
	for link, target := range map[string]string{"to-d": "p/d", "to-p": "p", "to-sub": "p/d/sub", "dangling": "p/d/new"} {
		if err := os.Symlink(target, link); err != nil {
			t.Skip(err)
		}
	}
	ctx := w.context(func(op *vfs.Op) error {
		assert.Contains(t, []string{"resolve", "stat"}, op.Kind)
		return nil
	})
	for output, relation := range map[string]string{
		"p/d": "is", "p/d/": "is", "p/d/../d": "is", "to-d": "is", "to-p/d": "is", "to-sub/..": "is", "file://" + w.root + "/p/d": "is",
		"p": "holds", "to-p": "holds", ".": "holds",
		"p/d/new/deep": "lies inside", "to-d/sub": "lies inside", "dangling": "lies inside",
	} {
		for _, input := range []string{"p/d", "to-d", filepath.Join(w.root, "p", "d")} {
			_, err := commit.Begin(ctx, commit.Destination{Path: output, Replaces: commit.Output, InUse: []string{input, "elsewhere"}})
			want := "the output " + output + " " + relation + " " + input + ","
			if output == input {
				want = "an output and an input, have the path " + output
			}
			assert.ErrorContains(t, err, want)
		}
	}
	w.Path, w.InUse = "p/d2", []string{"p/d", "p/d22", "-", "postgres://db/table"}
	assert.Zero(t, w.run(t.Context(), "neighbour", false))
}

func TestOverlapInAStore(t *testing.T) {
	w := objects.world(t, "in/out")
	w.InUse = []string{w.root + "in"}
	require.ErrorContains(t, w.run(t.Context(), "new", false).err, "lies inside")
	w.Path = w.root
	require.ErrorContains(t, w.run(t.Context(), "new", false).err, "is a root")
}

func TestALinkToTheOutputStaysALink(t *testing.T) {
	w := local.world(t, "real")
	w.put(w.output("old"))
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(w.Path, link); err != nil {
		t.Skip(err)
	}
	want := w.output("new")
	w.Path, w.Replaces = link, commit.Output
	require.Zero(t, w.run(t.Context(), "new", false))
	assert.Equal(t, want, w.all())
	assert.Equal(t, filepath.Join(w.root, "real"), lo.Must(os.Readlink(link)))
}

func TestTheLongestNameCanBeAnOutput(t *testing.T) {
	w := local.world(t, strings.Repeat("n", 255))
	require.Zero(t, w.run(t.Context(), "new", false))
	assert.Equal(t, w.output("new"), w.all())
}

func TestStagingIsAbsoluteAndEndsWithTheJob(t *testing.T) {
	w := local.world(t, "out")
	t.Chdir(w.root)
	c, err := commit.Begin(t.Context(), commit.Destination{Path: "out"})
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, w.stage(t.Context(), c, "new"))
	require.NoError(t, c.Publish(t.Context()))
	require.NoError(t, c.Close(t.Context()))
	_, err = commit.OpenAttempt(t.Context(), c.Staging(), "0-late")
	require.ErrorContains(t, err, "the job has ended")
	assert.Equal(t, w.output("new"), w.all())
}

func TestAMissingAttemptIsAnError(t *testing.T) {
	for _, k := range kinds {
		w := k.world(t, "out")
		w.Levels = nil
		ctx := w.context(nil)
		c, err := commit.Begin(ctx, w.Destination)
		require.NoError(t, err)
		require.ErrorIs(t, c.Prepare(ctx, []string{"0-elsewhere"}), fs.ErrNotExist, k.name)
		require.NoError(t, c.Close(ctx))
		assert.Empty(t, w.all(), k.name)
	}
}

func TestFailedOutputsRemoveTheParentsThatTheyShare(t *testing.T) {
	w := local.world(t, "")
	w.put(tree{"kept/": ""})
	commits := lo.Map([]string{"kept/a/b/one", "kept/a/b/two", "kept/a/c/three"}, func(name string, _ int) *commit.Commit {
		return lo.Must(commit.Begin(t.Context(), commit.Destination{Path: filepath.Join(w.root, name)}))
	})
	for _, c := range commits {
		require.NoError(t, c.Close(t.Context()))
	}
	assert.Equal(t, tree{"kept/": ""}, w.all())
}

func TestALiveJobIsLeftAlone(t *testing.T) {
	w := local.world(t, "out")
	c, err := commit.Begin(t.Context(), w.Destination)
	require.NoError(t, err)
	require.NoError(t, w.stage(t.Context(), c, "live"))
	before := w.all()
	require.ErrorContains(t, w.run(t.Context(), "rival", false).err, "is being written by another job")
	assert.Equal(t, before, w.all())
	require.NoError(t, c.Publish(t.Context()))
	require.NoError(t, c.Close(t.Context()))
	assert.Equal(t, w.output("live"), w.all())
}

func TestManyJobsAtOnceHaveOneWinner(t *testing.T) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				for range 10 {
					w := k.world(t, "new/out")
					jobs := strings.Fields("a b c d e f")
					outcomes := make([]outcome, len(jobs))
					var group sync.WaitGroup
					for i, job := range jobs {
						group.Go(func() { outcomes[i] = w.run(w.context(nil), job, false) })
					}
					group.Wait()
					require.Equal(t, 1, lo.CountBy(outcomes, func(o outcome) bool { return o.err == nil }), "%v", outcomes)
					winner := slices.IndexFunc(outcomes, func(o outcome) bool { return o.err == nil })
					require.Equal(t, w.output(jobs[winner]), w.all())
				}
			})
		})
	}
}

func TestAllIsSyncedBeforeTheRenameAndTheParentsAfterIt(t *testing.T) {
	w := local.world(t, "made/out")
	root := lo.Must(filepath.EvalSymlinks(w.root))
	var mutex sync.Mutex
	var steps []string
	require.Zero(t, w.run(w.context(func(op *vfs.Op) error {
		mutex.Lock()
		defer mutex.Unlock()
		if op.Kind == "sync" {
			steps = append(steps, filepath.Base(op.Name))
		} else if op.To == filepath.Join(root, "made", "out") {
			steps = append(steps, "rename")
		}
		return nil
	}), "x", false))
	at := slices.Index(steps, "rename")
	assert.Subset(t, steps[:at], []string{hex.EncodeToString([]byte("part-0")), hex.EncodeToString([]byte(partOf("x"))), "_SUCCESS", "k=1", "new"})
	assert.ElementsMatch(t, []string{"made", filepath.Base(root)}, steps[at+1:])
}

func TestAPartitionChangesOnlyOnceItsIntentAndTheLossOfSuccessAreSynced(t *testing.T) {
	w := local.world(t, "out")
	w.Replaces = commit.Partitions
	w.put(w.output("old"))
	var mutex sync.Mutex
	var steps string
	require.Zero(t, w.run(w.context(func(op *vfs.Op) error {
		mutex.Lock()
		defer mutex.Unlock()
		steps += op.Kind + ":" + filepath.Base(op.Name) + " "
		return nil
	}), "new", false))
	assert.Regexp(t, `sync:intent.draft .*rename:intent.draft .*sync:shared-.*remove:_SUCCESS .*sync:out .*rename:part-0 .*sync:k=1 .*create:_SUCCESS .*sync:out .*remove:intent`, steps)
}

func TestAJobForPartitionsRunsBesideNoWholeOutput(t *testing.T) {
	for _, scopes := range [][]commit.Scope{{commit.Partitions, commit.Dataset}, {commit.Dataset, commit.Partitions}} {
		w := local.world(t, "out")
		w.Replaces = scopes[0]
		live, err := commit.Begin(t.Context(), w.Destination)
		require.NoError(t, err)
		w.Replaces = scopes[1]
		require.ErrorContains(t, w.run(t.Context(), "rival", false).err, "is being written by another job")
		require.NoError(t, live.Close(t.Context()))
		assert.Empty(t, w.all())
	}
}

func TestWithoutLocksASilentJobIsClearedAndASlowOneIsNot(t *testing.T) {
	for _, k := range []kind{renames, objects} {
		synctest.Test(t, func(t *testing.T) {
			w := k.world(t, "out")
			w.Replaces = commit.Partitions
			died := false
			w.run(w.context(func(op *vfs.Op) error {
				died = died || op.Kind == "write"
				return lo.Ternary(died, errInjected, nil)
			}), "dead", false)
			slow, err := commit.Begin(t.Context(), w.Destination)
			require.NoError(t, err)
			require.NoError(t, w.stage(t.Context(), slow, "slow"))
			time.Sleep(time.Hour)
			require.Zero(t, w.run(t.Context(), "quick", false))
			require.NoError(t, errors.Join(slow.Publish(t.Context()), slow.Close(t.Context())))
			assert.Equal(t, w.output("slow"), w.all())
		})
	}
}

func TestAnEarlierOutputThatCannotBePutBackIsKept(t *testing.T) {
	w := local.world(t, "out")
	w.Replaces = commit.Output
	w.put(w.output("old"))
	moves := 0
	got := w.run(w.context(func(op *vfs.Op) error {
		if op.Kind == "exchange" {
			moves++
			if moves > 1 {
				return errInjected
			}
		}
		return nil
	}), "new", true)
	require.ErrorContains(t, got.err, "could not be put back")
	assert.Contains(t, lo.Values(w.all()), "old")
}

func TestAPartTooLargeToCopyIsStreamed(t *testing.T) {
	store := newMemory(false)
	store.sizeFactor = 2 << 30
	w := kind{root: func(*testing.T) string { return register(copier{store}) }}.world(t, "out")
	require.Zero(t, w.run(t.Context(), "six", false))
	assert.Equal(t, w.output("six"), w.all())
}

func TestASlowPublisherKeepsItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := objects.world(t, "out")
		var slow outcome
		var group sync.WaitGroup
		group.Go(func() {
			slow = w.run(w.context(func(op *vfs.Op) error {
				if op.Kind == "copy" {
					time.Sleep(5 * time.Minute)
				}
				return nil
			}), "slow", false)
		})
		time.Sleep(time.Minute)
		require.ErrorIs(t, w.run(t.Context(), "rival", false).err, fs.ErrExist)
		group.Wait()
		assert.Zero(t, slow)
		assert.Equal(t, w.output("slow"), w.all())
	})
}

// A forgetful store loses its reply to the first rename to one name.
type forgetful struct {
	*memory
	lost *bool
}

func (f forgetful) Rename(ctx context.Context, from, to string) error {
	err := f.memory.Rename(ctx, from, to)
	if vfs.Base(to) == "out" && !*f.lost {
		*f.lost = true
		return errInjected
	}
	return err
}

func TestARenameWhoseReplyIsLostIsUndone(t *testing.T) {
	w := kind{root: func(*testing.T) string { return register(forgetful{newMemory(true), new(bool)}) }}.world(t, "out")
	w.Replaces = commit.Output
	w.put(w.output("old"))
	require.ErrorIs(t, w.run(t.Context(), "new", false).err, errInjected)
	assert.Equal(t, w.output("old"), w.all())
}
