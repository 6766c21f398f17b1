package format

import (
	"reflect"

	"github.com/thence/thence/internal/mem"
)

// A Range is the values of a column from Least to Most, which are variables of one type.
type Range struct {
	Column      string
	Type        reflect.Type
	Least, Most mem.Address
}
