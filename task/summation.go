package task

import (
	"fmt"
	"iter"
	"math"
	"math/big"
	"math/bits"
	"reflect"
	"unsafe"

	"github.com/thence/thence/internal/schema/decimal"
)

// A Summation is the accumulator of [Total] and [Mean]: a count and an exact sum.
type Summation struct {
	count int64
	// For integers, high and low are a 128-bit sum. For floats they are the bits
	// of a rounded sum and of what rounding has lost, which is nearly always all.
	high, low uint64
	rest      *remainder `clone:"-"`
}

// A remainder is what does not fit in a Summation itself.
type remainder struct {
	floats   floatSum
	decimals decimal.Amount
}

func (s *Summation) more() *remainder {
	if s.rest == nil {
		s.rest = new(remainder)
	}
	return s.rest
}

// An arithmetic is the functions that add one type.
type arithmetic[V any] struct {
	add   func(Summation, V) Summation
	merge func(Summation, Summation) Summation
	total func(Summation) V
	mean  func(Summation) float64
	sum   func(iter.Seq[V]) V
	float func(V) float64
}

//go:noinline
func numbers[V Number]() unsafe.Pointer {
	// The value of a generic function would cost a second call.
	add := func(s Summation, v V) Summation {
		s.count++
		if isFloat[V]() {
			return s.addFloat(float64(v))
		}
		s.high, s.low = addWide(s.high, s.low, v)
		return s
	}
	return unsafe.Pointer(&arithmetic[V]{add, mergeSums[V], totalOf[V], meanOf[V], sumOf[V], floatOf[V]})
}

var arithmetics = [...]unsafe.Pointer{
	reflect.Int: numbers[int](), reflect.Int8: numbers[int8](), reflect.Int16: numbers[int16](), reflect.Int32: numbers[int32](), reflect.Int64: numbers[int64](),
	reflect.Uint: numbers[uint](), reflect.Uint8: numbers[uint8](), reflect.Uint16: numbers[uint16](), reflect.Uint32: numbers[uint32](), reflect.Uint64: numbers[uint64](),
	reflect.Uintptr: numbers[uintptr](), reflect.Float32: numbers[float32](), reflect.Float64: numbers[float64](),
	reflect.Struct: unsafe.Pointer(&arithmetic[decimal.Number]{addDecimal, mergeDecimals, totalOfDecimals, meanOfDecimals, sumOfDecimals, floatOfDecimal}),
}

// arithmeticOf chooses at run time, since generic code cannot use + on a type that may be a struct.
// It is sound because V has the layout of the type that its kind chooses.
func arithmeticOf[V Summable]() *arithmetic[V] {
	return (*arithmetic[V])(arithmetics[reflect.TypeFor[V]().Kind()])
}

func floatOf[V Number](v V) float64 { return float64(v) }

func isFloat[V Number]() bool { return V(1)/2 != 0 }

// addWide adds an integer to one of 128 bits.
func addWide[V Number](high, low uint64, v V) (_, _ uint64) {
	if v < 0 {
		high--
	}
	low, carry := bits.Add64(low, uint64(v), 0)
	return high + carry, low
}

// sumOf calls values itself: a range loop would allocate more, for every key.
func sumOf[V Number](values iter.Seq[V]) V {
	if isFloat[V]() {
		var s Summation
		values(func(v V) bool { s = s.addFloat(float64(v)); return true })
		return totalOf[V](s)
	}
	var s struct{ high, low uint64 }
	values(func(v V) bool { s.high, s.low = addWide(s.high, s.low, v); return true })
	return totalOf[V](Summation{high: s.high, low: s.low})
}

func (s Summation) addFloat(x float64) Summation {
	if math.Abs(x) < hugeFrom {
		high, lost := twoSum(math.Float64frombits(s.high), x)
		low, lost := twoSum(math.Float64frombits(s.low), lost)
		s.high, s.low, x = math.Float64bits(high), math.Float64bits(low), lost
	}
	if x != 0 {
		s.more().floats.add(x)
	}
	return s
}

func mergeSums[V Number](s, other Summation) Summation {
	s.count += other.count
	if !isFloat[V]() {
		low, carry := bits.Add64(s.low, other.low, 0)
		s.high, s.low = s.high+other.high+carry, low
		return s
	}
	s = s.addFloat(math.Float64frombits(other.high)).addFloat(math.Float64frombits(other.low))
	if other.rest != nil {
		s.more().floats.merge(&other.rest.floats)
	}
	return s
}

// floats returns the whole of a sum of floats as an expansion.
func (s Summation) floats() *floatSum {
	f := new(floatSum)
	f.add(math.Float64frombits(s.high))
	f.add(math.Float64frombits(s.low))
	if s.rest != nil {
		f.merge(&s.rest.floats)
	}
	return f
}

func (s Summation) roundedFloat() float64 {
	if s.rest == nil {
		return math.Float64frombits(s.high) + math.Float64frombits(s.low)
	}
	return s.floats().rounded()
}

func totalOf[V Number](s Summation) V {
	if isFloat[V]() {
		sum := s.roundedFloat()
		// Rounding twice can go wrong only at a float32's halfway point, where a float64 ends in 28 zeros.
		if float64(V(sum)) != sum && math.Float64bits(sum)<<36 == 0 && !math.IsNaN(sum) {
			narrow, _ := s.floats().exact().Float32()
			return V(narrow)
		}
		return V(sum)
	}
	total := V(s.low)
	if negative := total < 0; uint64(total) != s.low || negative && s.high != math.MaxUint64 || !negative && s.high != 0 {
		overflow[V]()
	}
	return total
}

func overflow[V Number]() { panic(fmt.Errorf("the sum overflows %T; use a wider type", V(0))) }

func meanOf[V Number](s Summation) float64 {
	var sum *big.Float
	switch whole := int64(s.low); {
	case isFloat[V]():
		if rounded := s.roundedFloat(); !math.IsInf(rounded, 0) || s.rest.floats.special != 0 {
			return rounded / float64(s.count)
		}
		sum = s.floats().exact()
	case int64(s.high) == whole>>63 && -1<<53 <= whole && whole <= 1<<53:
		return float64(whole) / float64(s.count)
	default:
		wide := big.NewInt(int64(s.high))
		sum = new(big.Float).SetInt(wide.Add(wide.Lsh(wide, 64), new(big.Int).SetUint64(s.low)))
	}
	mean, _ := new(big.Float).SetPrec(53).Quo(sum, new(big.Float).SetInt64(s.count)).Float64()
	return mean
}
