package rule

import (
	"fmt"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
	"github.com/cockroachdb/apd/v3"
)

// JSON has one kind of number and CEL has three, which it does not mix in
// arithmetic and compares by rounding. These operators replace CEL's for numbers.

type (
	binary           = func(a, b ref.Val) ref.Val
	decimalOperation = func(result, a, b *apd.Decimal) (apd.Condition, error)
)

var (
	exact   = apd.BaseContext.WithPrecision(2 * maxDigits)
	rounded = apd.BaseContext.WithPrecision(34)
)

var arithmetic = map[string]binary{
	operators.Add:      calculate(traits.Adder.Add, exact.Add, exact.Add),
	operators.Subtract: calculate(traits.Subtractor.Subtract, exact.Sub, exact.Sub),
	operators.Multiply: calculate(traits.Multiplier.Multiply, exact.Mul, exact.Mul),
	operators.Divide:   calculate(traits.Divider.Divide, exact.QuoInteger, rounded.Quo),
	operators.Modulo:   calculate(traits.Modder.Modulo, exact.Rem, exact.Rem),
}

var comparisons = map[string]binary{
	operators.Less:          order(func(sign int) bool { return sign < 0 }),
	operators.LessEquals:    order(func(sign int) bool { return sign <= 0 }),
	operators.Greater:       order(func(sign int) bool { return sign > 0 }),
	operators.GreaterEquals: order(func(sign int) bool { return sign >= 0 }),
	operators.Equals:        func(a, b ref.Val) ref.Val { return types.Bool(equal(a, b)) },
	operators.In:            within,
	operators.NotEquals:     func(a, b ref.Val) ref.Val { return types.Bool(!equal(a, b)) },
}

// mixedArithmetic tells the type checker what calculate can do beyond CEL.
func mixedArithmetic() []cel.EnvOption {
	numbers := []*cel.Type{cel.IntType, cel.UintType, cel.DoubleType}
	var options []cel.EnvOption
	for operator := range arithmetic {
		var overloads []cel.FunctionOpt
		for _, a := range numbers {
			for _, b := range numbers {
				if a != b || operator == operators.Modulo && a == cel.DoubleType {
					overloads = append(overloads, cel.Overload(fmt.Sprint(a, operator, b), []*cel.Type{a, b}, cel.DynType))
				}
			}
		}
		options = append(options, cel.Function(operator, overloads...))
	}
	return options
}

func exactOperators(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, isCall := step.(interpreter.InterpretableCall)
	if !isCall {
		return step, nil
	}
	operation, replaced := arithmetic[call.Function()]
	if !replaced {
		if operation, replaced = comparisons[call.Function()]; !replaced {
			return step, nil
		}
	}
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(),
		func(args ...ref.Val) ref.Val { return operation(args[0], args[1]) }), nil
}

func calculate[Operand any](standard func(Operand, ref.Val) ref.Val, integers, decimals decimalOperation) binary {
	return func(a, b ref.Val) ref.Val {
		numbers := isNumber(a) && isNumber(b)
		if operand, ok := a.(Operand); ok && (!numbers || a.Type() == types.IntType && b.Type() == types.IntType) {
			if result := standard(operand, b); !numbers || !types.IsError(result) {
				return result
			}
		}
		if !numbers {
			return types.NoSuchOverloadErr()
		}
		operation, whole := decimals, a.Type() != types.DoubleType && b.Type() != types.DoubleType
		if whole {
			operation = integers
		}
		var result, x, y apd.Decimal
		if _, err := operation(&result, setDecimal(&x, a), setDecimal(&y, b)); err != nil {
			return types.WrapErr(err)
		}
		if whole {
			return parseNumber(result.Text('f'))
		}
		return nearestDouble(&result)
	}
}

func order(holds func(sign int) bool) binary {
	return func(a, b ref.Val) ref.Val {
		if isNumber(a) && isNumber(b) {
			return types.Bool(holds(compareNumbers(a, b)))
		}
		if comparer, ok := a.(traits.Comparer); ok {
			if sign, ok := comparer.Compare(b).(types.Int); ok {
				return types.Bool(holds(int(sign)))
			}
		}
		return types.NoSuchOverloadErr()
	}
}

func equal(a, b ref.Val) bool {
	if isNumber(a) && isNumber(b) {
		return compareNumbers(a, b) == 0
	}
	if a.Type().TypeName() != b.Type().TypeName() {
		return false
	}
	requireAffordable(a)
	return types.Equal(a, b) == types.True
}

func within(element, container ref.Val) ref.Val {
	switch c := container.(type) {
	case traits.Lister:
		requireAffordable(c)
		for elements := c.Iterator(); elements.HasNext() == types.True; {
			if equal(elements.Next(), element) {
				return types.True
			}
		}
		return types.False
	case traits.Container:
		return c.Contains(element)
	}
	return types.NoSuchOverloadErr()
}
