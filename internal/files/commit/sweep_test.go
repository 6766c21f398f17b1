package commit_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/faulttest/effort"
	"github.com/thence/thence/internal/files/commit"
	"github.com/thence/thence/internal/files/find"
	"github.com/thence/thence/internal/files/vfs"
)

var errInjected = errors.New("injected fault")

// A start is a job's shape, and what it finds.
type start struct {
	name                        string
	replaces                    commit.Scope
	file, there, unmarked, owns bool
	on                          []kind
}

var (
	usualStarts = []start{
		{name: "new folder", on: []kind{local, renames, objects}},
		{name: "new file", file: true, on: []kind{local, objects}},
		{name: "folder", replaces: commit.Output, there: true, on: []kind{local, renames, objects}},
		{name: "partition", replaces: commit.Partitions, there: true, on: []kind{local, renames, objects}},
		{name: "append", replaces: commit.Append, there: true, on: []kind{local, renames, objects}},
	}
	allStarts = append([]start{
		{name: "folder", replaces: commit.Output, there: true, on: lesserKinds},
		{name: "file", replaces: commit.Output, file: true, there: true, on: []kind{local, renames, objects, streams}},
		{name: "first partition", replaces: commit.Partitions, on: []kind{renames}},
		{name: "partition without _SUCCESS", replaces: commit.Partitions, there: true, unmarked: true, on: []kind{renames, objects}},
		{name: "owned partitions", replaces: commit.Partitions, there: true, owns: true, on: []kind{local, objects}},
		{name: "first append", replaces: commit.Append, on: []kind{local, objects}},
		{name: "append without _SUCCESS", replaces: commit.Append, there: true, unmarked: true, on: []kind{local}},
	}, usualStarts...)
)

// sweep calls try with 1, 2, 3 and so on, for each start, until it reports that the job had fewer operations than that.
func sweep(t *testing.T, starts []start, try func(w *world, before tree, n int64) (reached bool)) {
	for _, start := range starts {
		for _, k := range start.on {
			t.Run(k.name+"/"+start.name, func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					n := int64(0)
					for reached := true; reached; {
						n += int64(effort.Size(5, 1))
						w, before := k.world(t, "a/out"), tree{}
						w.File, w.Replaces = start.file, start.replaces
						if start.there && w.shares() {
							w.bystanders = tree{"a/out/k=0/part-0": "kept", "a/out/README.txt": "kept"}
						}
						if start.there && start.replaces == commit.Append {
							w.bystanders["a/out/k=1/part-0"] = "old"
							before = w.output()
						} else if start.there {
							before = w.output("old")
						}
						if start.owns {
							before["a/out/k=9/part-0"] = "to be emptied"
							w.Owns = func(name string) (bool, error) { return name != "k=0", nil }
						}
						if start.unmarked {
							delete(before, "a/out/_SUCCESS")
						}
						w.put(before)
						reached = try(w, before, n)
					}
					require.Greater(t, n, int64(20))
				})
			})
		}
	}
}

func TestAnyOneFaultGivesAllOrNothing(t *testing.T) {
	for _, undo := range []bool{false, true} {
		t.Run(fmt.Sprint("undo=", undo), func(t *testing.T) {
			sweep(t, lo.Ternary(undo, usualStarts, allStarts), func(w *world, before tree, n int64) bool {
				var count atomic.Int64
				got := w.run(w.context(func(*vfs.Op) error {
					if count.Add(1) == n {
						return errInjected
					}
					return nil
				}), "new", undo)
				require.NoError(w.t, got.closeErr, n)
				if got.err != nil {
					require.ErrorIs(w.t, got.err, errInjected, n)
				}
				if got.err == nil && !undo {
					before = w.output("new")
				}
				require.Equal(w.t, before, w.all(), "fault %d: %v", n, got.err)
				return count.Load() >= n
			})
		})
	}
}

func TestACancelAtAnyMomentGivesAllOrNothing(t *testing.T) {
	sweep(t, usualStarts, func(w *world, want tree, n int64) bool {
		var count atomic.Int64
		var cancel context.CancelFunc
		ctx, cancel := context.WithCancel(w.context(func(*vfs.Op) error {
			if count.Add(1) == n {
				cancel()
			}
			return nil
		}))
		defer cancel()
		got := w.run(ctx, "new", false)
		require.NoError(w.t, got.closeErr, n)
		if got.err == nil {
			want = w.output("new")
		} else {
			require.ErrorIs(w.t, got.err, context.Canceled, n)
		}
		require.Equal(w.t, want, w.all(), "cancel %d: %v", n, got.err)
		return count.Load() >= n
	})
}

// dieAt lets no operation happen from the nth on, which is all that a kill does to files.
func dieAt(n int64, count *atomic.Int64) vfs.Hook {
	return func(*vfs.Op) error {
		if count.Add(1) >= n {
			return errInjected
		}
		return nil
	}
}

// whole reports whether a folder is in one of some states, but for its _SUCCESS.
func whole(folder tree, states ...tree) bool {
	return lo.SomeBy(states, func(state tree) bool {
		return maps.Equal(lo.OmitByKeys(folder, []string{"a/out/_SUCCESS"}), lo.OmitByKeys(state, []string{"a/out/_SUCCESS"}))
	})
}

func TestAKillAtAnyMomentNeverBlocksTheRerun(t *testing.T) {
	sweep(t, allStarts, func(w *world, before tree, n int64) bool {
		var count atomic.Int64
		w.run(w.context(dieAt(n, &count)), "dead", false)
		left := w.published()
		finished := maps.Equal(left, w.output("dead"))
		if !finished && !maps.Equal(left, before) {
			require.True(w.t, !w.exchanges || w.shares(), n)
			require.NotContains(w.t, left, w.name()+"/_SUCCESS", n)
			for _, path := range []string{w.Path, w.Path + "/k=0", w.Path + "/k=1", w.Path + "/*/part-*"} {
				_, err := find.Files(w.t.Context(), []string{path}, false)
				require.Error(w.t, err, "%d: %s", n, path)
			}
			// Another tool's _SUCCESS does not make half a change whole.
			if w.shares() && n%2 == 0 && !whole(left, before, w.output("dead")) {
				w.put(tree{w.name() + "/_SUCCESS": ""})
				_, err := find.Files(w.t.Context(), []string{w.Path}, false)
				require.ErrorContains(w.t, err, "unfinished", n)
			}
		}

		if n%8 != 0 {
			time.Sleep(time.Minute) // Waiting for the lease takes many requests, so only some do.
		}
		// A job that fails repairs too, even after another was killed while it did.
		var repairs atomic.Int64
		for _, hook := range []vfs.Hook{dieAt(20+n%50, &repairs), nil} {
			if c, err := commit.Begin(w.context(hook), w.Destination); err == nil {
				_ = c.Close(w.context(hook))
			}
		}
		require.Equal(w.t, lo.Ternary(finished, left, before), w.published(), n)

		time.Sleep(time.Hour)
		got := w.run(w.context(nil), "rerun", false)
		if finished && w.Replaces == commit.Nothing {
			require.ErrorIs(w.t, got.err, fs.ErrExist, n)
			require.Equal(w.t, left, w.published(), n)
			if w.locks {
				require.Equal(w.t, left, w.all(), n)
			}
		} else {
			require.Zero(w.t, got, n)
			files := lo.OmitBy(w.all(), func(name, _ string) bool {
				return w.shares() && !w.locks && strings.HasSuffix(name, "/")
			})
			require.Equal(w.t, lo.Ternary(finished, w.output("dead", "rerun"), w.output("rerun")), files, n)
		}
		return count.Load() >= n
	})
}

// TestOfTwoRacingJobsOneWinsWhole holds up one job at each of its operations
// while another runs: briefly, and for so long that it looks dead.
func TestOfTwoRacingJobsOneWinsWhole(t *testing.T) {
	for _, delay := range []time.Duration{time.Second, 25 * time.Second} {
		t.Run(delay.String(), func(t *testing.T) {
			sweep(t, usualStarts, func(w *world, _ tree, n int64) bool {
				var (
					count  atomic.Int64
					rival  sync.WaitGroup
					second outcome
					resume = make(chan struct{})
				)
				first := w.run(w.context(func(*vfs.Op) error {
					switch i := count.Add(1); {
					case i == n:
						rival.Go(func() { second = w.run(w.context(nil), "second", false) })
						time.Sleep(delay)
						close(resume)
					case i > n:
						<-resume
					}
					return nil
				}), "first", false)
				rival.Wait()
				if count.Load() < n {
					return false
				}
				story := fmt.Sprintf("at %d: first: %v; second: %v", n, first.err, second.err)
				require.NoError(w.t, errors.Join(first.closeErr, second.closeErr), story)
				require.False(w.t, first.err != nil && second.err != nil, story)
				switch {
				case first.err != nil:
					require.False(w.t, w.shares() && delay == time.Second, story)
					require.Equal(w.t, w.output("second"), w.published(), story)
				case second.err != nil:
					require.False(w.t, w.shares() && delay == time.Second, story)
					require.ErrorIs(w.t, second.err, fs.ErrExist, story)
					require.Equal(w.t, w.output("first"), w.all(), story)
				default:
					require.NotEqual(w.t, commit.Nothing, w.Replaces, "only jobs that follow one another may both succeed, %s", story)
					require.Contains(w.t, []tree{w.output("second", "first"), w.output("first", "second")}, w.all(), story)
				}
				return true
			})
		})
	}
}
