package cluster_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/cluster"
	"github.com/thence/thence/internal/exec"
)

// A program is run once as the driver, and once for each task. It gives the option to its executions.
type program func(ctx context.Context, on chain.Option, isWorker bool) error

// A scheduler runs workers in this process, one at a time. It hands each block over alone, in random order.
type scheduler struct {
	t       *testing.T
	program program
	random  *rand.Rand
	dir     string
	slots   int
	// twice runs each worker again. What it wrote the first time is dropped, and must be the same for a positional route.
	twice bool
	// tamper may change the pieces on their way to a worker.
	tamper func([][]byte) [][]byte

	driver          cluster.Driver
	blocks, dropped map[int][][]block // by stage and worker
	// These count the bytes that workers wrote and were sent, and the most that the driver was sent at once.
	written, routed, largestFetch int
	rounds                        []cluster.Round
}

type block struct {
	op              int
	low, high, data []byte
}

func newScheduler(t *testing.T, p program) *scheduler {
	t.Helper()
	return &scheduler{
		t: t, program: p, random: rand.New(rand.NewPCG(1, 2)), dir: t.TempDir(), slots: 3,
		driver: cluster.Driver{MaxStreamed: 1 << 20}, blocks: map[int][][]block{}, dropped: map[int][][]block{},
	}
}

func (s *scheduler) drive(ctx context.Context) error {
	return s.program(ctx, exec.Option(func(c *exec.Config) { c.Cluster, c.Runner = true, s.Execute }), false)
}

func (s *scheduler) Execute(ctx context.Context, run *exec.Run) error {
	return s.driver.Execute(ctx, run, func(context.Context) (cluster.Scheduler, error) { return s, nil })
}

func (s *scheduler) Slots(context.Context) (int, error) { return s.slots, nil }

func (s *scheduler) Share(_ context.Context, name string, content io.Reader) error {
	all, err := io.ReadAll(content)
	return errors.Join(err, os.WriteFile(filepath.Join(s.dir, name), all, 0o600))
}

func (s *scheduler) Release(_ context.Context, stage int) error {
	delete(s.blocks, stage)
	return nil
}

func (s *scheduler) pieces(route cluster.Route, target int) (pieces [][]byte) {
	i := target - route.First
	if i < 0 || i >= len(route.Ranges) {
		return nil
	}
	keys := route.Ranges[i]
	routed := func(blocks []block) []block {
		return slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return b.op != route.Op })
	}
	for worker, blocks := range s.blocks[route.Stage] {
		if s.twice && route.Positional && !reflect.DeepEqual(routed(blocks), routed(s.dropped[route.Stage][worker])) {
			s.t.Errorf("worker %d of stage %d wrote other blocks the second time", worker, route.Stage)
		}
		for number, b := range routed(blocks) {
			if bytes.Compare(b.high, keys.Start) >= 0 && (len(keys.End) == 0 || bytes.Compare(b.low, keys.End) < 0) {
				piece, _ := binary.Append(nil, binary.BigEndian, []uint32{uint32(route.As), uint32(worker), uint32(number)})
				pieces = append(pieces, append(piece, b.data...))
				s.routed += len(b.data)
			}
		}
	}
	if s.tamper != nil && len(pieces) > 0 {
		pieces = s.tamper(pieces)
	}
	s.random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	return pieces
}

func (s *scheduler) Fetch(_ context.Context, route cluster.Route, target int, to io.Writer) (err error) {
	size := 0
	for _, piece := range s.pieces(route, target) {
		err, size = errors.Join(err, cluster.WriteFrame(to, cluster.PieceFrame, piece)), size+len(piece)
	}
	s.largestFetch = max(s.largestFetch, size)
	return err
}

func (s *scheduler) Run(ctx context.Context, round cluster.Round) (results [][]byte, err error) {
	s.rounds = append(s.rounds, round)
	var written, dropped [][]block
	for i, assignment := range round.Assignments {
		var in bytes.Buffer // Writes to it cannot fail.
		_ = cluster.WriteFrame(&in, cluster.JobFrame, round.Job)
		for _, route := range round.Routes {
			for _, piece := range s.pieces(route, i) {
				_ = cluster.WriteFrame(&in, cluster.PieceFrame, piece)
			}
		}
		_ = cluster.WriteFrame(&in, cluster.AssignmentFrame, assignment)
		_ = cluster.WriteFrame(&in, cluster.EndFrame)
		if s.twice {
			blocks, _, _ := s.work(ctx, in.Bytes())
			dropped = append(dropped, blocks)
		}
		blocks, result, err := s.work(ctx, in.Bytes())
		if err != nil {
			return nil, err
		}
		written, results = append(written, blocks), append(results, result)
	}
	if round.Keep {
		s.blocks[round.Stage], s.dropped[round.Stage] = written, dropped
	}
	return results, nil
}

func (s *scheduler) work(ctx context.Context, in []byte) (blocks []block, result []byte, err error) {
	lifeline, end := io.Pipe()
	defer func() { _ = end.Close() }()
	var out bytes.Buffer
	exited := make(chan struct{}, 2)
	worker, err := cluster.NewWorker(cluster.Host{
		In: io.MultiReader(bytes.NewReader(in), lifeline), Out: &out, Shared: s.dir, TempDir: s.dir, Cores: 1 + s.random.IntN(3),
		Exit: func() { exited <- struct{}{}; runtime.Goexit() }, Abandoned: func() {},
	})
	if err != nil {
		return nil, nil, err
	}
	go func() {
		// As in a real worker, every execution has this option.
		ctx := exec.WithDefaults(context.WithoutCancel(ctx), worker.GuardLocalWrites)
		_ = s.program(ctx, exec.Option(func(c *exec.Config) { c.Cluster, c.Runner = true, worker.Execute }), true)
		exited <- struct{}{}
	}()
	<-exited
	for {
		switch kind, payload, err := cluster.ReadFrame(&out, nil); {
		case err != nil:
			return nil, nil, errors.New("the worker ended without a result")
		case kind == cluster.FailureFrame:
			return nil, nil, cluster.Failure(payload)
		case kind == cluster.ResultFrame:
			return blocks, payload, nil
		default:
			number := func(i int) int { return int(binary.BigEndian.Uint32(payload[4*i:])) }
			high, data := 12+number(1), 12+number(1)+number(2)
			blocks = append(blocks, block{number(0), payload[12:high], payload[high:data], payload[data:]})
			s.written += len(payload) - data
		}
	}
}
