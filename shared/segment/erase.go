package segment

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/table"
)

// Grace is how long a record outlives its Until. A publish that began in time
// gives up well before then, so it never finds its own work erased.
const Grace = 2 * time.Minute

// ExpiryShards spreads the index entries of records without bodies, since one
// index partition takes only 1,000 writes a second.
const ExpiryShards = 8

func expiryPartition(shard int) string { return "e:" + strconv.Itoa(shard) }

func expiryEntry(id ID, until time.Time) (partition, sortKey table.Value) {
	return table.String(expiryPartition(int(id[0]) % ExpiryShards)), table.String(table.TimeKey(until))
}

// Expiring adds to another package's item what makes EraseExpired delete it after a time.
func Expiring(item table.Item, name string, until time.Time) table.Item {
	item[attrUntil] = table.Int(compact.Millis(until))
	item[table.AttrIndexPK], item[table.AttrIndexSK] = expiryEntry(Derive(name), until)
	return item
}

// lapsed holds once no retry can need the item.
func lapsed(now time.Time) []table.Condition {
	cutoff := table.Int(compact.Millis(now.Add(-Grace)))
	return []table.Condition{
		table.AtMost(attrUntil, cutoff),
		table.Any(table.Absent(attrAliasUntil), table.AtMost(attrAliasUntil, cutoff)),
	}
}

// Erase removes a segment whose reference landed at landing, on a page whose
// name starts with pagePrefix. A record that retries still need stays, without its bodies.
func (s *Store) Erase(ctx context.Context, ref Ref, pagePrefix, landing string, now time.Time) error {
	// A retry that raced with a purge may have moved the segment on to the next
	// generation, and the id may have been used again.
	ours := []table.Condition{
		table.Equal(attrNonce, table.String(ref.Nonce)),
		table.AtLeast(attrWindow, table.String(pagePrefix)),
		table.AtMost(attrWindow, table.String(pagePrefix+"~")),
	}
	return s.remove(ctx, ref, ours, lapsed(now), landing)
}

// Withdraw removes a segment whose reference can no longer land, unless its window has moved.
func (s *Store) Withdraw(ctx context.Context, record Record) error {
	return s.remove(ctx, record.Ref, record.unchanged(), []table.Condition{table.Absent(attrAlias)}, "")
}

// remove deletes a record that is ours and unneeded, and strips one that is only ours.
func (s *Store) remove(ctx context.Context, ref Ref, ours, unneeded []table.Condition, landing string) error {
	err := s.table.Delete(table.Staged(ctx), ref.ID.key(), append(unneeded, ours...)...)
	if current, refused := table.Refused(err); refused {
		return s.strip(ctx, ref, current, ours, landing)
	}
	if err != nil {
		return err
	}
	return s.eraseChunks(ctx, ref)
}

// strip erases the bodies of a record that has to stay.
func (s *Store) strip(ctx context.Context, ref Ref, current table.Item, ours []table.Condition, landing string) error {
	if table.Holds(current, ours) {
		partition, sortKey := expiryEntry(ref.ID, compact.FromMillis(max(current[attrUntil].Int(), current[attrAliasUntil].Int())))
		update := table.Update{Conditions: ours}
		update.Do(table.Remove(attrBody), table.Remove(attrChunks), table.Remove(attrWindow),
			table.Set(attrLanding, table.String(landing)),
			table.Set(table.AttrIndexPK, partition), table.Set(table.AttrIndexSK, sortKey))
		_, err := s.table.Update(table.Staged(ctx), ref.ID.key(), update)
		var refused bool
		if current, refused = table.Refused(err); err != nil && !refused {
			return err
		}
	}
	if current[attrNonce].Text() == ref.Nonce && current[attrWindow].Exists() {
		return nil // it moved on, and is in use
	}
	return s.eraseChunks(ctx, ref)
}

func (s *Store) eraseChunks(ctx context.Context, ref Ref) error {
	if ref.Kind != InTable {
		return nil
	}
	chunks := 1
	if ref.chunked {
		chunks = min(maxChunks, ref.perPart()*ref.MaxWeight()/chunkBytes+2)
	}
	return fan.Each(ctx, ref.parts()*chunks-1, func(i int) error {
		return s.table.Delete(table.Staged(ctx), ref.chunkKey((i+1)/chunks, (i+1)%chunks))
	})
}

// EraseExpired deletes up to limit of one shard's records that have no bodies
// and that no retry can need. It reports whether more may remain.
func (s *Store) EraseExpired(ctx context.Context, shard, limit int, now time.Time) (bool, error) {
	span := table.Span{Partition: expiryPartition(shard), To: table.TimeKey(now.Add(-Grace))}
	due, err := table.FirstEntries(ctx, s.table, span, limit)
	if err != nil {
		return false, err
	}
	return !due.Next.IsZero(), fan.Each(ctx, len(due.Entries), func(i int) error {
		key := due.Entries[i].Key
		err := s.table.Delete(ctx, key, append(lapsed(now), table.Absent(attrWindow))...)
		current, refused := table.Refused(err)
		if !refused || !current[attrAliasUntil].Exists() || current[attrWindow].Exists() {
			return table.IgnoreRefusal(err)
		}
		// The id was used again meanwhile, so it comes up again later.
		later := table.String(table.TimeKey(compact.FromMillis(current[attrAliasUntil].Int())))
		_, err = s.table.Update(ctx, key, table.Update{Actions: []table.Action{table.Set(table.AttrIndexSK, later)}})
		return table.IgnoreRefusal(err)
	})
}

// Collect erases a scanned item if a failed publish left it behind before
// cutoff. landed must say whether a record's reference is on a page, and make
// sure that it never will be if it is not.
func (s *Store) Collect(ctx context.Context, row table.Row, cutoff time.Time, landed func(Record) (bool, error)) (bool, error) {
	if !compact.FromMillis(row.Item[attrUntil].Int()).Before(cutoff) {
		return false, nil
	}
	if name, isChunk := strings.CutPrefix(row.Key.PK, chunkPrefix); isChunk {
		id := ID(name[:min(idLength, len(name))])
		record, err := s.table.Get(ctx, id.key(), table.Strong)
		if err != nil || record[attrNonce].Equal(row.Item[attrNonce]) && record[attrWindow].Exists() {
			return false, err
		}
		return true, s.table.Delete(ctx, row.Key)
	}
	record := decodeRecord(ID(strings.TrimPrefix(row.Key.PK, recordPrefix)), row.Item)
	if record.Window == "" {
		return false, nil
	}
	if found, err := landed(record); err != nil || found {
		return false, err
	}
	return true, s.Withdraw(ctx, record)
}
