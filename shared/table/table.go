// Package table is the small storage interface that the rest of Sluice is
// written against. Every write changes one item, under conditions.
package table

import (
	"context"
	"errors"
)

// Format is the newest item format that this build reads and the one it writes.
const Format = 1

// MaxItemBytes is DynamoDB's limit on one item, names included.
const MaxItemBytes = 400 * 1024

// Attribute names that the table itself gives a meaning.
const (
	AttrPK     = "pk"
	AttrSK     = "sk"
	AttrFormat = "v"
	// An item is in the sparse, keys-only index while it has both of these strings.
	AttrIndexPK = "ip"
	AttrIndexSK = "is"
	// AttrOwner names the destination whose deletion makes an item garbage.
	AttrOwner = "ow"
)

// IndexName names the one global secondary index.
const IndexName = "work"

// Key addresses an item. Neither part may be empty.
type Key struct{ PK, SK string }

// Consistency says how fresh a read must be.
type Consistency bool

// A Strong read sees every answered write and costs twice an Eventual one.
const (
	Strong   Consistency = true
	Eventual Consistency = false
)

// Table stores items. Items and values that pass through it, in either
// direction, are shared and must not be changed afterwards.
//
// A write that returns an error other than *ConditionError may have been
// applied, or may yet be. A write may also be sent twice after a lost reply, so
// a *ConditionError can be a write failing against its own success.
//
// Put stamps Format on the item. Any call that meets a newer one returns
// ErrNewerFormat, and Update and Delete leave such an item untouched.
type Table interface {
	// Get returns nil for a missing item.
	Get(ctx context.Context, key Key, consistency Consistency) (Item, error)
	// BatchGet returns one entry per key, in order, nil where missing. It takes
	// any number of keys, repeats included. The reads are not one snapshot.
	BatchGet(ctx context.Context, keys []Key, consistency Consistency) ([]Item, error)
	Put(ctx context.Context, key Key, item Item, conditions ...Condition) error
	// Update returns the item as it was before. It never creates one: on a
	// missing item it returns a *ConditionError.
	Update(ctx context.Context, key Key, update Update) (Item, error)
	// Delete of a missing item succeeds if the conditions hold for an empty one.
	Delete(ctx context.Context, key Key, conditions ...Condition) error
	// Query reads one partition, strongly, in sort key order.
	Query(ctx context.Context, span Span) (Rows, error)
	// QueryIndex reads one partition of the index, which may lag behind the table.
	QueryIndex(ctx context.Context, span Span) (Entries, error)
	// Scan reads the whole table, eventually consistently and in no useful order.
	Scan(ctx context.Context, cursor Cursor, limit int) (Rows, error)
}

// Span selects sort keys From through To, both included; an empty end is open.
// From must not be greater than To.
type Span struct {
	Partition  string
	From, To   string
	Descending bool
	// Limit caps one reply; 0 leaves only the table's own cap of 1 MB.
	Limit int
	// After resumes a read of the same partition. A cursor outside From and To is allowed.
	After Cursor
}

// Prefix selects the sort keys of a partition that start with an ASCII prefix
// and continue in ASCII.
func Prefix(partition, prefix string) Span {
	return Span{Partition: partition, From: prefix, To: prefix + "\x7f"}
}

// Cursor is the position of the last row read. The zero value is the start.
type Cursor struct {
	Key     Key
	IndexSK string
}

// IsZero reports whether the cursor is the start or, in a reply, the end.
func (c Cursor) IsZero() bool { return c == Cursor{} }

// Row is an item with its key.
type Row struct {
	Key  Key
	Item Item
}

// Rows is one reply. It can be short or empty while Next is still set.
type Rows struct {
	Rows []Row
	Next Cursor
}

// Entries is one reply from the index; each entry is also the cursor after it.
// It can be short or empty while Next is still set.
type Entries struct {
	Entries []Cursor
	Next    Cursor
}

// ConditionError says that a write was refused because a condition was false.
type ConditionError struct {
	// Current is the item at the time of the refusal or later; nil if missing.
	Current Item
}

func (*ConditionError) Error() string { return "table: condition failed" }

// Refused returns the current item if err is a failed condition.
func Refused(err error) (Item, bool) {
	if refusal, ok := errors.AsType[*ConditionError](err); ok {
		return refusal.Current, true
	}
	return nil, false
}

// IgnoreRefusal is for writes whose failed condition means that someone else did the job.
func IgnoreRefusal(err error) error {
	if _, refused := Refused(err); refused {
		return nil
	}
	return err
}

// Errors that implementations wrap.
var (
	ErrThrottled   = errors.New("table: throttled")
	ErrTooLarge    = errors.New("table: item is larger than 400 KB")
	ErrNewerFormat = errors.New("table: item was written by a newer version of Sluice")
)

type stagedKey struct{}

// Staged marks a write that matters only once a later write by the same caller
// succeeds. A table that commits in order need not wait for it to reach disk.
func Staged(ctx context.Context) context.Context {
	return context.WithValue(ctx, stagedKey{}, true)
}

// IsStaged reports whether ctx came from Staged.
func IsStaged(ctx context.Context) bool { return ctx.Value(stagedKey{}) != nil }
