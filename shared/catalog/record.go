package catalog

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// A destination is one item, its head. The settings are in it, so the read that
// every request makes anyway also shows every edit at once.
const (
	attrIncarnation = "inc"
	attrVersion     = "ver"
	attrCreated     = "created"
	attrSecret      = "secret"
	attrSettings    = "cfg"   // those that were set, as JSON; on a child, its base's
	attrOverrides   = "own"   // on a child: the few that it set itself
	attrLimit       = "limit" // the project's capacityLimit
	attrBase        = "base"
	attrChild       = "child"
	attrFollows     = "follows" // on a child: the incarnation and version of the base that it copied
	attrMostKids    = "kids"    // the most children that it ever had
	attrDeadOf      = "deadOf"
	attrDeleted     = "deleted"
	attrPast        = "past"

	headPrefix     = "q:"
	annexPrefix    = "a:"
	headsPartition = "heads"
)

// Record is a destination as it was read. It is immutable.
type Record struct {
	wire.Destination
	Ref Ref
	// Annex is a partition key for other packages' items about this incarnation
	// of the destination. Retention erases it once the destination is deleted.
	Annex string
	// Incarnation is random, and new each time that the name is created.
	Incarnation int64
	// Version rises with every edit.
	Version int64
	// Child is a child queue's number, and otherwise 0.
	Child int
	// Draining marks a child that its base no longer wants.
	Draining bool
	// Deleted marks a head that stays only until its messages are erased.
	Deleted bool
	Head    page.Head
	item    table.Item
}

// Store reads and changes the catalog.
type Store struct {
	table  table.Table
	clock  clock.Clock
	random func() uint64
}

// NewStore returns a store on a table.
func NewStore(t table.Table, c clock.Clock, random func() uint64) *Store {
	return &Store{table: t, clock: c, random: random}
}

// Key is the key of the destination's head.
func (r Ref) Key() table.Key { return table.Key{PK: headPrefix + r.String(), SK: "."} }

func (r Ref) annex(incarnation int64) string {
	return annexPrefix + r.String() + "#" + strconv.FormatInt(incarnation, 36)
}

// AnnexOwner returns the destination that an annex belongs to.
func AnnexOwner(annex string) (Ref, bool) {
	name, isAnnex := strings.CutPrefix(annex, annexPrefix)
	name, _, _ = strings.Cut(name, "#")
	ref, ok := ParseRef(name)
	return ref, isAnnex && ok
}

// Decode interprets a head item. A missing one gives nil.
func Decode(ref Ref, item table.Item) (*Record, error) {
	if item == nil {
		return nil, nil
	}
	r := &Record{
		Destination: wire.Destination{
			Name: ref.Name, Project: ref.Project, Kind: ref.Kind, Base: item[attrBase].Text(),
			DeadLetterOf: item[attrDeadOf].Text(), CreatedAt: compact.FromMillis(item[attrCreated].Int()),
		},
		Ref: ref, Annex: ref.annex(item[attrIncarnation].Int()), Incarnation: item[attrIncarnation].Int(),
		Version: item[attrVersion].Int(), Child: int(item[attrChild].Int()), Deleted: item[attrDeleted].Exists(), item: item,
	}
	err := r.resolveSettings()
	if err == nil {
		r.Head, err = r.HeadAt(item[page.AttrGeneration].Int())
	}
	if err != nil {
		return nil, fmt.Errorf("head of %s: %w", ref, err)
	}
	return r, nil
}

// Live reports whether the destination exists. The record may be nil.
func (r *Record) Live() bool { return r != nil && !r.Deleted }

// HeadAt returns the lanes of the current generation or of a purged one.
func (r *Record) HeadAt(generation int64) (page.Head, error) {
	return page.DecodeHead(r.Ref.Key(), r.item, generation, r.Annex)
}

// Secret signs the destination's receipts.
func (r *Record) Secret() []byte { return r.item[attrSecret].Bytes() }

// Family names the base of a child, and otherwise the destination itself.
func (r *Record) Family() Ref {
	if r.Base != "" {
		return Queue(r.Project, r.Base)
	}
	return r.Ref
}

// Read returns a head, deleted or not, or nil.
func (s *Store) Read(ctx context.Context, ref Ref) (*Record, error) {
	if !ref.possible() {
		return nil, nil
	}
	item, err := s.table.Get(ctx, ref.Key(), table.Strong)
	if err != nil {
		return nil, err
	}
	return Decode(ref, item)
}

// Get returns a destination that exists, or the refusal for one that does not.
func (s *Store) Get(ctx context.Context, ref Ref) (*Record, error) {
	record, err := s.Read(ctx, ref)
	if err == nil && !record.Live() {
		return nil, ref.NotFound()
	}
	return record, err
}

// ReadAll is Read for many heads in one call.
func (s *Store) ReadAll(ctx context.Context, refs []Ref) ([]*Record, error) {
	return table.DecodeAll(ctx, s.table, refs, Decode)
}

// change updates a head whose settings nobody has edited since it was read.
// If it is refused, it returns false and the head as it is now.
func (s *Store) change(ctx context.Context, r *Record, update table.Update) (*Record, bool, error) {
	update.If(table.Equal(attrIncarnation, r.item[attrIncarnation]), table.Equal(attrVersion, r.item[attrVersion]))
	old, err := s.table.Update(ctx, r.Ref.Key(), update)
	if current, refused := table.Refused(err); refused {
		record, err := Decode(r.Ref, current)
		return record, false, err
	}
	if err != nil {
		return nil, false, err
	}
	record, err := Decode(r.Ref, update.Apply(old))
	return record, true, err
}
