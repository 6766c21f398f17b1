package chain

import "github.com/thence/thence/internal/exec"

// Settings are an execution's options, as inputs and outputs see them.
type Settings struct {
	// Workers is the most tasks that run at once.
	Workers int
	// Memory is the budget in bytes, for all workers together.
	Memory int64
	// SplitSize is the most bytes that a split should hold, where the format can be split.
	SplitSize int64
	// TempDir is the folder for spills.
	TempDir string
	// Encoding is the default for text inputs; empty means UTF-8.
	Encoding string
	// Overwrite lets an output replace an earlier one.
	Overwrite bool
	// Cluster reports that tasks run on other machines, which see neither this
	// process's pipes nor its working folder.
	Cluster bool
	// Resume reports that tasks are kept for the next run. Splits are then worth a Version, and should not change with other splits.
	Resume bool
}

// The keys of the settings that the engine only carries.
const encodingKey, overwriteKey = "encoding", "overwrite"

// settingsOf returns the settings in force for one process of an execution.
func settingsOf(c *exec.Config) Settings {
	s := Settings{Workers: c.Workers, Memory: c.Memory, SplitSize: c.SplitSize, TempDir: c.TempDir, Cluster: c.Cluster, Resume: c.ResumeDir != ""}
	s.Encoding, _ = c.Carried[encodingKey].(string)
	s.Overwrite, _ = c.Carried[overwriteKey].(bool)
	return s
}
