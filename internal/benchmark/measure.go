package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
)

const reportFile = "report.json"

type measurement struct {
	// seconds are by the contestant's clock. Of the wall's, shared were spent in stages of several tasks.
	seconds, wall, processor, shared float64
	peak, size                       uint64
	digest                           string
}

// measure runs a contestant once, with its inputs in the page cache, and removes its output.
func measure(ctx context.Context, b benchmark, c contestant, inputs []string, check bool) (m measurement, err error) {
	for _, path := range inputs {
		if err := copyFiles(io.Discard, path, ""); err != nil {
			return m, err
		}
	}
	scratch, err := os.MkdirTemp(*workDir, "run")
	if err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	out := filepath.Join(scratch, "out"+b.converts)
	if c.before != nil {
		if err := c.before(ctx, out); err != nil {
			return m, err
		}
	}
	args := c.command(inputs, out)
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Env = scratch, append(os.Environ(), "TMPDIR="+scratch)
	var complaints strings.Builder
	command.Stderr = &complaints
	settle()
	start := time.Now()
	printed, err := command.Output()
	if err != nil {
		return m, fmt.Errorf("%w\n%s%s", err, printed, &complaints)
	}
	m.wall, m.peak = time.Since(start).Seconds(), peakMemory(command.ProcessState)
	m.processor = (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
	switch c.clock {
	case wallClock:
		m.seconds = m.wall
	case processorClock:
		m.seconds = m.processor
	case ownClock:
		m.seconds, err = strconv.ParseFloat(strings.TrimSpace(string(printed)), 64)
	}
	if err == nil {
		m.shared, err = sharedSeconds(filepath.Join(scratch, reportFile))
	}
	if err == nil && c.after != nil {
		err = c.after(ctx, out)
	}
	switch {
	case err != nil || !check:
	case b.converts != "":
		m.digest, m.size, err = digestRows(ctx, out)
	case b.rounded:
		m.digest, err = digestRounded(out)
	default:
		m.digest, err = digestBytes(out)
	}
	return m, err
}

// sharedSeconds is how long some stage of several tasks was running, or 0 if there is no report.
func sharedSeconds(reportPath string) (seconds float64, _ error) {
	text, err := os.ReadFile(reportPath)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	type stage struct {
		Start time.Time
		Time  float64
		Tasks int
	}
	var report struct{ Executions [1]struct{ Stages []stage } }
	err = cmp.Or(err, json.Unmarshal(text, &report))
	stages := report.Executions[0].Stages
	slices.SortFunc(stages, func(a, b stage) int { return a.Start.Compare(b.Start) })
	var counted float64
	for _, s := range stages {
		start := s.Start.Sub(stages[0].Start).Seconds()
		if end := start + s.Time; s.Tasks > 1 && end > counted {
			seconds, counted = seconds+end-max(start, counted), end
		}
	}
	return seconds, err
}

// digestRows has DuckDB hash the rows of a converted file, with their places.
func digestRows(ctx context.Context, out string) (digest string, size uint64, err error) {
	err = filepath.Walk(out, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += uint64(info.Size())
		}
		return err
	})
	if err != nil {
		return "", 0, err
	}
	digest, err = output(ctx, duckCommand(peerSQL(lo.Ternary(filepath.Ext(out) == datasetEnding, "digest-days", "digest")), []string{out}, "")...)
	return digest, size, err
}

func digestRounded(out string) (string, error) {
	var text strings.Builder
	err := copyFiles(&text, out, "part-")
	hash := sha256.New()
	for line := range strings.Lines(text.String()) {
		key, number, _ := strings.Cut(strings.TrimSpace(line), "\t")
		value, parseErr := strconv.ParseFloat(number, 64)
		_, _ = fmt.Fprintf(hash, "%s %.5e\n", key, value) // A hash takes all.
		err = cmp.Or(err, parseErr)
	}
	return string(hash.Sum(nil)), err
}

// datasetEnding marks an output of Parquet files in day folders, among whose rows DuckDB keeps no order.
const datasetEnding = ".days"

// digestBytes hashes a file, or a folder's parts in name order.
func digestBytes(out string) (string, error) {
	hash := sha256.New()
	err := copyFiles(hash, out, "part-")
	sum := [sha256.Size]byte(hash.Sum(nil))
	if err == nil && sum == sha256.Sum256(nil) {
		err = errors.New("the output is empty")
	}
	return string(sum[:]), err
}

// copyFiles copies a file, or those of a folder whose names have the prefix.
func copyFiles(w io.Writer, root, prefix string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path != root && !strings.HasPrefix(entry.Name(), prefix) {
			return err
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(w, f)
		return errors.Join(err, f.Close())
	})
}
