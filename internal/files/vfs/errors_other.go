//go:build !windows

package vfs

import "syscall"

var impossibleName = []error{syscall.ENOTDIR, syscall.ENAMETOOLONG}
