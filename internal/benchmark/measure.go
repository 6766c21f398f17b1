package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

type measurement struct {
	seconds float64
	peak    uint64
	digest  [sha256.Size]byte
}

// measure runs a contestant once, with its inputs in the page cache, and removes its output.
func measure(ctx context.Context, c contestant, inputs []string) (m measurement, err error) {
	for _, path := range inputs {
		if err := copyFile(io.Discard, path); err != nil {
			return m, err
		}
	}
	scratch, err := os.MkdirTemp(*workDir, "run")
	if err != nil {
		return m, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	out := filepath.Join(scratch, "out")
	args := c.command(inputs, out)
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Env = scratch, append(os.Environ(), "TMPDIR="+scratch)
	syncDisks()
	start := time.Now()
	if printed, err := command.CombinedOutput(); err != nil {
		return m, fmt.Errorf("%w\n%s", err, printed)
	}
	m.seconds, m.peak = time.Since(start).Seconds(), peakMemory(command.ProcessState)
	m.digest, err = digest(out)
	return m, err
}

// digest hashes a file, or a folder's parts in name order.
func digest(out string) (sum [sha256.Size]byte, err error) {
	hash := sha256.New()
	err = filepath.WalkDir(out, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path != out && !strings.HasPrefix(entry.Name(), "part-") {
			return err
		}
		return copyFile(hash, path)
	})
	sum = [sha256.Size]byte(hash.Sum(nil))
	if err == nil && sum == sha256.Sum256(nil) {
		err = errors.New("the output is empty")
	}
	return sum, err
}

func copyFile(w io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, f)
	return errors.Join(err, f.Close())
}
