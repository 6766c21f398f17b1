package find

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thence/thence/internal/files/vfs"
)

// A Filter reports whether to read a folder such as "day=2026-01-31".
type Filter func(folder string) (keep bool, err error)

func isPartition(name string) bool { return strings.Contains(name, "=") }

// elementsOf takes a path apart, less its host or volume.
func elementsOf(name string) []string {
	elements := name[len(vfs.Root(name)):]
	if vfs.Scheme(name) == "" {
		elements = filepath.ToSlash(elements)
	}
	return slices.DeleteFunc(strings.Split(elements, "/"), func(element string) bool { return element == "" || element == "." })
}

// partitionsOf returns the partitions' folders in a folder's name, which starts with what the user wrote out.
// Of that, only the last folders count: a column=value above a folder of another kind is no part of the dataset.
func partitionsOf(folder, written string) (partitions []string) {
	above := len(elementsOf(written))
	for i, element := range elementsOf(folder) {
		if isPartition(element) {
			partitions = append(partitions, element)
		} else if i < above || element == ".." {
			partitions = nil
		}
	}
	return partitions
}

// enter adds partitions' folders to a file's, and reports whether the filters keep them all.
func (f *finder) enter(file *File, folders ...string) (kept bool, _ error) {
	for _, folder := range folders {
		for _, filter := range f.filters {
			keep, err := filter(folder)
			if err != nil {
				return false, fmt.Errorf("%s: %w", file.Name, err)
			}
			if !keep {
				f.rejected++
				return false, nil
			}
		}
		file.Partition = path.Join(file.Partition, folder)
	}
	return true, nil
}
