package commit_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thence/thence/internal/files/vfs"
)

var errInjected = errors.New("injected fault")

// sweep calls try with 1, 2, 3 and so on, for every kind of store, shape and
// starting point, until it reports that the job had fewer operations than that.
func sweep(t *testing.T, try func(w *world, before tree, n int64) (reached bool)) {
	for _, k := range kinds {
		for _, file := range []bool{false, true} {
			for _, overwrite := range []bool{false, true} {
				if overwrite && k.blobs || !overwrite && k.lacks == "exchange" || file && k.lacks != "" {
					continue
				}
				t.Run(fmt.Sprintf("%s/file=%v/overwrite=%v", k.name, file, overwrite), func(t *testing.T) {
					t.Parallel()
					synctest.Test(t, func(t *testing.T) {
						n := int64(0)
						for reached := true; reached; {
							n++
							w, before := k.world(t, "a/b/out"), tree{}
							w.File, w.Overwrite = file, overwrite
							if overwrite {
								before = w.output("old")
								w.put(before)
							}
							reached = try(w, before, n)
						}
						require.Greater(t, n, int64(20))
						t.Log(n-1, "points")
					})
				})
			}
		}
	}
}

func TestAnyOneFaultGivesAllOrNothing(t *testing.T) {
	for _, undo := range []bool{false, true} {
		t.Run(fmt.Sprint("undo=", undo), func(t *testing.T) {
			sweep(t, func(w *world, before tree, n int64) bool {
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
	sweep(t, func(w *world, want tree, n int64) bool {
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

func TestAKillAtAnyMomentNeverBlocksTheRerun(t *testing.T) {
	sweep(t, func(w *world, before tree, n int64) bool {
		var count atomic.Int64
		w.run(w.context(dieAt(n, &count)), "dead", false)
		left := w.published()
		finished := maps.Equal(left, w.output("dead"))
		switch {
		case finished:
		case w.blobs:
			require.NotContains(w.t, left, w.name()+"/_SUCCESS", n)
			require.Subset(w.t, w.output("dead"), left, n)
		case len(left) == 0 && w.Overwrite && !w.exchanges:
			// It died between two renames. Even a rerun that fails brings the earlier output back.
			w.Overwrite = false
			require.ErrorIs(w.t, w.run(w.context(nil), "refused", false).err, fs.ErrExist, n)
			require.Equal(w.t, before, w.published(), n)
			w.Overwrite = true
		default:
			require.Equal(w.t, before, left, n)
		}
		got := w.run(w.context(nil), "rerun", false)
		if finished && !w.Overwrite {
			require.ErrorIs(w.t, got.err, fs.ErrExist, n)
			require.Equal(w.t, left, w.published(), n)
			if w.locks {
				require.Equal(w.t, left, w.all(), n)
			}
		} else {
			require.Zero(w.t, got, n)
			require.Equal(w.t, w.output("rerun"), w.all(), n)
		}
		return count.Load() >= n
	})
}

// TestOfTwoRacingJobsOneWinsWhole holds up one job at each of its operations
// while another runs: briefly, and for so long that it looks dead.
func TestOfTwoRacingJobsOneWinsWhole(t *testing.T) {
	for _, delay := range []time.Duration{time.Second, time.Hour} {
		t.Run(delay.String(), func(t *testing.T) {
			sweep(t, func(w *world, _ tree, n int64) bool {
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
					require.Equal(w.t, w.output("second"), w.published(), story)
				case second.err != nil:
					require.ErrorIs(w.t, second.err, fs.ErrExist, story)
					require.Equal(w.t, w.output("first"), w.all(), story)
				default:
					require.True(w.t, w.Overwrite, "only jobs that follow one another may both succeed, %s", story)
					require.Contains(w.t, []tree{w.output("first"), w.output("second")}, w.all(), story)
				}
				return true
			})
		})
	}
}

func TestALoserIsToldOfARivalBetweenItsRenames(t *testing.T) {
	for _, kind := range []string{"list", "rename"} {
		w := renames.world(t, "out")
		w.Overwrite = true
		w.put(w.output("old"))
		staged := false
		lost := w.run(w.context(func(op *vfs.Op) error {
			staged = staged || op.Kind == "create"
			if staged && op.Kind == kind && op.Name == w.Path {
				return w.store().Rename(t.Context(), w.Path, w.Path+"-with-the-rival")
			}
			return nil
		}), "loser", false)
		require.ErrorContains(t, lost.err, "written by another job", kind)
		require.NoError(t, lost.closeErr)
	}
}
