package rule

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

const (
	// maxRounds bounds, when compiling, how often the innermost loop may run if
	// each list in the message has assumedLength elements.
	maxRounds     = 100_000
	assumedLength = 100
	// maxCost bounds one evaluation, in CEL's units of about one operation.
	maxCost      = 1_000_000
	bytesPerCost = 10
)

// work is the most repeated loop or pattern match of an expression.
type work struct {
	rounds int
	id     int64
}

func estimateWork(tree *ast.AST) work { return workOf(ast.NavigateAST(tree), 1, nil) }

func workOf(node ast.NavigableExpr, rounds int, elements []string) work {
	var most work
	if node.AsCall().FunctionName() == overloads.Matches {
		most = work{rounds, node.ID()}
	}
	loop := node.AsComprehension()
	for _, child := range node.Children() {
		var inner work
		if node.Kind() == ast.ComprehensionKind && child.ID() == loop.LoopStep().ID() {
			inner = work{rounds * assumedRounds(loop.IterRange(), elements), node.ID()}
			if inner.rounds <= maxRounds {
				if deeper := workOf(child, inner.rounds, append(slices.Clip(elements), loop.IterVar())); deeper.rounds > inner.rounds {
					inner = deeper
				}
			}
		} else {
			inner = workOf(child, rounds, elements)
		}
		if inner.rounds > most.rounds {
			most = inner
		}
	}
	return most
}

// assumedRounds counts a loop over part of an outer loop's element as one
// round: together they visit the message once.
func assumedRounds(list ast.Expr, elements []string) int {
	if list.Kind() == ast.ListKind {
		return max(list.AsList().Size(), 1)
	}
	for list.Kind() == ast.SelectKind {
		list = list.AsSelect().Operand()
	}
	if slices.Contains(elements, list.AsIdent()) {
		return 1
	}
	return assumedLength
}

// costBySize charges a call for the size of its arguments. CEL's own rules need
// their types in advance, and a body's are not known until it is read.
type costBySize struct{}

func (costBySize) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	cost := uint64(1)
	switch function {
	case overloads.Matches:
		cost += weight(args[0]) * (1 + weight(args[1]))
	case operators.Equals, operators.NotEquals:
		if args[0].Type() == args[1].Type() {
			cost += weight(args[0]) + weight(args[1])
		}
	case operators.Add:
		// A loop builds its result by appending to it in place.
		cost += weight(args[1])
		if args[0].Type() != types.ListType {
			cost += weight(args[0])
		}
	default:
		for _, arg := range args {
			if arg.Type() == types.StringType || arg.Type() == types.BytesType || function == operators.In && arg.Type() == types.ListType {
				cost += weight(arg)
			}
		}
	}
	return &cost
}

// weight is the size of a value in units of cost. It stops counting past
// maxCost, since lists that share their elements can be exponentially large.
func weight(value ref.Val) uint64 {
	switch v := value.(type) {
	case types.String:
		return uint64(len(v)) / bytesPerCost
	case types.Bytes:
		return uint64(len(v)) / bytesPerCost
	case *object:
		return uint64(len(v.raw)) / bytesPerCost
	case *types.Optional:
		return weight(v.GetValue())
	case traits.Iterable:
		var total uint64
		entries, isMap := v.(traits.Mapper)
		for elements := v.Iterator(); elements.HasNext() == types.True && total <= maxCost; {
			element := elements.Next()
			if total += 1 + weight(element); isMap {
				total += weight(entries.Get(element))
			}
		}
		return total
	}
	return 0
}

// requireAffordable stops an evaluation before a deep comparison that would outlast
// the cost limit, which CEL checks only after each call.
func requireAffordable(value ref.Val) {
	if weight(value) > maxCost {
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded})
	}
}
