package rule

import (
	"fmt"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
)

const (
	maxSourceBytes  = 1024
	maxNesting      = 64
	maxRegexProgram = 1000
)

// environment is built on first use, so a function that meets no expression starts without it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(append(mixedArithmetic(),
		cel.Variable("body", cel.DynType),
		cel.Variable("attributes", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("id", cel.StringType),
		cel.Variable("key", cel.StringType),
		// As int, these two could not be tested for equality with a decimal.
		cel.Variable("priority", cel.DynType),
		cel.Variable("deliveries", cel.DynType),
		cel.Variable("publishedAt", cel.TimestampType),
		cel.Variable("dead", cel.MapType(cel.StringType, cel.DynType)),
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		cel.ParserRecursionLimit(maxNesting),
		cel.RegexProgramSizeLimit(maxRegexProgram),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	)...)
})

// compile's errors start with the position.
func compile(source string) (*program, error) {
	if len(source) > maxSourceBytes {
		return nil, fmt.Errorf("at byte %d: an expression may have at most %d bytes", maxSourceBytes+1, maxSourceBytes)
	}
	env, err := environment()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", position(common.NoLocation), err)
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s: %.300s", position(first.Location), first.Message)
	}
	tree := checked.NativeRep()
	work := estimateWork(tree)
	costliest := position(tree.SourceInfo().GetStartLocation(work.id))
	if work.rounds > maxRounds {
		return nil, fmt.Errorf("%s: these nested loops cost too much; nest fewer", costliest)
	}
	options := []cel.ProgramOption{cel.CustomDecoratorV2(exactOperators), cel.EvalOptions(cel.OptOptimize)}
	if work.rounds > 0 {
		// Without a loop or a pattern the length limit bounds the work, and counting would only slow it.
		options = append(options, cel.CostTracking(costBySize{}), cel.CostLimit(maxCost))
	}
	planned, err := env.Program(checked, options...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", costliest, err)
	}
	return &program{Program: planned, mayBeBool: mayBeBool(tree), costliest: costliest}, nil
}

func position(at common.Location) string {
	return fmt.Sprintf("at line %d, column %d", max(at.Line(), 1), max(at.Column(), 0)+1)
}

func mayBeBool(tree *ast.AST) bool {
	root := tree.Expr()
	if _, isArithmetic := arithmetic[root.AsCall().FunctionName()]; isArithmetic {
		return false
	}
	if name := root.AsIdent(); name == "priority" || name == "deliveries" {
		return false
	}
	kind := tree.GetType(root.ID()).Kind()
	return kind == types.BoolKind || kind == types.DynKind
}
