package spark

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"time"

	"github.com/thence/thence/internal/cluster"
)

// The frames between this process and thence_driver.py, beside those of package cluster.
const (
	commandFrame, stopFrame = 'C', 'S'
	// A reply is any number of frames of data, and then one of these or a FailureFrame.
	doneFrame, errorFrame = 'D', 'X'
)

// stopTimeout is how long Spark gets to cancel a job, or to end.
const stopTimeout = 20 * time.Second

// An application is a running spark-submit: a cluster.Scheduler. It ends when its socket closes.
type application struct {
	submission
	folder string
	log    *os.File
	conn   net.Conn
	shared map[string]bool

	kill    func()
	exited  chan struct{}
	exitErr error

	started, closed bool
}

// serves reports whether the application is running, and is the one that a submission would start.
func (a *application) serves(s submission) bool {
	select {
	case <-a.exited:
		return false
	default:
		return !a.closed && a.master == s.master && a.binary == s.binary && a.memory >= s.memory && maps.Equal(a.conf, s.conf)
	}
}

// close ends the application, waits for that, and removes its files.
func (a *application) close() {
	if a.closed {
		return
	}
	a.closed = true
	wait := time.Duration(0)
	if a.conn != nil {
		_, wait = a.conn.Close(), stopTimeout
	}
	if a.kill != nil {
		select {
		case <-a.exited:
		case <-time.After(wait):
			a.kill()
			<-a.exited
		}
	}
	if a.log != nil {
		_ = a.log.Close()
	}
	_ = os.RemoveAll(a.folder) // What is left is in the system's temporary folder.
}

// lost closes an application that has stopped answering, and returns why it has.
func (a *application) lost(ctx context.Context) error {
	defer a.close()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	select {
	case <-a.exited:
		return fmt.Errorf("spark-submit ended early (%w)%s", cmp.Or(a.exitErr, errors.New("exit status 0")), a.logTail())
	case <-time.After(5 * time.Second):
		return fmt.Errorf("spark-submit has stopped answering%s", a.logTail())
	}
}

// call has the script carry out a command. It passes frames of data to take, and stores the reply, if that is not nil.
func (a *application) call(ctx context.Context, do string, with any, take func(payload []byte) error, reply any) error {
	if a.closed {
		return errors.New("the Spark application has ended")
	}
	command, err := json.Marshal(map[string]any{"Do": do, "With": with}, jsontext.AllowInvalidUTF8(true))
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if a.conn.SetDeadline(time.Time{}) != nil || cluster.WriteFrame(a.conn, commandFrame, command) != nil {
		return a.lost(ctx)
	}
	defer a.stopOnCancel(ctx)()
	var payload []byte
	for takeErr := error(nil); ; {
		var kind byte
		kind, payload, err = cluster.ReadFrame(a.conn, payload)
		switch {
		case err != nil:
			return a.lost(ctx)
		case kind == cluster.FailureFrame:
			return cluster.Failure(payload)
		case kind == errorFrame:
			return errors.New(string(payload))
		case kind == doneFrame && reply != nil:
			return json.Unmarshal(payload, reply)
		case kind == doneFrame:
			return takeErr
		case takeErr == nil:
			takeErr = take(payload)
		}
	}
}

// stopOnCancel has the command in hand stopped if ctx ends before finish is called.
func (a *application) stopOnCancel(ctx context.Context) (finish func()) {
	asked := make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(asked)
		// If these fail, so does the read that is waiting. A start cannot be stopped, only left.
		if !a.started {
			_ = a.conn.SetDeadline(time.Now())
			return
		}
		_ = a.conn.SetDeadline(time.Now().Add(stopTimeout))
		_ = cluster.WriteFrame(a.conn, stopFrame)
	})
	return func() {
		if !unwatch() {
			<-asked
		}
	}
}

// Slots implements cluster.Scheduler.
func (a *application) Slots(ctx context.Context) (slots int, err error) {
	err = a.call(ctx, "slots", struct{}{}, nil, &slots)
	return slots, err
}

// Share implements cluster.Scheduler.
func (a *application) Share(ctx context.Context, name string, content io.Reader) error {
	if a.shared[name] {
		return nil
	}
	err := a.write(name, content)
	if err == nil {
		err = a.call(ctx, "share", map[string]string{"Name": name}, nil, nil)
	}
	a.shared[name] = err == nil
	return err
}

// Run implements cluster.Scheduler.
func (a *application) Run(ctx context.Context, round cluster.Round) (results [][]byte, err error) {
	err = a.call(ctx, "run", round, func(result []byte) error {
		results = append(results, bytes.Clone(result))
		return nil
	}, nil)
	return results, err
}

// Fetch implements cluster.Scheduler.
func (a *application) Fetch(ctx context.Context, route cluster.Route, target int, to io.Writer) error {
	return a.call(ctx, "fetch", map[string]any{"Route": route, "Target": target}, func(piece []byte) error {
		return cluster.WriteFrame(to, cluster.PieceFrame, piece)
	}, nil)
}

// Release implements cluster.Scheduler.
func (a *application) Release(ctx context.Context, stage int) error {
	return a.call(ctx, "release", map[string]int{"Stage": stage}, nil, nil)
}
