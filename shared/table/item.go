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
type Value struct {
	kind  Kind
	n     int64
	text  string
	bytes []byte
	set   []int64
}

// Int makes a number.
func Int(n int64) Value { return Value{kind: KindInt, n: n} }

// String makes a string, which must be valid UTF-8.
func String(s string) Value { return Value{kind: KindString, text: s} }

// Bytes makes a binary value.
func Bytes(b []byte) Value { return Value{kind: KindBytes, bytes: b} }

// IntSet makes a set of numbers. DynamoDB has no empty sets, so it needs a member.
func IntSet(members ...int64) Value {
	sorted := slices.Clone(members)
	slices.Sort(sorted)
	return Value{kind: KindIntSet, set: slices.Compact(sorted)}
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// Exists is false for the value of an absent attribute.
func (v Value) Exists() bool { return v.kind != 0 }

// Int returns a number.
func (v Value) Int() int64 { return v.n }

// Text returns a string.
func (v Value) Text() string { return v.text }

// Bytes returns a binary value.
func (v Value) Bytes() []byte { return v.bytes }

// IntSet returns a set's members in ascending order.
func (v Value) IntSet() []int64 { return v.set }

// Equal reports whether both have the same kind and content.
func (v Value) Equal(other Value) bool {
	return v.kind == other.kind && v.n == other.n && v.text == other.text &&
		bytes.Equal(v.bytes, other.bytes) && slices.Equal(v.set, other.set)
}
