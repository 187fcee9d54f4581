package catalog

import (
	"context"

	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/table"
)

const (
	attrLinkPK = "linkPK"
	attrLinkSK = "linkSK"
)

// link notes in an annex that it owns an item elsewhere, to be erased with it.
func (s *Store) link(ctx context.Context, annex string, owned table.Key) error {
	key := table.Key{PK: annex, SK: "link/" + owned.PK + "/" + owned.SK}
	return s.table.Put(ctx, key, table.Item{attrLinkPK: table.String(owned.PK), attrLinkSK: table.String(owned.SK)})
}

// EraseAnnex deletes a stretch of a deleted destination's annex, and reports whether more may remain.
func (s *Store) EraseAnnex(ctx context.Context, annex string) (bool, error) {
	var found table.Rows
	for span := (table.Span{Partition: annex, Limit: 1000}); len(found.Rows) == 0; span.After = found.Next {
		var err error
		if found, err = s.table.Query(ctx, span); err != nil {
			return false, err
		}
		if found.Next.IsZero() {
			break
		}
	}
	return !found.Next.IsZero(), fan.Each(ctx, len(found.Rows), func(i int) error {
		row := found.Rows[i]
		if owned := (table.Key{PK: row.Item[attrLinkPK].Text(), SK: row.Item[attrLinkSK].Text()}); owned.PK != "" {
			// A later queue of the same name may own it by now.
			err := s.table.Delete(ctx, owned, table.Equal(table.AttrOwner, table.String(annex)))
			if err := table.IgnoreRefusal(err); err != nil {
				return err
			}
		}
		return s.table.Delete(ctx, row.Key)
	})
}
