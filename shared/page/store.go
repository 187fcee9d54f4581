package page

import (
	"context"
	"errors"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/table"
)

// Store reads and changes pages and lanes. All its reads are strong.
type Store struct {
	table  table.Table
	clock  clock.Clock
	random func() uint64
}

// NewStore returns a store on a table.
func NewStore(t table.Table, c clock.Clock, random func() uint64) *Store {
	return &Store{table: t, clock: c, random: random}
}

// ErrContended says that others kept winning a race. Trying again is safe.
var ErrContended = errors.New("page is contended")

// MaxAttempts bounds every loop that retries after losing a race.
const MaxAttempts = 64

// NewToken returns a random token.
func (s *Store) NewToken() Token { return Token(s.random()) }

func (s *Store) newNonce() table.Value { return table.Int(int64(s.random()>>16) | 1) }

// Read returns nil for a page that is erased or not yet made.
func (s *Store) Read(ctx context.Context, address Address) (*Page, error) {
	item, err := s.table.Get(ctx, address.Key(), table.Strong)
	if err != nil {
		return nil, err
	}
	return Decode(address, item)
}

// ReadAll is Read for many pages in one call.
func (s *Store) ReadAll(ctx context.Context, addresses []Address) ([]*Page, error) {
	return table.DecodeAll(ctx, s.table, addresses, Decode)
}

// Run lists the pages of a lane from first's number up to, but not including, end.
func Run(first Address, end int64) []Address {
	var addresses []Address
	for number := first.Number; number < end; number++ {
		addresses = append(addresses, first.At(number))
	}
	return addresses
}

// Addresses lists the pages that index entries point to.
func Addresses(entries []table.Cursor) []Address {
	addresses := make([]Address, 0, len(entries))
	for _, e := range entries {
		if address, ok := AddressOf(e.Key); ok {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// outcome is a page around one conditional write.
type outcome struct {
	// before is nil if the write was refused.
	before table.Item
	// now is the page after the write, or as the refusal found it: nil if missing.
	now *Page
}

func (o outcome) applied() bool { return o.before != nil }

func (s *Store) update(ctx context.Context, address Address, update table.Update) (outcome, error) {
	update.Do(table.Add(attrRevision, table.Int(1)))
	old, err := s.table.Update(ctx, address.Key(), update)
	if current, refused := table.Refused(err); refused {
		p, err := Decode(address, current)
		return outcome{now: p}, err
	}
	if err != nil {
		return outcome{}, err
	}
	after, err := Decode(address, update.Apply(old))
	return outcome{before: old, now: after}, err
}
