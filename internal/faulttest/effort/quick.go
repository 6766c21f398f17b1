//go:build !thorough

package effort

// Thorough reports whether the build has the tag of that name.
const Thorough = false
