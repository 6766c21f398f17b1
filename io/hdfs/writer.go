package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/thence/thence/internal/files/wait"
	"github.com/thence/thence/internal/mem/budget"
)

const (
	// completeWithin is how long Close asks the NameNode to complete a file, and
	// recoverWithin how long it then asks it to recover the file instead.
	completeWithin = 10 * time.Second
	recoverWithin  = time.Minute
	// newBlockWithin is how long a writer asks for its next block.
	newBlockWithin = 30 * time.Second

	// A writer passes on one packet at a time, so that the client holds few: two to fill, and seven that await an answer.
	packet        = 64 << 10
	clientPackets = 9
)

var errNotReplicated = errors.New("the DataNodes have not confirmed a block to the NameNode")

func (c *cluster) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	// This also waits out a failover, which the creation itself cannot, not being safe to repeat.
	parent, err := c.stat(ctx, path.Dir(name))
	if err != nil {
		return nil, err
	}
	if status(parent).GetEcPolicy() != nil {
		return nil, errErasureCoded
	}
	target, err := c.client.CreateFile(name, int(c.layout.replication), c.layout.blockSize, 0o666&^c.layout.umask)
	if err != nil {
		return nil, err
	}
	return &writer{ctx: ctx, cluster: c, name: name, target: target, hold: budget.HoldIn(ctx)}, nil
}

type writer struct {
	ctx     context.Context
	cluster *cluster
	name    string
	calls   wait.Calls
	target  *hdfs.FileWriter
	hold    budget.Hold
	buffer  []byte
	sent    int64
	err     error
}

func (w *writer) Write(p []byte) (int, error) {
	done := 0
	for w.err == nil && done < len(p) {
		n := min(len(p)-done, packet-len(w.buffer))
		if need := budget.OnHeap(2*packet + min(w.sent, (clientPackets-1)*packet)); need > w.hold.Size() {
			w.hold.Force(need)
		}
		w.buffer = append(w.buffer, p[done:done+n]...)
		done += n
		if len(w.buffer) == packet {
			w.err = w.calls.Do(w.ctx, w.flush)
		}
	}
	return done, w.err
}

// flush sends the buffer, and has the DataNodes sync each block that it fills.
func (w *writer) flush() error {
	blockSize := w.cluster.layout.blockSize
	for rest := w.buffer; len(rest) > 0; {
		n, err := w.send(rest[:min(int64(len(rest)), blockSize-w.sent%blockSize)])
		rest, w.sent = rest[n:], w.sent+int64(n)
		if err == nil && w.sent%blockSize == 0 {
			err = w.target.Sync()
		}
		if err != nil {
			return err
		}
	}
	w.buffer = w.buffer[:0]
	return nil
}

// send writes bytes that lie in one block. The NameNode puts off a new block until the DataNodes have reported the last but one.
func (w *writer) send(p []byte) (n int, _ error) {
	err := poll(w.ctx, newBlockWithin, func() (done bool, err error) {
		before := *w.target
		n, err = w.target.Write(p)
		if n == 0 && errors.Is(explain(err), hdfs.ErrReplicating) {
			// The client has forgotten its last block, which the next request must name again.
			*w.target = before
			return false, nil
		}
		return true, err
	}, 50*time.Millisecond)
	return n, err
}

func (w *writer) Close() error {
	defer w.hold.Release()
	err := w.err
	if err == nil {
		err = w.calls.Do(w.ctx, w.finish)
	}
	if err != nil {
		// This hangs up on the DataNodes. The file is the caller's to remove.
		w.calls.Finally(func() { _ = w.target.Abandon() })
	}
	return err
}

func (w *writer) finish() error {
	if err := w.flush(); err != nil {
		return err
	}
	if err := w.target.Sync(); err != nil {
		return err
	}
	err := complete(w.ctx, w.target.Close, func() (bool, error) { return w.cluster.client.RecoverLease(w.name) })
	if err != nil {
		return err
	}
	info, err := w.cluster.stat(w.ctx, w.name)
	if err == nil && info.Size() != w.sent {
		err = fmt.Errorf("the file holds %d bytes of the %d written", info.Size(), w.sent)
	}
	return err
}

// complete closes a file, which the NameNode puts off until the DataNodes have
// reported its blocks. The client names the last block only in its first try; if
// that came too early to count, only recovering the lease closes the file.
func complete(ctx context.Context, closeFile func() error, recoverLease func() (bool, error)) error {
	err := poll(ctx, completeWithin, func() (bool, error) {
		err := closeFile()
		if errors.Is(err, hdfs.ErrReplicating) {
			return false, nil
		}
		return true, err
	}, 5*time.Millisecond)
	if errors.Is(err, errNotReplicated) {
		// Asking too often restarts the recovery.
		return poll(ctx, recoverWithin, recoverLease, 4*time.Second)
	}
	return err
}

// poll calls try, after pauses that double, until it is done or fails, or limit has passed.
func poll(ctx context.Context, limit time.Duration, try func() (bool, error), pause time.Duration) error {
	for start := time.Now(); ; pause *= 2 {
		if done, err := try(); done || err != nil {
			return err
		}
		if time.Since(start) >= limit {
			return errNotReplicated
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
