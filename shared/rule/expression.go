// Package rule evaluates what users write about messages: CEL filters,
// priorities and views, and the paths of a select.
package rule

import (
	"errors"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const cachedPrograms = 256

// The size is positive, which is all that New can object to.
var programs, _ = lru.New[string, *program](cachedPrograms)

// Expression is compiled CEL. It is safe for concurrent use.
type Expression struct {
	field   string
	program *program
}

// Compile refuses a bad or too costly expression with problem.InvalidExpression,
// naming the field and the position.
func Compile(field, source string) (*Expression, error) {
	compiled, cached := programs.Get(source)
	if !cached {
		var err error
		if compiled, err = compile(source); err != nil {
			return nil, refuse(field, err.Error())
		}
		programs.Add(source, compiled)
	}
	return &Expression{field: field, program: compiled}, nil
}

// CompileFilter also refuses what cannot be true or false. An empty source
// gives a nil Expression, which matches every message.
func CompileFilter(field, source string) (*Expression, error) {
	if strings.TrimSpace(source) == "" {
		return nil, nil //nolint:nilnil // no filter is a valid filter
	}
	expression, err := Compile(field, source)
	if err != nil {
		return nil, err
	}
	if !expression.program.mayBeBool {
		return nil, refuse(field, `at line 1, column 1: a filter must be true or false, such as body.status == "paid"`)
	}
	return expression, nil
}

func refuse(field, reason string) error {
	return problem.New(problem.InvalidExpression, "%s is refused %s", field, reason).At(field)
}

// Matches reports whether the expression is true of a message. A missing field
// or a wrong type is no match. The only error is for passing the cost limit.
func (e *Expression) Matches(subject *Subject) (bool, error) {
	if e == nil {
		return true, nil
	}
	value, err := e.evaluate(subject)
	return value == types.True, err
}

// Priority is the whole part of the expression's number, kept within 0 to 255.
// Any failure gives 0.
func (e *Expression) Priority(subject *Subject) int {
	if e == nil {
		return 0
	}
	value, err := e.evaluate(subject)
	switch {
	case err != nil || !isNumber(value) || compareNumbers(value, types.IntZero) <= 0:
		return 0
	case compareNumbers(value, types.Int(wire.MaxPriority)) >= 0:
		return wire.MaxPriority
	}
	whole, _ := value.ConvertToType(types.IntType).(types.Int)
	return int(whole)
}

// evaluate gives null where the expression does not apply to the message.
func (e *Expression) evaluate(subject *Subject) (ref.Val, error) {
	value, details, err := e.program.Eval((*variables)(subject))
	if cost := details.ActualCost(); cost != nil {
		subject.cost += *cost
	}
	if err == nil {
		return value, nil
	}
	if _, cancelled := errors.AsType[interpreter.EvalCancelledError](err); cancelled {
		return types.NullValue, refuse(e.field, e.program.costliest+": it costs too much on message "+subject.message.ID+"; loop over less")
	}
	return types.NullValue, nil
}

type program struct {
	cel.Program
	mayBeBool bool
	// costliest is the position of the loop or pattern to blame for a high cost.
	costliest string
}
