package job

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	// A signal that follows the first this closely is its echo: timeout(1)
	// signals the process and then its group.
	echoTime     = 100 * time.Millisecond
	slowStopTime = time.Second
)

// standardOutput is the name under which outputs open it.
const standardOutput = "standard output"

// untilSignal returns a context that SIGINT, SIGTERM or a closed standard output cancels.
func (p *program) untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	onClosedPipe(func() { cancel(&fs.PathError{Op: "write", Path: standardOutput, Err: syscall.EPIPE}) })
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		interrupted := <-signals == os.Interrupt
		p.console.Close()
		if interrupted {
			p.console.EndLine()
			cancel(errors.New("interrupted"))
		} else {
			cancel(errors.New("terminated"))
		}
		time.AfterFunc(slowStopTime, func() { p.printError("still stopping; a second signal ends it at once") })
		for first := time.Now(); ; {
			<-signals
			if time.Since(first) > echoTime {
				p.printError("ended without cleaning up")
				os.Exit(exitFailed)
			}
		}
	}()
	return ctx
}

// isClosedPipe reports whether err says that standard output's reader has gone.
// Any other broken pipe, such as a connection's, is a failure like the rest.
func isClosedPipe(err error) bool {
	write, ok := errors.AsType[*fs.PathError](err)
	return ok && errors.Is(err, syscall.EPIPE) && (write.Path == standardOutput || write.Path == os.Stdout.Name())
}
