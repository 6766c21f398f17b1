package codec

import (
	"math/big"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/thence/thence/internal/mem"
	"github.com/thence/thence/internal/schema"
)

// Standard types whose fields do not give their order.
var (
	timeType   = reflect.TypeFor[time.Time]()
	bigIntType = reflect.TypeFor[big.Int]()
	ipType     = reflect.TypeFor[netip.Addr]()
)

// standardPart returns nil unless t is one of the standard types above.
func standardPart(t reflect.Type, r role) part {
	switch {
	case schema.DefinedAs(t, timeType):
		return lo.Ternary[part](r == asKey, timeKey{}, timeValue{})
	case schema.DefinedAs(t, bigIntType):
		return bigInt{}
	case schema.DefinedAs(t, ipType):
		return ipAddress{}
	default:
		return nil
	}
}

// bigInt is the length of the magnitude, with the number's sign, and then the
// magnitude, inverted for a negative number.
type bigInt struct{}

func (bigInt) encode(_ *encoder, dst []byte, a mem.Address, _ depth) ([]byte, error) {
	x := mem.At[big.Int](a)
	length := (x.BitLen() + 7) / 8
	dst = slices.Grow(appendOrderedInt(dst, int64(x.Sign()*length)), length)
	magnitude := x.FillBytes(dst[len(dst):][:length])
	if x.Sign() < 0 {
		invertBytes(magnitude)
	}
	return dst[:len(dst)+length], nil
}

func (bigInt) decode(d *decoder, src []byte, a mem.Address, _ int) ([]byte, error) {
	signed, n := d.orderedInt(src)
	length := uint64(max(signed, -signed))
	if n == 0 || length > uint64(len(src)) {
		return nil, errDamaged
	}
	magnitude := d.fresh(int(length))
	rest, err := d.read(magnitude, src[n:])
	if signed < 0 {
		invertBytes(magnitude)
	}
	if x := mem.At[big.Int](a).SetBytes(magnitude); signed < 0 {
		x.Neg(x)
	}
	return rest, err
}

// ipAddress is the length in bits, the bytes, and the zone of an IPv6 address:
// the order of netip.Addr.Compare.
type ipAddress struct{}

func (ipAddress) encode(_ *encoder, dst []byte, a mem.Address, _ depth) ([]byte, error) {
	ip := mem.At[netip.Addr](a)
	b := ip.As16()
	dst = append(append(dst, byte(ip.BitLen())), b[16-ip.BitLen()/8:]...)
	if ip.Is6() {
		dst = appendEscaped(dst, mem.BytesOf(ip.Zone()))
	}
	return dst, nil
}

func (ipAddress) decode(d *decoder, src []byte, a mem.Address, _ int) ([]byte, error) {
	switch {
	case d.startsWith(src, 0):
		return src[1:], nil
	case d.startsWith(src, 32):
		var b [4]byte
		rest, err := d.read(b[:], src[1:])
		*mem.At[netip.Addr](a) = netip.AddrFrom4(b)
		return rest, err
	case d.startsWith(src, 128):
		var b [16]byte
		rest, err := d.read(b[:], src[1:])
		if zone, n := d.unescape(rest); err == nil && n > 0 {
			*mem.At[netip.Addr](a) = netip.AddrFrom16(b).WithZone(mem.StringOf(zone))
			return rest[n:], nil
		}
	}
	return nil, errDamaged
}
