package job

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/samber/lo"

	"github.com/thence/thence/chain"
	"github.com/thence/thence/chain/spark"
	"github.com/thence/thence/internal/exec"
	"github.com/thence/thence/internal/format/charset"
	"github.com/thence/thence/internal/plan"
	"github.com/thence/thence/internal/plan/explain"
)

// A commandLine is what the user asked for.
type commandLine struct {
	name, usage string
	// all holds the program's own flags and the standard ones.
	all, standard *flag.FlagSet

	args             []string
	settings         []chain.Option
	overwrite, quiet bool
	explain          func(*plan.Plan) string
	reports          []string
	master, resume   string
	sparkOptions     []spark.Option
}

func newCommandLine(name, usage string, own *flag.FlagSet) *commandLine {
	c := &commandLine{name: name, usage: usage, all: own, standard: flag.NewFlagSet(name, flag.ContinueOnError)}
	f := c.standard
	f.Func("workers", "run `N` tasks at once (default: one a core)", c.setWorkers)
	f.Func("memory", "keep the engine's buffers within `SIZE`, such as 256MiB (default: half of the memory)", c.setMemory)
	f.Func("tmp", "spill to the folder `DIR` (default: the system's temporary folder)", c.setTempDir)
	f.Func("encoding", "read text in the encoding `NAME`, such as latin1 (default: UTF-8)", c.setEncoding)
	f.BoolVar(&c.overwrite, "overwrite", false, "replace an earlier output, once the job has succeeded")
	f.Func("resume", "keep finished tasks in the folder `DIR`, and reuse those that an earlier run left there", c.setResume)
	f.BoolVar(&c.quiet, "quiet", false, "show no progress and no summary")
	f.BoolFunc("explain", "print the plan and run nothing; -explain=dot prints it for Graphviz", c.setExplain)
	f.Func("report", "write what happened to `FILE`, which ends in .html or .json", c.addReport)
	f.Func("spark", "run on the Spark cluster at `MASTER`, such as local[2], spark://host:7077 or yarn", c.setMaster)
	f.Func("spark-conf", "set a Spark property, as `KEY=VALUE`; may be repeated", c.addSparkConf)
	f.Func("spark-binary", "have Spark's executors run `FILE`, a build of this program for their system", c.setSparkBinary)
	f.VisitAll(func(standard *flag.Flag) {
		if own.Lookup(standard.Name) == nil {
			own.Var(standard.Value, standard.Name, standard.Usage)
		}
	})
	own.Init(name, flag.ContinueOnError)
	own.SetOutput(io.Discard)
	own.Usage = func() {}
	return c
}

func (c *commandLine) setWorkers(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("give a whole number from 1 up")
	}
	c.settings = append(c.settings, chain.Workers(n))
	return nil
}

func (c *commandLine) setMemory(text string) error {
	// ParseBytes drops commas, and so would read 1,5GiB as 15GiB.
	n, err := humanize.ParseBytes(text)
	if err != nil || n < 1 || n > math.MaxInt64 || strings.Contains(text, ",") {
		return errors.New("give a size such as 256MiB or 1.5GiB")
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil && n < 256<<10 {
		return fmt.Errorf("that is in bytes: give a unit, as in %sMiB", text)
	}
	c.settings = append(c.settings, chain.Memory(int64(n)))
	return nil
}

func (c *commandLine) setTempDir(dir string) error {
	c.settings = append(c.settings, chain.TempDir(dir))
	return nil
}

func (c *commandLine) setResume(dir string) error {
	c.settings, c.resume = append(c.settings, chain.Resume(dir)), dir
	return lo.Ternary(dir == "", errors.New("give a folder"), nil)
}

func (c *commandLine) setEncoding(name string) error {
	c.settings = append(c.settings, chain.Encoding(name))
	_, err := charset.Lookup(name)
	return err
}

func (c *commandLine) setExplain(form string) error {
	forms := map[string]func(*plan.Plan) string{"true": explain.Text, "text": explain.Text, "dot": explain.DOT, "false": nil}
	show, known := forms[form]
	if !known {
		return errors.New("give text or dot")
	}
	c.explain = show
	return nil
}

func (c *commandLine) addReport(path string) error {
	c.reports = append(c.reports, path)
	return nil
}

func (c *commandLine) setMaster(master string) error {
	if master == "" {
		return errors.New("give a master, such as local[2]")
	}
	c.master = master
	return nil
}

func (c *commandLine) addSparkConf(text string) error {
	key, value, found := strings.Cut(text, "=")
	if !found || key == "" {
		return errors.New("give KEY=VALUE")
	}
	c.sparkOptions = append(c.sparkOptions, spark.Conf(key, value))
	return nil
}

func (c *commandLine) setSparkBinary(path string) error {
	c.sparkOptions = append(c.sparkOptions, spark.Binary(path))
	return nil
}

// parse returns a usage error, which may match [flag.ErrHelp].
func (c *commandLine) parse(arguments []string) error {
	if err := c.all.Parse(arguments); err != nil {
		return usageError{err}
	}
	c.args = c.all.Args()
	flags := arguments[:len(arguments)-len(c.args)]
	last := lo.LastOrEmpty(flags)
	if late, found := lo.Find(c.args, isFlag); found && last != "--" {
		if slices.Contains([]string{"h", "help"}, strings.TrimLeft(late, "-")) {
			return usageError{flag.ErrHelp}
		}
		return UsageErrorf("flags go before the paths: move %s in front of %s", late, c.args[0])
	}
	if len(c.sparkOptions) > 0 && c.master == "" {
		return UsageErrorf("-spark-conf and -spark-binary need -spark")
	}
	if c.resume != "" && c.master != "" {
		return UsageErrorf("-resume cannot be used with -spark: tasks' results stay on the executors, which end with the run")
	}
	exec.ProcessHistory.Args = append(c.ownFlags(flags), c.args...)
	err := c.checkCount()
	if err != nil && strings.TrimLeft(last, "-") == "explain" && lo.FirstOrEmpty(c.args) == "dot" {
		return UsageErrorf("write -explain=dot, with the equals sign")
	}
	return err
}

// ownFlags leaves the standard ones out of some flags that have been parsed.
func (c *commandLine) ownFlags(flags []string) (own []string) {
	for len(flags) > 0 && flags[0] != "--" {
		name, _, whole := strings.Cut(strings.TrimLeft(flags[0], "-"), "=")
		f := c.all.Lookup(name)
		switched, _ := f.Value.(interface{ IsBoolFlag() bool })
		n := lo.Ternary(whole || switched != nil && switched.IsBoolFlag(), 1, 2)
		if !c.isStandard(f) {
			own = append(own, flags[:n]...)
		}
		flags = flags[n:]
	}
	return append(own, "--")
}

func (c *commandLine) isStandard(f *flag.Flag) bool {
	twin := c.standard.Lookup(f.Name)
	return twin != nil && twin.Usage == f.Usage
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func (c *commandLine) checkCount() error {
	names := strings.Fields(c.usage)
	required := lo.Reject(names, func(name string, _ int) bool { return strings.HasPrefix(name, "[") })
	switch {
	case len(c.args) < len(required):
		return UsageErrorf("missing %s", strings.Join(required[len(c.args):], " "))
	case len(c.args) > len(names) && !strings.Contains(c.usage, "..."):
		return UsageErrorf("unexpected argument %q", c.args[len(names)])
	}
	return nil
}

// options returns what the flags set for every execution.
func (c *commandLine) options() []chain.Option {
	options := slices.Clone(c.settings)
	if c.overwrite {
		options = append(options, chain.Overwrite())
	}
	if c.master != "" {
		options = append(options, spark.Cluster(c.master, c.sparkOptions...))
	}
	return options
}

// help lists the program's own flags before the standard ones.
func (c *commandLine) help() string {
	own, standard := flag.NewFlagSet("", flag.ContinueOnError), flag.NewFlagSet("", flag.ContinueOnError)
	c.all.VisitAll(func(f *flag.Flag) {
		set := lo.Ternary(c.isStandard(f), standard, own)
		set.Var(f.Value, f.Name, f.Usage)
		set.Lookup(f.Name).DefValue = f.DefValue
	})
	return fmt.Sprintln(strings.TrimSpace("Usage: "+c.name+" [flags] "+c.usage)) + section("Flags", own) + section("Standard flags", standard)
}

func section(title string, flags *flag.FlagSet) string {
	var list strings.Builder
	flags.SetOutput(&list)
	flags.PrintDefaults()
	if list.Len() == 0 {
		return ""
	}
	return "\n" + title + ":\n" + list.String()
}
