// Package compact reads and writes runs of varints and length-prefixed bytes.
// Stored records use it because DynamoDB bills every started kilobyte.
package compact

import (
	"encoding/binary"
	"errors"
	"time"
)

// ErrMalformed says that the bytes are not what the reader expected.
var ErrMalformed = errors.New("malformed record")

// Writer appends fields to itself.
type Writer []byte

// Int writes a number; small non-negative ones are shortest.
func (w *Writer) Int(n int64) { *w = binary.AppendUvarint(*w, uint64(n)) }

// Bytes writes a length and the bytes.
func (w *Writer) Bytes(b []byte) {
	w.Int(int64(len(b)))
	*w = append(*w, b...)
}

// Text writes a length and the string.
func (w *Writer) Text(s string) {
	w.Int(int64(len(s)))
	*w = append(*w, s...)
}

// Time writes a time to the millisecond.
func (w *Writer) Time(t time.Time) { w.Int(Millis(t)) }

// Millis is Unix time in milliseconds, with 0 for the zero time.
func Millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// FromMillis undoes Millis.
func FromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}

// Reader takes fields in order. After a fault it returns zeros, and Close reports it.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader reads data, which the results of Bytes go on sharing.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Int reads a number.
func (r *Reader) Int() int64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[size:]
	return int64(n)
}

// UpTo reads a number from 0 to limit.
func (r *Reader) UpTo(limit int) int {
	n := r.Int()
	if n < 0 || n > int64(limit) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Count reads how many elements follow, each of a byte or more.
func (r *Reader) Count() int { return r.UpTo(max(len(r.rest)-1, 0)) }

// Bytes reads a run of bytes, which is never nil.
func (r *Reader) Bytes() []byte {
	n := r.Count()
	if n > len(r.rest) {
		r.Fail()
	}
	if r.failed {
		return []byte{}
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Time reads a time.
func (r *Reader) Time() time.Time { return FromMillis(r.Int()) }

// More reports whether bytes remain.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Fail marks the record as malformed.
func (r *Reader) Fail() { r.rest, r.failed = nil, true }

// Close reports a fault, or bytes left over.
func (r *Reader) Close() error {
	if r.failed || r.More() {
		return ErrMalformed
	}
	return nil
}
