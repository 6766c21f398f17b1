package spark

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/thence/thence/internal/cluster"
	"github.com/thence/thence/internal/exec"
)

// workerVariable is where an executor tells the program how to reach it.
const workerVariable = "THENCE_WORKER"

// worker is set in a process that an executor started. That must be known before the program reads its arguments.
var worker = becomeWorker()

func becomeWorker() *cluster.Worker {
	described, found := os.LookupEnv(workerVariable)
	if !found {
		return nil
	}
	w, err := join(described)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s is set, but this process cannot reach an executor: %v\n", workerVariable, err)
		os.Exit(1)
	}
	return w
}

func join(described string) (*cluster.Worker, error) {
	var host struct {
		cluster.Host
		// In and Out are the descriptors of the host's streams.
		In, Out int
	}
	if err := json.Unmarshal([]byte(described), &host); err != nil {
		return nil, err
	}
	// Programs that this one starts are no workers.
	if err := os.Unsetenv(workerVariable); err != nil {
		return nil, err
	}
	host.Host.In, host.Host.Out = inherit(host.In), inherit(host.Out)
	host.Exit = func() { os.Exit(0) }
	host.Abandoned = func() {
		time.Sleep(2 * time.Second) // A cancelled task aborts its uploads.
		os.Exit(1)
	}
	w, err := cluster.NewWorker(host.Host)
	if err != nil {
		return nil, err
	}
	// The machine's other cores belong to other tasks. The spare thread is for the collector.
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), host.Cores+1))
	// Arguments come this way, and not on a command line, as they may hold secrets.
	args, dir := w.Invocation()
	os.Args, exec.ProcessOptions = args, []exec.Option{w.GuardLocalWrites}
	// Where machines share no files, the folder may be missing, and is not needed.
	if os.Chdir(dir) == nil {
		err = os.Setenv("PWD", dir)
	}
	return w, err
}
