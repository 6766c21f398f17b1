package faulttest

import (
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/files/vfs"
	"github.com/thence/thence/internal/shuffle"
)

// A spillingJob is a job whose spills are merged more than once, and whose reducer
// reads each group twice. It has one worker, so every run of it does the same.
type spillingJob struct {
	sandbox
	records []chain.Pair[int, string]
	want    []chain.Pair[int, string]
	// rereading is set while the reducer is on its second pass.
	rereading bool
}

func newSpillingJob(t *testing.T) *spillingJob {
	const keys = 8
	s := &spillingJob{sandbox: newSandbox(t)}
	r, joined := rand.New(rand.NewPCG(1, 2)), make([]string, keys)
	for i := range 100 {
		// Some blocks compress and some do not. Key 3 is too large to be kept for a second pass.
		key, value := lo.Ternary(i%2 == 0, 3, i/2%keys), string(rune('a'+r.IntN(26)))+string(rune('a'+r.IntN(26)))
		if i%20 == 0 {
			value = string(slices.Repeat([]byte("z"), 50))
		}
		s.records, joined[key] = append(s.records, chain.Pair[int, string]{Key: key, Value: value}), joined[key]+value
	}
	for key, values := range joined {
		s.want = append(s.want, chain.Pair[int, string]{Key: key, Value: values}, chain.Pair[int, string]{Key: key, Value: values})
	}
	return s
}

// stream runs the job under a hook on its spills. Whatever happens, it must yield no wrong record.
func (s *spillingJob) stream(t *testing.T, hook func(*vfs.Op), story ...any) (failure error) {
	reduced := chain.Of(s.records...).Reduce(func(key int, values iter.Seq[string]) iter.Seq2[int, string] {
		return func(yield func(int, string) bool) {
			for _, s.rereading = range []bool{false, true} {
				joined := ""
				for value := range values {
					joined += value
				}
				// This goes on after a failure, as a careless reducer would.
				yield(key, joined)
			}
			s.rereading = false
		}
	})
	ctx := vfs.WithHook(t.Context(), func(op *vfs.Op) error { hook(op); return nil })
	got := []chain.Pair[int, string]{}
	for record, err := range reduced.All(ctx, alwaysSpilling(1, 2<<10), chain.TempDir(s.path("tmp"))) {
		failure = err
		if err == nil {
			got = append(got, record)
		}
	}
	if failure == nil {
		require.Equal(t, s.want, got, story...)
		return nil
	}
	require.Equal(t, s.want[:len(got)], got, story...)
	require.ErrorIs(t, failure, shuffle.ErrDamaged, story...)
	require.ErrorContains(t, failure, s.path("tmp"), story...)
	return failure
}

// spilledBytes counts the bytes that a sound run spills, and checks that it takes the paths that matter.
func (s *spillingJob) spilledBytes(t *testing.T) (written int) {
	var reads, rewritten, reread int
	require.NoError(t, s.stream(t, func(op *vfs.Op) {
		switch op.Kind {
		case "write":
			written += len(op.Data)
			rewritten += lo.Ternary(reads > 0, len(op.Data), 0)
		case "read":
			reads++
			reread += lo.Ternary(s.rereading, 1, 0)
		}
	}))
	require.Positive(t, rewritten, "no spills were merged into larger ones")
	require.Positive(t, reread, "no group was read from disk again")
	t.Logf("%d bytes spilled, %d of them by compaction; %d reads, %d of them of a group again", written, rewritten, reads, reread)
	return written
}

func TestAFlippedBitAnywhereInASpillIsAnError(t *testing.T) {
	s, r, flipped := newSpillingJob(t), rand.New(rand.NewPCG(3, 4)), 0
	for at, written := 0, s.spilledBytes(t); at < written; at += stride() {
		for _, bit := range r.Perm(8)[:min(*scale, 8)] {
			ahead := at
			require.Error(t, s.stream(t, func(op *vfs.Op) {
				if op.Kind == "write" {
					if 0 <= ahead && ahead < len(op.Data) {
						op.Data[ahead] ^= 1 << bit
					}
					ahead -= len(op.Data)
				}
			}, "byte %d, bit %d", at, bit), "byte %d, bit %d", at, bit)
			flipped++
		}
	}
	s.requireNothingHeld(t)
	t.Logf("%d bits flipped, all reported", flipped)
}

func TestASpillCutShortAnywhereIsAnError(t *testing.T) {
	s, cuts := newSpillingJob(t), 0
	for at, written := 0, s.spilledBytes(t); at < written; at += stride() * max(5 / *scale, 1) {
		ahead, file, end := at, "", int64(0)
		require.Error(t, s.stream(t, func(op *vfs.Op) {
			if op.Kind == "write" {
				if 0 <= ahead && ahead < len(op.Data) {
					file, end = op.Name, op.Offset+int64(ahead)
				}
				ahead -= len(op.Data)
			}
			if op.Name == file {
				op.Data = op.Data[:lo.Clamp(end-op.Offset, 0, int64(len(op.Data)))]
			}
		}, "byte %d", at), "byte %d", at)
		cuts++
	}
	s.requireNothingHeld(t)
	t.Logf("%d truncations, all reported", cuts)
}

// TestASpillThatGoesBadLaterGivesNoWrongRecord damages one read, of bytes that may have been sound when read before.
func TestASpillThatGoesBadLaterGivesNoWrongRecord(t *testing.T) {
	s, r := newSpillingJob(t), rand.New(rand.NewPCG(5, 6))
	var damaged, reported, reportedOnRereading int
	for round := range trials(5) {
		for n, reads := 1, 1; n <= reads; n++ {
			rereading := false
			reads = 0
			err := s.stream(t, func(op *vfs.Op) {
				if op.Kind != "read" {
					return
				}
				reads++
				if reads == n {
					damaged, rereading = damaged+1, s.rereading
					if at := r.IntN(len(op.Data)); r.IntN(4) == 0 {
						op.Data = op.Data[:at]
					} else {
						op.Data[at] ^= 1 << r.IntN(8)
					}
				}
			}, "round %d, read %d", round, n)
			if err != nil {
				reads = max(reads, n+1)
				reported, reportedOnRereading = reported+1, reportedOnRereading+lo.Ternary(rereading, 1, 0)
			}
		}
	}
	require.Positive(t, reportedOnRereading)
	s.requireNothingHeld(t)
	t.Logf("%d reads damaged, %d reported (%d while a group was read again); in the rest the bytes were not used", damaged, reported, reportedOnRereading)
}

func TestADamagedSpillPublishesNothing(t *testing.T) {
	w, r, flipped := newSandbox(t), rand.New(rand.NewPCG(7, 8)), 0
	w.put("out", salesAt(1))
	for n, writes := 1, 1; n <= writes; n++ {
		writes = 0
		_, err := w.runSales(vfs.WithHook(t.Context(), func(op *vfs.Op) error {
			if op.Temp && op.Kind == "write" {
				writes++
				if writes == n {
					op.Data[r.IntN(len(op.Data))] ^= 1 << r.IntN(8)
				}
			}
			return nil
		}), 2, 1)
		w.requireNothingHeld(t, n)
		if writes >= n {
			require.ErrorIs(t, err, shuffle.ErrDamaged, n)
			require.Equal(t, salesAt(1), w.files("out"), n)
			flipped, writes = flipped+1, n+1
		}
	}
	require.Equal(t, salesAt(2), w.files("out"))
	require.Greater(t, flipped, 4)
	t.Logf("%d bits flipped, all reported", flipped)
}
