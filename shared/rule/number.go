package rule

import (
	"cmp"
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/cockroachdb/apd/v3"
)

// maxDigits keeps arithmetic on one number quick. It covers the range of a double.
const maxDigits = 400

var wideType = types.NewOpaqueType("integer")

// wide is an integer that does not fit 64 bits.
type wide struct{ digits *apd.Decimal }

func (wide) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("the integer does not fit 64 bits")
}

func (w wide) ConvertToType(to ref.Type) ref.Val {
	switch to {
	case types.StringType:
		return types.String(w.digits.Text('f'))
	case types.DoubleType:
		return nearestDouble(w.digits)
	case types.TypeType:
		return types.IntType
	}
	return types.NewErr("the integer does not fit 64 bits")
}

func (w wide) Equal(other ref.Val) ref.Val {
	return types.Bool(isNumber(other) && compareNumbers(w, other) == 0)
}
func (wide) Type() ref.Type { return wideType }
func (w wide) Value() any   { return w.digits }

// parseNumber reads a JSON number: exactly if it is written as an integer.
func parseNumber(text string) ref.Val {
	if strings.ContainsAny(text, ".eE") {
		if double, err := strconv.ParseFloat(text, 64); err == nil {
			return types.Double(double)
		}
	} else if small, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(small)
	} else if unsigned, err := strconv.ParseUint(text, 10, 64); err == nil {
		return types.Uint(unsigned)
	} else if len(text) <= maxDigits {
		if digits, _, err := apd.NewFromString(text); err == nil {
			return wide{digits}
		}
	}
	return types.NewErr("the number is out of range")
}

func nearestDouble(exact *apd.Decimal) ref.Val {
	double, err := exact.Float64()
	if err != nil {
		return types.WrapErr(err)
	}
	return types.Double(double)
}

// isNumber leaves out NaN and the infinities, which JSON cannot hold.
func isNumber(value ref.Val) bool {
	switch v := value.(type) {
	case types.Int, types.Uint, wide:
		return true
	case types.Double:
		return !math.IsNaN(float64(v)) && !math.IsInf(float64(v), 0)
	}
	return false
}

// setDecimal takes a double as the shortest decimal that stands for it, which
// is what its author wrote: 0.1, not 0.1000000000000000055.
func setDecimal(into *apd.Decimal, number ref.Val) *apd.Decimal {
	switch v := number.(type) {
	case types.Int:
		into.SetInt64(int64(v))
	case types.Uint:
		into.SetInt64(0).Coeff.SetUint64(uint64(v))
	case types.Double:
		_, _ = into.SetFloat64(float64(v)) // every finite double parses
	case wide:
		into.Set(v.digits)
	}
	return into
}

func compareNumbers(a, b ref.Val) int {
	if x, ok := exactDouble(a); ok {
		if y, ok := exactDouble(b); ok {
			return cmp.Compare(x, y)
		}
	}
	var x, y apd.Decimal
	return setDecimal(&x, a).Cmp(setDecimal(&y, b))
}

func exactDouble(number ref.Val) (float64, bool) {
	const limit = 1 << 53
	switch v := number.(type) {
	case types.Double:
		return float64(v), true
	case types.Int:
		return float64(v), -limit <= v && v <= limit
	}
	return 0, false
}

// appendDecimal writes equal numbers alike, so that 1 and 1.0 are one group.
func appendDecimal(out []byte, number *apd.Decimal) []byte {
	var reduced apd.Decimal
	reduced.Reduce(number)
	return reduced.Append(out, 'f')
}
