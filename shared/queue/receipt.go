package queue

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash"
	"hash/crc32"
	"time"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/compact"
	"github.com/sluice/sluice/shared/page"
)

// grant is what the receipts of one hold have in common.
type grant struct {
	child       int
	incarnation int64
	// ledger is where the hold was made, without its epoch's store.
	ledger page.Address
	// sheets is how many the ledger had then. If the hold moves, it is to a later one.
	sheets int
	owner  page.Token
	// packed and born let a first lease be acked without a read; packed is 0 for others.
	packed page.Packed
	born   time.Time
	// finished marks an at-most-once delivery, which needs no ack.
	finished bool
}

// A receipt is a grant, an offset, a MAC under the queue's secret, and a
// checksum with the queue's name. The checksum alone tells a foreign or mangled
// receipt from one of a queue that has been deleted with its secret.
type receipt struct {
	grant
	offset int
	signed []byte
	mac    []byte
}

const (
	macBytes      = 8
	checksumBytes = 4
	maxReceipt    = 512
)

func newGrant(dest *catalog.Record, ledger *page.Page, hold *page.Hold) grant {
	g := grant{child: dest.Child, incarnation: dest.Incarnation, ledger: ledger.Address, sheets: ledger.Sheets, owner: hold.Owner}
	// On a page that has handed holds over, this one will probably move too.
	if ledger.Sheets == 0 && hold.Packed() != 0 {
		g.packed, g.born = hold.Packed(), ledger.Born
	}
	g.ledger.Epoch.Store = 0
	return g
}

func (g grant) encode() compact.Writer {
	var w compact.Writer
	w.Int(int64(g.child)<<1 | map[bool]int64{true: 1}[g.finished])
	w.Int(g.incarnation)
	w.Int(g.ledger.Epoch.Generation)
	w.Text(g.ledger.Lane.String())
	w.Int(g.ledger.Number)
	w.Text(g.ledger.Sheet)
	w.Int(int64(g.sheets))
	w.Int(int64(g.owner))
	w.Int(int64(g.packed))
	w.Time(g.born)
	return w
}

// signer makes and checks the receipts of one queue.
type signer struct {
	mac  hash.Hash
	seed uint32
	sum  [sha256.Size]byte
}

func checksumSeed(ref catalog.Ref) uint32 { return crc32.ChecksumIEEE([]byte(ref.String())) }

func newSigner(dest *catalog.Record) *signer {
	return &signer{mac: hmac.New(sha256.New, dest.Secret()), seed: checksumSeed(dest.Ref)}
}

func (s *signer) macOf(signed []byte) []byte {
	s.mac.Reset()
	s.mac.Write(signed)
	return s.mac.Sum(s.sum[:0])[:macBytes]
}

func (s *signer) sign(grant compact.Writer, offset int) string {
	w := append(make(compact.Writer, 0, len(grant)+16), grant...)
	w.Int(int64(offset))
	w = append(w, s.macOf(w)...)
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(w, crc32.Update(s.seed, crc32.IEEETable, w)))
}

func (s *signer) verify(r *receipt) bool { return hmac.Equal(s.macOf(r.signed), r.mac) }

// parseReceipt returns a receipt and its queue: ref, or a child of ref.
func parseReceipt(text string, ref catalog.Ref, seed uint32) (receipt, catalog.Ref, bool) {
	if len(text) > maxReceipt {
		return receipt{}, ref, false
	}
	raw, err := base64.RawURLEncoding.Strict().DecodeString(text)
	if err != nil || len(raw) <= macBytes+checksumBytes {
		return receipt{}, ref, false
	}
	body, checksum := raw[:len(raw)-checksumBytes], binary.BigEndian.Uint32(raw[len(raw)-checksumBytes:])
	parsed := receipt{signed: body[:len(body)-macBytes], mac: body[len(body)-macBytes:]}
	r := compact.NewReader(parsed.signed)
	flags := r.UpTo(2*catalog.MaxChildren + 1)
	parsed.child, parsed.finished, parsed.incarnation = flags>>1, flags&1 == 1, r.Int()
	parsed.ledger.Epoch.Generation = r.Int()
	lane, laneOK := page.ParseLane(r.Text())
	parsed.ledger.Lane, parsed.ledger.Number, parsed.ledger.Sheet = lane, r.Int(), r.Text()
	parsed.sheets, parsed.owner = r.UpTo(1<<30), page.Token(r.Int())
	parsed.packed, parsed.born, parsed.offset = page.Packed(r.Int()), r.Time(), r.UpTo(page.OffsetLimit-1)
	if r.Close() != nil || !laneOK {
		return receipt{}, ref, false
	}
	if crc32.Update(seed, crc32.IEEETable, body) == checksum {
		return parsed, ref, true
	}
	child := ref.Child(parsed.child)
	return parsed, child, parsed.child > 0 && crc32.Update(checksumSeed(child), crc32.IEEETable, body) == checksum
}
