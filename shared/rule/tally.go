package rule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"cel.dev/cel-go/common/types/ref"
	"github.com/cockroachdb/apd/v3"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const (
	maxViewExpressions = 16
	groupOverheadBytes = 64
	totalBytes         = 24
)

// Tally runs a view over the messages added to it, from one goroutine.
type Tally struct {
	filter *Expression
	keys   []*Expression
	// totals are the view's sums, then its minimums, then its maximums.
	totals     []*Expression
	sums, mins int

	groups map[string]*group
	bytes  int

	// The message being added: its encoded keys, where each ends, and its totals.
	key    []byte
	ends   []int
	values []ref.Val
}

type group struct {
	ends   []int
	count  int64
	totals []*apd.Decimal
}

// NewTally compiles a view.
func NewTally(view wire.View) (*Tally, error) {
	filter, err := CompileFilter("filter", view.Filter)
	if err != nil {
		return nil, err
	}
	var all []*Expression
	for _, list := range []struct {
		field   string
		sources []string
	}{{"groupBy", view.GroupBy}, {"sum", view.Sum}, {"min", view.Min}, {"max", view.Max}} {
		if len(list.sources) > maxViewExpressions {
			return nil, problem.Invalid(list.field, "may have at most %d expressions", maxViewExpressions)
		}
		for i, source := range list.sources {
			expression, err := Compile(fmt.Sprintf("%s[%d]", list.field, i), source)
			if err != nil {
				return nil, err
			}
			all = append(all, expression)
		}
	}
	return &Tally{
		filter: filter, keys: all[:len(view.GroupBy)], totals: all[len(view.GroupBy):],
		sums: len(view.Sum), mins: len(view.Min), groups: map[string]*group{},
	}, nil
}

// Add counts a message if it passes the view's filter. A key that the message
// lacks is null, and totals pass over what is not a number. After an error the
// message is not counted.
func (t *Tally) Add(subject *Subject) error {
	if matches, err := t.filter.Matches(subject); !matches {
		return err
	}
	if err := t.evaluate(subject); err != nil {
		return err
	}
	into := t.groups[string(t.key)]
	if into == nil {
		into = &group{ends: slices.Clone(t.ends), totals: make([]*apd.Decimal, len(t.totals))}
		t.groups[string(t.key)] = into
		t.bytes += groupOverheadBytes + len(t.key) + len(t.totals)*totalBytes
	}
	into.count++
	for i, value := range t.values {
		if isNumber(value) {
			t.fold(into, i, value)
		}
	}
	return nil
}

func (t *Tally) evaluate(subject *Subject) error {
	t.key, t.ends, t.values = t.key[:0], t.ends[:0], t.values[:0]
	for _, expression := range t.keys {
		value, err := expression.evaluate(subject)
		if err != nil {
			return err
		}
		if t.key = appendJSON(t.key, value); len(t.key) > maxGroupKeyBytes {
			return problem.New(problem.InvalidExpression, "%s gives a key of more than %d bytes for message %s; group by something smaller",
				expression.field, maxGroupKeyBytes, subject.message.ID).At(expression.field)
		}
		t.ends = append(t.ends, len(t.key))
		t.key = append(t.key, ',')
	}
	for _, expression := range t.totals {
		value, err := expression.evaluate(subject)
		if err != nil {
			return err
		}
		t.values = append(t.values, value)
	}
	return nil
}

func (t *Tally) fold(into *group, i int, value ref.Val) {
	var number apd.Decimal
	setDecimal(&number, value)
	switch total := into.totals[i]; {
	case total == nil:
		into.totals[i] = new(apd.Decimal).Set(&number)
		t.bytes += int(number.NumDigits()) + int(max(number.Exponent, -number.Exponent))
	case i < t.sums:
		_, _ = exact.Add(total, total, &number) // operands of maxDigits cannot overflow
	case i < t.sums+t.mins && number.Cmp(total) < 0, i >= t.sums+t.mins && number.Cmp(total) > 0:
		total.Set(&number)
	}
}

// Bytes is roughly the size of Groups once encoded.
func (t *Tally) Bytes() int { return t.bytes }

// Groups returns the largest group first. Equal keys are encoded alike, so the
// groups of several tallies can be merged by their bytes.
func (t *Tally) Groups() []wire.Group {
	keys := slices.SortedFunc(maps.Keys(t.groups), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.groups[b].count, t.groups[a].count), cmp.Compare(a, b))
	})
	groups := make([]wire.Group, len(keys))
	for i, key := range keys {
		groups[i] = t.encode(key, t.groups[key])
	}
	return groups
}

func (t *Tally) encode(key string, from *group) wire.Group {
	encoded := wire.Group{Key: make([]wire.JSON, len(from.ends)), Count: from.count}
	start := 0
	for i, end := range from.ends {
		encoded.Key[i], start = wire.JSON(key[start:end]), end+1
	}
	for i, total := range from.totals {
		value := wire.JSON("null")
		if total != nil {
			value = appendDecimal(nil, total)
		} else if i < t.sums {
			value = wire.JSON("0")
		}
		switch {
		case i < t.sums:
			encoded.Sum = append(encoded.Sum, value)
		case i < t.sums+t.mins:
			encoded.Min = append(encoded.Min, value)
		default:
			encoded.Max = append(encoded.Max, value)
		}
	}
	return encoded
}
