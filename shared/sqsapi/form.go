package sqsapi

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The deepest real name is SendMessageBatchRequestEntry.1.MessageAttribute.1.Value.StringListValue.1.
const maxFormDepth = 7

// node is a Query form as a tree of its dotted names. It decodes into the same
// structs as the JSON protocol: by a field's query tag, or else its JSON name.
type node struct {
	path     string
	value    string
	children map[string]*node
}

func parseForm(form string) (*node, error) {
	values, err := url.ParseQuery(form)
	if err != nil {
		return nil, malformedQuery.new("The form is malformed or has too many parameters.")
	}
	root := &node{}
	for name, given := range values {
		switch {
		case len(given) > 1:
			return nil, invalidValue.new("The parameter %.100q is given more than once.", name)
		case strings.Count(name, ".") >= maxFormDepth:
			return nil, unknownParameter(name)
		case !utf8.ValidString(given[0]):
			return nil, invalidContents.new("The parameter %.100q is not valid UTF-8.", name)
		}
		root.add(name).value = given[0]
	}
	return root, nil
}

func (n *node) add(path string) *node {
	end := -1
	for part := range strings.SplitSeq(path, ".") {
		end += 1 + len(part)
		if n.children == nil {
			n.children = map[string]*node{}
		}
		if n.children[part] == nil {
			n.children[part] = &node{path: path[:end]}
		}
		n = n.children[part]
	}
	return n
}

// take removes the child of the first of these names that there is. A missing one has no path.
func (n *node) take(names ...string) *node {
	for _, name := range names {
		if child := n.children[name]; child != nil && name != "" {
			delete(n.children, name)
			return child
		}
	}
	return &node{}
}

// members returns a list's numbered members in order. AWS also takes a single one with no number.
func (n *node) members() []*node {
	if len(n.children) == 0 && n.value == "" {
		return nil
	}
	numbers := slices.Collect(maps.Keys(n.children))
	if len(numbers) == 0 || slices.ContainsFunc(numbers, func(s string) bool { return !isDigits(s) }) {
		return []*node{n}
	}
	slices.SortFunc(numbers, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	members := make([]*node, len(numbers))
	for i, number := range numbers {
		members[i] = n.take(number)
	}
	return members
}

func (n *node) decode(into any) error { return n.fill(reflect.ValueOf(into).Elem()) }

// fill refuses what is left over, so that no parameter is accepted and ignored.
func (n *node) fill(v reflect.Value) error {
	if err := n.set(v); err != nil {
		return err
	}
	return n.leftOver()
}

func (n *node) leftOver() error {
	if len(n.children) > 0 {
		return unknownParameter(n.children[slices.Min(slices.Collect(maps.Keys(n.children)))].path)
	}
	return nil
}

func (n *node) set(v reflect.Value) (err error) {
	switch target := v.Addr().Interface().(type) {
	case *string:
		*target = n.value
	case **string:
		*target = &n.value
	case **int:
		*target = new(int)
		if **target, err = strconv.Atoi(n.value); err != nil {
			return invalid(n.path, n.value, "Must be a whole number")
		}
	case *binary:
		if *target, err = base64.StdEncoding.DecodeString(n.value); err != nil {
			return invalidValue.new("The parameter %s must be base64.", n.path)
		}
	default:
		return n.setComposite(v)
	}
	return nil
}

func (n *node) setComposite(v reflect.Value) error {
	if v.Kind() == reflect.Struct {
		return n.setFields(v)
	}
	members := n.members()
	if v.Kind() == reflect.Map {
		return setEntries(v, members)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(members), len(members)))
	for i, member := range members {
		if err := member.fill(v.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) setFields(v reflect.Value) error {
	for _, field := range reflect.VisibleFields(v.Type()) {
		if field.Anonymous {
			continue
		}
		jsonName, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if child := n.take(field.Tag.Get("query"), cmp.Or(jsonName, field.Name)); child.path != "" {
			if err := child.fill(v.FieldByIndex(field.Index)); err != nil {
				return err
			}
		}
	}
	return nil
}

func setEntries(v reflect.Value, entries []*node) error {
	v.Set(reflect.MakeMap(v.Type()))
	for _, entry := range entries {
		name, value := reflect.ValueOf(entry.take("Name", "Key").value), reflect.New(v.Type().Elem()).Elem()
		if v.MapIndex(name).IsValid() {
			return invalidValue.new("The name %.100q is given more than once.", name)
		}
		if err := cmp.Or(entry.take("Value").fill(value), entry.leftOver()); err != nil {
			return err
		}
		v.SetMapIndex(name, value)
	}
	return nil
}

func unknownParameter(name string) error {
	return invalidValue.new("The parameter %.100q is not known to this action.", name)
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
