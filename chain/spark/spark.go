// Package spark runs chains on an Apache Spark cluster, with the same results as on one machine.
//
//	report, err := counts.Execute(ctx, spark.Cluster("yarn", spark.Conf("spark.executor.instances", "50")))
//
// The program submits itself. Executors run it again, with the same arguments,
// once for each task: there, earlier executions on the cluster return what they
// returned on the driver, and the program exits inside the one that the task is
// part of. So the program must build the same chains wherever and whenever it
// runs, and must execute them one at a time, in a fixed order. Its other side
// effects belong behind [IsWorker].
//
// A process's executions share one Spark application, which ends when the process does.
package spark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/internal/cluster"
	"github.com/thence/thence/internal/exec"
)

// An Option adjusts how a job is submitted.
type Option interface{ apply(*submission) }

type optionFunc func(*submission)

func (o optionFunc) apply(s *submission) { o(s) }

// Cluster has an execution run on Spark. The master is what spark-submit takes:
// "local[2]", "spark://host:7077", "yarn" or "k8s://https://host". That program
// is found through SPARK_HOME, or else PATH.
//
// [chain.Memory] is then each task's budget, 512 MiB by default. Each task has up to
// spark.task.cpus workers, and spills to its executor's local folders.
func Cluster(master string, options ...Option) chain.Option {
	s := submission{master: master, conf: map[string]string{}}
	for _, option := range options {
		option.apply(&s)
	}
	return exec.Option(func(c *exec.Config) {
		c.Cluster, c.Runner, c.Err = true, s.execute, cmp.Or(c.Err, s.check())
		if IsWorker() {
			c.Runner = worker.Execute
		}
	})
}

// Conf sets a Spark property, such as "spark.executor.cores". The last value for a key wins.
func Conf(key, value string) Option { return optionFunc(func(s *submission) { s.conf[key] = value }) }

// Binary names the build of this program that executors run, where they have
// another system or processor. The default, and what "" means, is the running program.
func Binary(path string) Option { return optionFunc(func(s *submission) { s.binary = path }) }

// IsWorker reports whether an executor started this process to run a task.
// A program can ask, to keep its side effects to the driver.
func IsWorker() bool { return worker != nil }

// A submission is all that decides which application an execution needs.
type submission struct {
	master, binary string
	conf           map[string]string
	memory         int64
}

func (s submission) check() error {
	if s.master == "" {
		return errors.New("the Spark master is empty: want one such as local[2], spark://host:7077 or yarn")
	}
	for key := range s.conf {
		if name, _, misplaced := strings.Cut(key, "="); misplaced || !strings.HasPrefix(key, "spark.") {
			return fmt.Errorf("%q is no Spark property: a name starts with \"spark.\", and has no \"=\"", name)
		}
	}
	return nil
}

var (
	driver = cluster.Driver{MaxStreamed: 256 << 20}
	// current is the process's application. The driver lets one execution at a time use it.
	current *application
)

func (s submission) execute(ctx context.Context, run *exec.Run) error {
	s.memory = run.Memory
	return driver.Execute(ctx, run, func(ctx context.Context) (_ cluster.Scheduler, err error) {
		if current != nil && current.serves(s) {
			return current, nil
		}
		if current != nil {
			current.close()
		}
		current, err = submit(ctx, s, run.Logger)
		return current, err
	})
}
