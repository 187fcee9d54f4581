package upload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/sluice/sluice/cmd/sluice/internal/records"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

const (
	// linger is how long a record of a live stream waits for more.
	linger = 100 * time.Millisecond
	// readAhead is how many records are parsed before they are wanted. Each may have 1 MiB.
	readAhead = 16
)

// batch is consecutive records.
type batch struct {
	first    int64
	messages []wire.Outgoing
	lines    []int
	// repeat says that an earlier run sent it, and saw no answer.
	repeat bool
}

func (b batch) span() Span {
	return Span{From: b.lines[0], To: b.lines[len(b.lines)-1], Records: int64(len(b.lines)), first: b.first}
}

// entry describes the batch for the journal. The digest covers the whole request.
func (b batch) entry(spread bool) (entry, error) {
	// Bodies are hashed in place, as a copy of the request would double the memory in use.
	digest, bodiless := sha256.New(), slices.Clone(b.messages)
	for i := range bodiless {
		digest.Write(bodiless[i].Body)
		digest.Write([]byte{0})
		bodiless[i].Body = nil
	}
	rest, err := wire.Marshal(wire.PublishRequest{Messages: bodiless, Spread: spread})
	digest.Write(rest)
	return entry{First: b.first, Count: len(b.messages), Digest: hex.EncodeToString(digest.Sum(nil)[:16])}, err
}

// cutter deals records into batches.
type cutter struct {
	incoming <-chan records.Record
	// ended is why incoming closed: io.EOF, or the reading's error.
	ended *error
	// returned were taken and put back, and come first.
	returned []records.Record
	position int64
	live     bool
}

// newCutter reads in the background, as a read of standard input cannot be interrupted.
func newCutter(ctx context.Context, source iter.Seq2[records.Record, error], live bool) *cutter {
	incoming, ended := make(chan records.Record, readAhead), io.EOF
	go func() {
		defer close(incoming)
		for record, err := range source {
			if err != nil {
				ended = err
				return
			}
			select {
			case incoming <- record:
			case <-ctx.Done():
				ended = ctx.Err()
				return
			}
		}
	}()
	return &cutter{incoming: incoming, ended: &ended, live: live}
}

// take returns the next record. It reports false at an error, and when timeout fires.
func (c *cutter) take(ctx context.Context, timeout <-chan time.Time) (records.Record, bool, error) {
	if len(c.returned) > 0 {
		record := c.returned[0]
		c.returned = c.returned[1:]
		return record, true, nil
	}
	select {
	case record, open := <-c.incoming:
		if !open {
			return record, false, *c.ended
		}
		return record, true, nil
	case <-timeout:
		return records.Record{}, false, nil
	case <-ctx.Done():
		return records.Record{}, false, ctx.Err()
	}
}

// cut returns up to limit records, and any error that came after them. If exact, it does not stop for a pause in the input.
func (c *cutter) cut(ctx context.Context, limit int, exact bool) (batch, error) {
	var gathered client.Batch
	var timeout <-chan time.Time
	var failure error
	b := batch{first: c.position}
	for len(b.lines) < limit {
		record, ok, err := c.take(ctx, timeout)
		if failure = err; !ok {
			break
		}
		if !gathered.Add(record.Message) {
			c.returned = append([]records.Record{record}, c.returned...)
			break
		}
		if b.lines = append(b.lines, record.Line); c.live && !exact && timeout == nil {
			timeout = time.After(linger)
		}
	}
	b.messages, c.position = gathered.Messages, c.position+int64(len(b.lines))
	return b, failure
}

// putBack undoes the latest cut.
func (c *cutter) putBack(b batch) {
	again := make([]records.Record, len(b.lines), len(b.lines)+len(c.returned))
	for i, line := range b.lines {
		again[i] = records.Record{Line: line, Message: b.messages[i]}
	}
	c.returned, c.position = append(again, c.returned...), b.first
}
