package table

import (
	"cmp"
	"maps"
	"slices"
)

// Update is a set of actions, each on a different attribute, applied together
// if every condition holds. As in DynamoDB, all of them read the old item.
type Update struct {
	Actions    []Action
	Conditions []Condition
}

// Do adds actions.
func (u *Update) Do(actions ...Action) { u.Actions = append(u.Actions, actions...) }

// If adds conditions.
func (u *Update) If(conditions ...Condition) { u.Conditions = append(u.Conditions, conditions...) }

// Verb is what an Action does.
type Verb uint8

// See the constructor of the same name.
const (
	VerbSet Verb = iota + 1
	VerbSum
	VerbAdd
	VerbRemove
)

// Action changes one attribute.
type Action struct {
	Verb   Verb
	Name   string
	Source string
	Value  Value
}

// Set stores a value.
func Set(name string, value Value) Action { return Action{Verb: VerbSet, Name: name, Value: value} }

// Sum stores source + delta. The source must be a number that exists.
func Sum(name, source string, delta int64) Action {
	return Action{Verb: VerbSum, Name: name, Source: source, Value: Int(delta)}
}

// Add adds to a number or unites with a set; an absent attribute counts as zero or empty.
func Add(name string, value Value) Action { return Action{Verb: VerbAdd, Name: name, Value: value} }

// Remove drops an attribute if it is there.
func Remove(name string) Action { return Action{Verb: VerbRemove, Name: name} }

// Apply returns what the actions make of an item, without changing it.
func (u Update) Apply(old Item) Item {
	item := maps.Clone(old)
	for _, action := range u.Actions {
		switch action.Verb {
		case VerbSet:
			item[action.Name] = action.Value
		case VerbSum:
			item[action.Name] = Int(old[action.Source].n + action.Value.n)
		case VerbAdd:
			if action.Value.Kind() == KindIntSet {
				item[action.Name] = IntSet(slices.Concat(old[action.Name].IntSet(), action.Value.IntSet())...)
			} else {
				item[action.Name] = Int(old[action.Name].n + action.Value.n)
			}
		case VerbRemove:
			delete(item, action.Name)
		}
	}
	return item
}

// Test is what a Condition checks.
type Test uint8

// See the constructor of the same name.
const (
	TestExists Test = iota + 1
	TestAbsent
	TestEqual
	TestAtMost
	TestAtLeast
	TestLacks
	TestSize
	TestAny
)

// Condition is a test of one attribute, or a choice of several tests.
type Condition struct {
	Test    Test
	Name    string
	Value   Value
	Choices []Condition
}

// Exists requires an attribute.
func Exists(name string) Condition { return Condition{Test: TestExists, Name: name} }

// Absent requires that an attribute, or the whole item, is missing.
func Absent(name string) Condition { return Condition{Test: TestAbsent, Name: name} }

// NoItem requires that the item is missing.
func NoItem() Condition { return Absent(AttrFormat) }

// Equal requires a number, string or binary value. With the zero Value it is
// Absent, so Equal(name, item[name]) always means "unchanged".
func Equal(name string, value Value) Condition {
	if !value.Exists() {
		return Absent(name)
	}
	return Condition{Test: TestEqual, Name: name, Value: value}
}

// AtMost requires a number or string that exists and is no greater than value.
func AtMost(name string, value Value) Condition {
	return Condition{Test: TestAtMost, Name: name, Value: value}
}

// AtLeast requires a number or string that exists and is no less than value.
func AtLeast(name string, value Value) Condition {
	return Condition{Test: TestAtLeast, Name: name, Value: value}
}

// Lacks requires that a set is absent or does not have the member.
func Lacks(name string, member int64) Condition {
	return Condition{Test: TestLacks, Name: name, Value: Int(member)}
}

// Size requires a set of exactly so many members; of 0, an absent one.
func Size(name string, members int) Condition {
	if members == 0 {
		return Absent(name)
	}
	return Condition{Test: TestSize, Name: name, Value: Int(int64(members))}
}

// Any requires at least one of the choices.
func Any(choices ...Condition) Condition { return Condition{Test: TestAny, Choices: choices} }

// Holds reports whether every condition is true of an item, which may be nil.
func Holds(item Item, conditions []Condition) bool {
	return !slices.ContainsFunc(conditions, func(c Condition) bool { return !c.holds(item) })
}

func (c Condition) holds(item Item) bool {
	value := item[c.Name]
	switch c.Test {
	case TestExists:
		return value.Exists()
	case TestAbsent:
		return !value.Exists()
	case TestEqual:
		return value.Equal(c.Value)
	case TestAtMost:
		return value.Kind() == c.Value.Kind() && compare(value, c.Value) <= 0
	case TestAtLeast:
		return value.Kind() == c.Value.Kind() && compare(value, c.Value) >= 0
	case TestLacks:
		return !slices.Contains(value.IntSet(), c.Value.n)
	case TestSize:
		return int64(len(value.IntSet())) == c.Value.n
	case TestAny:
		return slices.ContainsFunc(c.Choices, func(choice Condition) bool { return choice.holds(item) })
	}
	return false
}

func compare(a, b Value) int { return cmp.Or(cmp.Compare(a.n, b.n), cmp.Compare(a.Text(), b.Text())) }
