// Package sample makes up shop orders, for the demo and the benchmark.
package sample

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const prefix = `{"seq":`

var (
	tenants   = strings.Fields("north south east west outlet wholesale online kiosk")
	countries = strings.Fields("DE FR GB US US US JP BR IN CA AU SE NL ES MX PL")
	channels  = strings.Fields("web web mobile mobile phone marketplace")
	qualities = strings.Fields(`red blue green black white small large steel oak linen wool ceramic folding cordless
		organic recycled vintage compact heavy outdoor waterproof handmade striped matte`)
	goods = strings.Fields(`kettle lamp chair table blanket jacket backpack notebook charger speaker bottle knife pan
		mirror shelf rug towel helmet tent drill cable monitor keyboard planter candle umbrella wallet clock`)
	words = strings.Fields(`please leave with neighbour at the side door ring twice gift wrap no invoice in box call before
		delivery after noon fragile second floor office closed on Friday replace damaged item from earlier order thanks`)
)

func pick(r *rand.Rand, from []string) string { return from[r.IntN(len(from))] }

// Order returns a JSON object of size bytes, or of about 100 if size is less.
// The same number gives the same order. It has fresh ids and amounts, so it
// compresses about as real records do.
func Order(seq, size int) []byte {
	r := rand.New(rand.NewPCG(uint64(seq), 1))
	out := fmt.Appendf(make([]byte, 0, size+128), `%s%d,"id":"%016x","tenant":%q,"country":%q,"total":%.2f`,
		prefix, seq, r.Uint64(), pick(r, tenants), pick(r, countries), 5+r.ExpFloat64()*120)
	const ending = len(`],"note":""}`)
	withinSize := func(longer []byte) bool { return len(longer)+ending <= size }
	placed := time.Unix(1_700_000_000+int64(seq)*7+r.Int64N(600), 0).UTC().Format(time.RFC3339)
	longer := fmt.Appendf(out, `,"customer":"c-%07d","channel":%q,"placedAt":%q,"trace":"%016x%016x","items":[`,
		r.IntN(5_000_000), pick(r, channels), placed, r.Uint64(), r.Uint64())
	if !withinSize(longer) {
		return append(out, '}')
	}
	for separator := ""; withinSize(longer); separator = "," {
		out = longer
		longer = appendItem(append(out, separator...), r)
	}
	for out = append(out, `],"note":"`...); len(out) < size; {
		out = append(append(out, pick(r, words)...), ' ')
	}
	return append(out[:size-len(`"}`)], `"}`...)
}

// appendItem does without fmt, which would take an eighth of a benchmark's processor time.
func appendItem(out []byte, r *rand.Rand) []byte {
	out = append(out, `{"sku":"`...)
	for sku, shift := r.Uint32(), 28; shift >= 0; shift -= 4 {
		out = append(out, "0123456789ABCDEF"[sku>>shift&15])
	}
	for _, text := range [...]string{`","name":"`, pick(r, qualities), " ", pick(r, goods), `","quantity":`} {
		out = append(out, text...)
	}
	out = append(strconv.AppendInt(out, int64(1+r.IntN(5)), 10), `,"price":`...)
	out = strconv.AppendInt(out, int64(1+r.IntN(200)), 10)
	cents := byte(r.IntN(100))
	return append(out, '.', '0'+cents/10, '0'+cents%10, '}')
}

// Noise returns size bytes that do not compress, after a number that Seq reads.
func Noise(seq, size int) []byte {
	r := rand.New(rand.NewPCG(uint64(seq), 2))
	out := fmt.Appendf(make([]byte, 0, size+32), "%s%d,", prefix, seq)
	least := len(out)
	for len(out) < size {
		out = binary.LittleEndian.AppendUint64(out, r.Uint64())
	}
	return out[:max(size, least)]
}

// Seq returns the number that Order or Noise was given.
func Seq(record []byte) (int, bool) {
	rest, ours := bytes.CutPrefix(record, []byte(prefix))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	seq, err := strconv.Atoi(string(digits))
	return seq, ours && err == nil
}
