package dynamo

import (
	"strconv"
	"strings"

	"github.com/sluice/sluice/shared/table"
)

// expression collects the placeholders of one request. The SDK's builder nests
// parentheses and pads operators, which costs too much of the 4 KB limit.
type expression struct {
	aliases map[string]string
	names   map[string]string
	values  attributes
}

func newExpression() *expression {
	return &expression{aliases: map[string]string{}, names: map[string]string{}, values: attributes{}}
}

func (e *expression) name(name string) string {
	alias, known := e.aliases[name]
	if !known {
		alias = "#" + strconv.FormatInt(int64(len(e.names)), 36)
		e.aliases[name], e.names[alias] = alias, name
	}
	return alias
}

func (e *expression) value(value table.Value) string {
	alias := ":" + strconv.FormatInt(int64(len(e.values)), 36)
	e.values[alias] = encodeValue(value)
	return alias
}

// all states that the guard and every condition hold.
func (e *expression) all(guard table.Condition, conditions []table.Condition) *string {
	terms := make([]string, 0, len(conditions)+1)
	terms = append(terms, e.condition(guard))
	for _, condition := range conditions {
		terms = append(terms, e.condition(condition))
	}
	return new(strings.Join(terms, " AND "))
}

func (e *expression) condition(c table.Condition) string {
	switch c.Test {
	case table.TestExists:
		return "attribute_exists(" + e.name(c.Name) + ")"
	case table.TestAbsent:
		return "attribute_not_exists(" + e.name(c.Name) + ")"
	case table.TestEqual:
		return e.name(c.Name) + "=" + e.value(c.Value)
	case table.TestAtMost:
		return e.name(c.Name) + "<=" + e.value(c.Value)
	case table.TestAtLeast:
		return e.name(c.Name) + ">=" + e.value(c.Value)
	case table.TestLacks:
		return "NOT contains(" + e.name(c.Name) + "," + e.value(c.Value) + ")"
	case table.TestSize:
		return "size(" + e.name(c.Name) + ")=" + e.value(c.Value)
	default:
		return e.either(c.Choices)
	}
}

func (e *expression) either(choices []table.Condition) string {
	if len(choices) == 1 { // DynamoDB refuses doubled parentheses
		return e.condition(choices[0])
	}
	terms := make([]string, len(choices))
	for i, choice := range choices {
		terms[i] = e.condition(choice)
	}
	return "(" + strings.Join(terms, " OR ") + ")"
}

// update returns nil for no actions, which leaves a bare check of the conditions.
func (e *expression) update(actions []table.Action) *string {
	if len(actions) == 0 {
		return nil
	}
	var set, add, remove []string
	for _, action := range actions {
		name := e.name(action.Name)
		switch action.Verb {
		case table.VerbSet:
			set = append(set, name+"="+e.value(action.Value))
		case table.VerbSum:
			set = append(set, name+"="+e.name(action.Source)+" + "+e.value(action.Value))
		case table.VerbAdd:
			add = append(add, name+" "+e.value(action.Value))
		case table.VerbRemove:
			remove = append(remove, name)
		}
	}
	return new(strings.TrimSpace(clause("SET", set) + clause("ADD", add) + clause("REMOVE", remove)))
}

func clause(keyword string, terms []string) string {
	if len(terms) == 0 {
		return ""
	}
	return keyword + " " + strings.Join(terms, ",") + " "
}

func (e *expression) span(partitionKey, sortKey string, span table.Span) *string {
	condition := e.condition(table.Equal(partitionKey, table.String(span.Partition)))
	from, to := table.String(span.From), table.String(span.To)
	switch {
	case span.From != "" && span.To != "":
		condition += " AND " + e.name(sortKey) + " BETWEEN " + e.value(from) + " AND " + e.value(to)
	case span.From != "":
		condition += " AND " + e.condition(table.AtLeast(sortKey, from))
	case span.To != "":
		condition += " AND " + e.condition(table.AtMost(sortKey, to))
	}
	return &condition
}
