//go:build !windows

package find

import "syscall"

var impossibleName = []error{syscall.ENOTDIR, syscall.ENAMETOOLONG}
