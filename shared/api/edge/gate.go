package edge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// Class picks a request's pool. Each class has its own, so that long polls and
// large publishes cannot keep out the acks that free their messages.
type Class int

// The classes.
const (
	Other Class = iota
	Lease
	Ack
	// Unverified is a signed request while its body, which the signature covers, is read.
	Unverified
)

const (
	slotBytes       = 256 << 10
	patience        = 2 * time.Second
	maxDiscardBytes = 64 << 20
)

// Limits say how many slots each pool has. A request takes one, and one more per
// 256 KiB of body. Zero means the default.
type Limits struct {
	Leases int // 1,024
	Acks   int // 256
	Others int // 256
	// AnswerBytes is shared by the large answers to leases, and as much again by those to reads. 64 MiB.
	AnswerBytes int
}

// Gate bounds the work in progress. As many requests as a pool has slots may
// wait briefly for one; the rest are refused at once.
type Gate struct {
	pools [Unverified + 1]pool
	// leased and read have a slot per smallAnswer.
	leased, read pool
}

type pool struct {
	size    int64
	slots   *semaphore.Weighted
	waiting atomic.Int64
}

// NewGate makes the pools.
func NewGate(limits Limits) *Gate {
	g := &Gate{}
	others := cmp.Or(limits.Others, 256)
	for class, size := range [...]int{Other: others, Lease: cmp.Or(limits.Leases, 1024), Ack: cmp.Or(limits.Acks, 256), Unverified: others} {
		g.pools[class].open(size)
	}
	answers := cmp.Or(limits.AnswerBytes, 64<<20) / smallAnswer
	g.leased.open(answers)
	g.read.open(answers)
	return g
}

func (p *pool) open(size int) { p.size, p.slots = int64(size), semaphore.NewWeighted(int64(size)) }

// Enter takes slots for a request with a body of this length, or -1 if that is
// unknown. Call leave once it is answered.
func (g *Gate) Enter(ctx context.Context, class Class, bodyBytes int64) (leave func(), err error) {
	if bodyBytes < 0 || bodyBytes > wire.MaxRequestBytes {
		bodyBytes = wire.MaxRequestBytes
	}
	p := &g.pools[class]
	weight := min(1+bodyBytes/slotBytes, p.size)
	if !p.slots.TryAcquire(weight) && !p.await(ctx, weight) {
		return nil, problem.New(problem.Overloaded, "the server has too many requests in progress and did nothing with this one; wait and send it again")
	}
	return func() { p.slots.Release(weight) }, nil
}

func (p *pool) await(ctx context.Context, weight int64) bool {
	defer p.waiting.Add(-1)
	if p.waiting.Add(1) > p.size {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return p.slots.Acquire(ctx, weight) == nil
}

// ReadBody reads the request's body, refusing one over wire.MaxRequestBytes.
func (x *Exchange) ReadBody() ([]byte, error) {
	r := x.Request
	if r.ContentLength > wire.MaxRequestBytes {
		return nil, tooLarge()
	}
	if r.Body == nil {
		return nil, nil
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(x.ResponseWriter, r.Body, wire.MaxRequestBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	}
	if err != nil {
		return nil, problem.New(problem.InvalidRequest, "the request's body stopped short or came too slowly; send it again")
	}
	return body.Bytes(), nil
}

// discardBody lets a client finish sending before it is refused. Many read no
// answer until they have, and would report a broken connection in its place.
func (x *Exchange) discardBody() {
	r := x.Request
	small := r.ContentLength >= 0 && r.ContentLength < slotBytes // net/http discards these itself.
	if small || r.Body == nil || r.Header.Get("Expect") != "" {
		return
	}
	_ = http.NewResponseController(x).SetReadDeadline(time.Now().Add(patience)) // Only a connection has one.
	_, _ = io.CopyN(io.Discard, r.Body, maxDiscardBytes)
}

func tooLarge() error {
	return problem.New(problem.TooLarge, "the request is larger than 4 MiB (%d bytes); split it into smaller batches", wire.MaxRequestBytes)
}
