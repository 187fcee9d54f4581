package page_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/page"
	"github.com/sluice/sluice/shared/table"
)

// FuzzMessageID requires that a message has only one spelling of its id.
func FuzzMessageID(f *testing.F) {
	for _, id := range []string{"1z-0-r0-0-0", "1z-2-d255-a-6bj", "1z-0-k0123456789abcdef-f31d37i4dgnn-4", "1z-0-r00-0-0", "1z-0-r0-0--1", "----", ""} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if at, ok := page.ParsePosition(id); ok {
			require.Equal(t, id, at.String())
			require.Less(t, at.Offset, page.OffsetLimit)
			require.NoError(t, at.Page.Key().Check())
		}
	})
}

// FuzzStoredPage requires that a damaged page is refused, or is safe to read all through.
func FuzzStoredPage(f *testing.F) {
	const token = "AAAAAAAAAAE"
	hold := []byte("\x01\x05\x01\x00\x00\x02\x01\x05")
	f.Add(int64(9), int64(6), int64(9<<13), int64(2<<13), int64(1), hold, []byte("\x05\x01\x01"), append([]byte{7}, hold...))
	f.Add(int64(9), int64(10), int64(-1), int64(-1), int64(-1), []byte{}, []byte{}, []byte{})
	f.Fuzz(func(t *testing.T, count, next, entry, lease, left int64, general, skipped, outbox []byte) {
		for _, lane := range []page.Lane{{Kind: page.Ready}, page.KeyedLane("k")} {
			p, err := page.Decode(page.Address{Lane: lane}, table.Item{
				"c": table.Int(count), "x": table.Int(next), "k": table.Bytes(skipped), "o": table.Bytes(outbox), "S0123456789abcdef": table.Int(entry),
				"H" + token: table.Int(lease), "L" + token: table.IntSet(left), "GAAAAAAAAAAI": table.Bytes(general),
			})
			if err != nil {
				continue
			}
			require.Len(t, p.Waiting(), p.WaitingCount())
			for offset, place := range (page.Tree{p, p}).Held() {
				require.True(t, place.Hold.Offsets.Has(offset))
				if found := p.EntryAt(offset); found.Count > 0 {
					require.Positive(t, found.MaxWeight())
					require.Less(t, offset-found.Start, found.Count)
				}
				p.Change(time.Time{}).Consume(offset, place.Hold)
			}
			p.FirstInLine()
		}
	})
}
