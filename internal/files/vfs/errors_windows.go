package vfs

import "golang.org/x/sys/windows"

var impossibleName = []error{windows.ERROR_INVALID_NAME, windows.ERROR_FILENAME_EXCED_RANGE}
