package parquet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/format"
	"github.com/thence/thence/internal/format/hive"
	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// A valueRange is what io.Between asks for, in terms of no file. A nil bound is open.
type valueRange struct {
	column      string
	typ         *schema.Type
	least, most *bound
}

// A bound is bytes or an exact number, which for a time or a duration counts nanoseconds.
type bound struct {
	bytes  []byte
	number *big.Rat
	// printed is the number as it is shown, by which the float 0.1 is the decimal 0.1.
	printed *big.Rat
}

// Narrow has the input keep to the rows that are in all the ranges.
func (in *Input) Narrow(ranges []format.Range) error {
	for _, given := range ranges {
		r, err := rangeOf(given)
		if err != nil {
			return fmt.Errorf("io.Between(%q): %w", given.Column, err)
		}
		in.ranges = append(in.ranges, r)
	}
	return nil
}

func rangeOf(given format.Range) (r valueRange, err error) {
	whole := schema.Of(given.Type, schema.Parquet)
	r = valueRange{column: given.Column, typ: lo.Ternary(whole.Kind == schema.Pointer, whole.Elem, whole)}
	if t := r.typ; !r.isArray() && (!t.Kind.IsScalar() || t.Kind == schema.Complex || t.Reads != t.Kind || t.Writes != t.Kind) {
		return r, fmt.Errorf("%v has no order in a file: give numbers, strings, bytes, bools, times or durations", given.Type)
	}
	read := func(at mem.Address) *bound {
		if whole.IsNull(at) {
			return nil
		}
		if whole.Kind == schema.Pointer {
			at = *mem.At[mem.Address](at)
		}
		b := r.boundAt(at)
		if b == nil {
			err = errors.New("NaN is no bound: give an infinity, or a nil pointer")
		}
		return b
	}
	r.least, r.most = read(given.Least), read(given.Most)
	return r, err
}

func (r *valueRange) isArray() bool { return shape{Type: r.typ}.isByteArray() }

// boundAt returns nil for a NaN.
func (r *valueRange) boundAt(at mem.Address) *bound {
	t, n := r.typ, new(big.Rat)
	switch t.Kind {
	case schema.String:
		return &bound{bytes: []byte(*mem.At[string](at))}
	case schema.Bytes:
		return &bound{bytes: bytes.Clone(*mem.At[[]byte](at))}
	case schema.Array:
		return &bound{bytes: bytes.Clone(at.Bytes(int(t.Size)))}
	case schema.Int, schema.Duration:
		n.SetInt64(at.Signed(t.Size))
	case schema.Uint, schema.Bool:
		n.SetUint64(at.Unsigned(t.Size))
	case schema.Time:
		n = nanosOf(*mem.At[time.Time](at))
	case schema.Decimal:
		n.SetString(lo.Must(t.Amount(at)).String())
	default:
		return floatBound(t.Float(at), 8*int(t.Size))
	}
	return &bound{number: n, printed: n}
}

func floatBound(f float64, bits int) *bound {
	if math.IsInf(f, 0) {
		beyondAll := new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(int64(math.Copysign(1, f))), 1100))
		return &bound{number: beyondAll, printed: beyondAll}
	}
	if printed, ok := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, bits)); ok {
		return &bound{number: new(big.Rat).SetFloat64(f), printed: printed}
	}
	return nil
}

func nanosOf(t time.Time) *big.Rat {
	n := new(big.Rat).Mul(big.NewRat(t.Unix(), 1), big.NewRat(1e9, 1))
	return n.Add(n, big.NewRat(int64(t.Nanosecond()), 1))
}

func (b *bound) compare(other *bound) int {
	if b.number == nil {
		return bytes.Compare(b.bytes, other.bytes)
	}
	return b.number.Cmp(other.number)
}

// holdsFolder is for a file that lacks the column. Its rows have their folder's value, or else a null.
func (r *valueRange) holdsFolder(folders hive.Columns) (holds, found bool, _ error) {
	folder, found := folders.Find(r.column)
	if !found {
		return false, false, nil
	}
	pointer, err := folder.As(schema.Of(reflect.PointerTo(r.typ.Go), schema.Parquet), "the bounds of io.Between")
	if err != nil || mem.At[mem.Address](pointer).IsNil() {
		return false, true, err
	}
	value := r.boundAt(*mem.At[mem.Address](pointer))
	return value != nil && value.compare(cmp.Or(r.least, value)) >= 0 && value.compare(cmp.Or(r.most, value)) <= 0, true, nil
}
