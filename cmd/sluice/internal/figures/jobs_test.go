package figures_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/sample"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/wire"
)

// Each job times a feature's work and checks what came of it. Its methods are about q unless they name a queue.

type publisher interface {
	publish(to catalog.Ref, messages []wire.Outgoing, perRequest int)
}

type consumer interface {
	// take leases once, acks, and returns the messages.
	take(most int) []wire.Message
}

func publishingSingly(shape shape) job {
	return through(func(s *scene, via publisher) {
		messages := s.messages(shape)
		s.timed(func() { via.publish(q, messages, 1) })
		s.requirePending(q.Name, s.size)
	})
}

func (s *scene) takeAll(want int, take func() []wire.Message) (taken []wire.Message) {
	for len(taken) < want {
		some := take()
		require.NotEmpty(s.t, some, "after %d of %d", len(taken), want)
		taken = append(taken, some...)
	}
	return taken
}

func seq(m wire.Message) int {
	n, _ := sample.Seq(m.Body)
	return n
}

// ordering compares two messages of one key, as cmp.Compare does, by when they are due.
type ordering func(a, b wire.Message) int

func inAnyOrder(_, _ wire.Message) int { return 0 }

func inPublishOrder(a, b wire.Message) int { return seq(a) - seq(b) }

func highestOfTenFirst(a, b wire.Message) int { return cmp.Or(seq(b)%10-seq(a)%10, seq(a)-seq(b)) }

func (s *scene) requireEachOnce(taken []wire.Message, rule ordering) {
	last := map[string]wire.Message{}
	for _, message := range taken {
		if before, seen := last[message.Key]; seen && rule(before, message) > 0 {
			s.t.Fatalf("message %d came before %d", seq(before), seq(message))
		}
		last[message.Key] = message
	}
	slices.SortFunc(taken, inPublishOrder)
	require.Len(s.t, taken, s.size)
	for n, message := range taken {
		require.Equal(s.t, order(n), []byte(message.Body))
	}
	s.requirePending(q.Name, 0)
}

var leasingSingly = through(func(s *scene, via consumer) {
	var taken []wire.Message
	s.timed(func() { taken = s.takeAll(s.size, func() []wire.Message { return via.take(1) }) })
	s.requireEachOnce(taken, inPublishOrder)
})

// cycling publishes every message, and then leases and acks them, in batches.
func cycling(shape shape, rule ordering) job {
	return through(func(s *scene, via interface {
		publisher
		consumer
	}) {
		messages := s.messages(shape)
		var taken []wire.Message
		s.timed(func() {
			via.publish(q, messages, batch)
			if messages[0].DelaySeconds != nil {
				s.clock.skip(longestDelay + time.Second)
			}
			taken = s.takeAll(s.size, func() []wire.Message { return via.take(batch) })
		})
		s.requireEachOnce(taken, rule)
	})
}

var working = through(func(s *scene, via interface{ work() }) {
	s.timed(via.work)
	require.EqualValues(s.t, s.size, s.figures(q.Name).Consumed)
})

var leasingATenth = through(func(s *scene, via interface {
	lease(wire.LeaseRequest) wire.LeaseResult
}) {
	want, result := (s.size+9)/10, wire.LeaseResult{}
	s.timed(func() {
		s.takeAll(want, func() []wire.Message {
			result = via.lease(wire.LeaseRequest{Max: batch, Filter: "body.seq % 10 == 0", Cursor: result.Cursor})
			return result.Messages
		})
	})
	s.requirePending(q.Name, s.size-want)
})

func fanningOut(perRequest int, shape shape) job {
	return through(func(s *scene, via publisher) {
		messages := s.messages(shape)
		s.timed(func() { via.publish(events, messages, perRequest) })
		for _, name := range queueNames(subscribers) {
			s.requirePending(name, s.size)
		}
	}).not("SQS")
}

type browser interface{ browse(filter string) int }

var browsing = through(func(s *scene, via browser) {
	s.requireCount(s.size, func() int { return via.browse("") })
})

var searching = through(func(s *scene, via browser) {
	s.requireCount(1, func() int { return via.browse(fmt.Sprint("body.seq == ", s.size-1)) })
})

var viewing = through(func(s *scene, via interface{ viewDead(by, then string) int }) {
	s.requireCount(s.size, func() int { return via.viewDead("body.tenant", "body.country") })
})

var redriving = through(func(s *scene, via interface{ redrive() }) {
	s.timed(via.redrive)
	s.requirePending(q.Name, s.size)
	s.requirePending(q.DeadLetters().Name, 0)
})

var replaying = through(func(s *scene, via interface{ replay() }) {
	s.timed(via.replay)
	s.requirePending(q.Name, s.size)
})

var counting = through(func(s *scene, via interface{ pending() int }) { s.requireCount(s.size, via.pending) })

func purging(names func(*scene) []string) job {
	return through(func(s *scene, via interface{ purge(queues []string) }) {
		s.timed(func() { via.purge(names(s)) })
		for _, name := range names(s) {
			s.requirePending(name, 0)
		}
	})
}

func theQueue(*scene) []string { return []string{q.Name} }

func everyQueue(s *scene) []string { return queueNames(s.size) }

var erasing = through(func(s *scene, via interface{ maintain() }) {
	s.clock.skip(time.Hour)
	s.timed(via.maintain)
	require.Less(s.t, len(s.Contents(s.t)), 30, "rows left in the table")
})

func importing(name string, content func(*scene) []byte) job {
	return through(func(s *scene, via interface{ publishFile(path string) }) {
		path := filepath.Join(s.t.TempDir(), name)
		require.NoError(s.t, os.WriteFile(path, content(s), 0o600))
		s.timed(func() { via.publishFile(path) })
		s.requirePending(q.Name, s.size)
	})
}

var charting = through(func(s *scene, via interface{ peakOf30Days() int }) { s.requireCount(s.size, via.peakOf30Days) })

var exporting = through(func(s *scene, via interface{ csvOf30Days() string }) {
	s.requireCount(1+s.size, func() int { return strings.Count(via.csvOf30Days(), "\n") })
})

var monitoring = through(func(s *scene, via interface{ poll() int }) { s.requireCount(s.size, via.poll) })

var listingAlerts = through(func(s *scene, via interface{ alerts() int }) { s.requireCount(s.size, via.alerts) })

var overviewing = through(func(s *scene, via interface{ destinations() int }) { s.requireCount(s.size, via.destinations) })
