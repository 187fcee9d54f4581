package table

import (
	"bytes"
	"slices"
)

// Item is an item's attributes, without its key. Nil means missing.
type Item map[string]Value

// Kind is the type of a Value.
type Kind uint8

// The zero Kind is an absent attribute.
const (
	KindInt Kind = iota + 1
	KindString
	KindBytes
	KindIntSet
)

// Value is one attribute. Each accessor returns its zero value for another kind.
// It is two words, since a page has dozens of numbers and every update copies them.
type Value struct {
	_       [0]func() // forbids ==, which would compare addresses
	n       int64
	content *content
}

type content struct {
	kind  Kind
	text  string
	bytes []byte
	set   []int64
}

var absent, number = &content{}, &content{kind: KindInt}

func (v Value) held() *content {
	if v.content == nil {
		return absent
	}
	return v.content
}

// Int makes a number.
func Int(n int64) Value { return Value{n: n, content: number} }

// String makes a string, which must be valid UTF-8.
func String(s string) Value { return Value{content: &content{kind: KindString, text: s}} }

// Bytes makes a binary value.
func Bytes(b []byte) Value { return Value{content: &content{kind: KindBytes, bytes: b}} }

// IntSet makes a set of numbers. DynamoDB has no empty sets, so it needs a member.
func IntSet(members ...int64) Value {
	sorted := slices.Clone(members)
	slices.Sort(sorted)
	return Value{content: &content{kind: KindIntSet, set: slices.Compact(sorted)}}
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.held().kind }

// Exists is false for the value of an absent attribute.
func (v Value) Exists() bool { return v.content != nil }

// Int returns a number.
func (v Value) Int() int64 { return v.n }

// Text returns a string.
func (v Value) Text() string { return v.held().text }

// Bytes returns a binary value.
func (v Value) Bytes() []byte { return v.held().bytes }

// IntSet returns a set's members in ascending order.
func (v Value) IntSet() []int64 { return v.held().set }

// Equal reports whether both have the same kind and content.
func (v Value) Equal(other Value) bool {
	a, b := v.held(), other.held()
	return v.n == other.n && a.kind == b.kind && a.text == b.text && bytes.Equal(a.bytes, b.bytes) && slices.Equal(a.set, b.set)
}
