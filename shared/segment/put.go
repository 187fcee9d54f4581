package segment

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/table"
)

// Store reads and writes segments.
type Store struct {
	table  table.Table
	cipher Cipher
	random func() uint64
	cache  *cache
}

// NewStore keeps up to cacheBytes of decoded messages in memory. The cipher may be nil.
func NewStore(t table.Table, cipher Cipher, random func() uint64, cacheBytes int) *Store {
	return &Store{table: t, cipher: cipher, random: random, cache: newCache(cacheBytes)}
}

// NewID makes an id that no other attempt knows.
func (s *Store) NewID() ID { return ID(randomText(s.random, idLength)) }

// Draft is a segment to store. Without Messages it has no bodies, and stands for Count.
type Draft struct {
	Record
	Messages []Message
	At       time.Time
	Binding  string
	Encrypt  bool
	// Reusable is for an id made from a user's key, which is free again after Until.
	Reusable bool
}

// Put stores a draft unless its id stands for a record already. It returns the
// record that won, and whether that is the draft.
func (s *Store) Put(ctx context.Context, draft Draft) (Record, bool, error) {
	draft.Nonce = randomText(s.random, nonceLength)
	var parts [][]byte
	if len(draft.Messages) == 0 {
		draft.Kind = NoBodies
	} else {
		var err error
		if draft.Shape, parts, err = s.pack(ctx, &draft); err != nil {
			return Record{}, false, err
		}
	}
	const attempts = 8
	for range attempts {
		occupant, err := s.write(ctx, draft.Record, parts)
		if err != nil || occupant == nil {
			return draft.Record, true, err
		}
		if !draft.Reusable {
			if record, kept, err := s.keep(ctx, decodeRecord(draft.ID, occupant), draft); err != nil || kept {
				return record, false, err
			}
			continue
		}
		record, live, err := s.standing(ctx, draft.ID, occupant, draft.At)
		if err != nil || live {
			return record, false, err
		}
		if record, won, err := s.supersede(ctx, draft.Record, parts, occupant); err != nil || won {
			return record, true, err
		}
	}
	return Record{}, false, errors.New("segment id is contended")
}

// keep renews a record that is taken up well after it was made, as by a move that was long
// unfinished. Otherwise it could be erased just before its reference lands, or before the next attempt.
func (s *Store) keep(ctx context.Context, record Record, draft Draft) (Record, bool, error) {
	const slack = time.Minute
	if draft.At.Before(record.Until) && draft.Until.Sub(record.Until) < slack {
		return record, true, nil
	}
	update := table.Update{Conditions: record.unchanged()}
	update.Do(table.Set(attrUntil, table.Int(compact.Millis(draft.Until))))
	if record.Window == "" {
		_, sortKey := expiryEntry(record.ID, draft.Until)
		update.Do(table.Set(table.AttrIndexSK, sortKey))
	}
	_, err := s.table.Update(table.Staged(ctx), record.ID.key(), update)
	record.Until = draft.Until
	return record, err == nil, table.IgnoreRefusal(err)
}

// write returns the item that is in the way, if one is. The record goes last,
// so whoever finds it knows that the segment is whole.
func (s *Store) write(ctx context.Context, record Record, parts [][]byte) (table.Item, error) {
	ctx = table.Staged(ctx)
	head := record.item()
	var chunks []table.Row
	for p, stored := range parts {
		pieces := slices.Collect(slices.Chunk(stored, chunkBytes))
		for c, piece := range pieces {
			item := head
			if p > 0 || c > 0 {
				item = table.Item{attrNonce: head[attrNonce], attrUntil: head[attrUntil]}
				if record.Owner != "" {
					item[table.AttrOwner] = head[table.AttrOwner]
				}
				chunks = append(chunks, table.Row{Key: record.chunkKey(p, c), Item: item})
			}
			item[attrBody] = table.Bytes(piece)
			if c == 0 && len(pieces) > 1 {
				item[attrChunks] = table.Int(int64(len(pieces)))
			}
		}
	}
	if err := fan.Each(ctx, len(chunks), func(i int) error { return s.table.Put(ctx, chunks[i].Key, chunks[i].Item) }); err != nil {
		return nil, err
	}
	err := s.table.Put(ctx, record.ID.key(), head, table.NoItem())
	occupant, refused := table.Refused(err)
	switch {
	case !refused:
		return nil, err
	case occupant == nil:
		return nil, errors.New("segment was erased while it was being stored")
	case occupant[attrNonce].Text() == record.Nonce: // our own write, sent twice
		return nil, nil
	}
	return occupant, s.eraseChunks(ctx, record.Ref)
}

// supersede reuses an id whose time is up. The old bodies may still be waiting
// in a queue, so the new ones get a fresh id and the old item points to it.
func (s *Store) supersede(ctx context.Context, record Record, parts [][]byte, occupant table.Item) (Record, bool, error) {
	key := record.ID.key()
	record.ID = s.NewID()
	if inTheWay, err := s.write(ctx, record, parts); err != nil || inTheWay != nil {
		return Record{}, false, err
	}
	alias := table.String(string(record.ID))
	_, err := s.table.Update(ctx, key, table.Update{
		Actions: []table.Action{table.Set(attrAlias, alias), table.Set(attrAliasUntil, table.Int(compact.Millis(record.Until)))},
		// Of two publishes that both found the id expired, only one may take it.
		Conditions: []table.Condition{table.Equal(attrNonce, occupant[attrNonce]), table.Equal(attrAlias, occupant[attrAlias])},
	})
	if current, refused := table.Refused(err); !refused || current[attrAlias].Equal(alias) {
		return record, true, table.IgnoreRefusal(err)
	}
	// The loser's segment is left for Collect.
	return Record{}, false, nil
}
