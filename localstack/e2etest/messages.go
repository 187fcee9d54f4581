package e2etest

import (
	"crypto/rand"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

var plain wire.LeaseRequest

func roundTrip(s session) {
	q := s.queue("orders", client.Patch{})
	batch := wire.PublishRequest{Messages: []wire.Outgoing{
		{Body: wire.JSON(`{"z": 12345678901234567890, "a":"\u00e9 é <&>"}`), Attributes: map[string]string{"kind": "new"}},
		{Data: []byte{0, 255, 10, 128}},
	}}
	first, err := q.PublishBatch(s.ctx, batch, "once")
	require.NoError(s, err)
	again, err := q.PublishBatch(s.ctx, batch, "once")
	require.NoError(s, err)
	require.Equal(s, first.IDs, again.IDs, "the gateway must pass Idempotency-Key")

	leased := s.lease(q, plain, batch.Messages...)
	require.Equal(s, batch.Messages[0].Attributes, leased[0].Attributes)
	require.EqualValues(s, 2, s.status(q).InFlight)
	s.lease(q, plain)
	s.ack(q, wire.OutcomeDone, leased[:1], wire.OK)

	s.publish(q.Destination, numbered(1, 2)...)
	purged, err := q.Purge(s.ctx, false)
	require.NoError(s, err)
	require.EqualValues(s, 3, purged.Removed)
	s.ack(q, wire.OutcomeDone, leased[1:], wire.Gone)
	require.Zero(s, s.status(q).Pending)
}

func largestMessage(s session) {
	q, message := s.queue("large", client.Patch{}), wire.Outgoing{Data: make([]byte, wire.MaxMessageBytes)}
	_, _ = rand.Read(message.Data) // never fails
	s.publish(q.Destination, message)
	s.ack(q, wire.OutcomeDone, s.lease(q, plain, message), wire.OK)
}

func longPoll(s session) {
	q := s.queue("slow", client.Patch{})
	late := numbered(1)
	late[0].DelaySeconds = new(1)
	var publisher errgroup.Group
	publisher.Go(func() error {
		_, err := q.Publish(s.ctx, late...)
		return err
	})
	s.lease(q, plain, late...)
	require.NoError(s, publisher.Wait())
}

func deadLetters(s session) {
	q := s.queue("jobs", client.Patch{"maxDeliveries": 2, "backoffSeconds": client.Patch{"min": 1, "max": 1}})
	job := numbered(1)
	s.publish(q.Destination, job...)
	s.ack(q, wire.OutcomeCancel, s.lease(q, plain, job...), wire.OK)
	retried := s.lease(q, plain, job...)
	require.Equal(s, 2, retried[0].Deliveries)
	s.ack(q, wire.OutcomeCancel, retried, wire.OK)
	s.await("the message is dead", func() bool { return s.status(q).Dead == 1 })

	dead := s.admin.Queue("jobs.dead")
	found, err := client.Collect(dead.Browse(s.ctx, wire.BrowseRequest{Filter: `dead.reason == "max_deliveries" && body.n + 1 == 2`}))
	require.NoError(s, err)
	require.Len(s, found, 1, "the gateway must pass the query as it was sent")
	_, err = client.Collect(dead.Redrive(s.ctx, wire.RedriveRequest{}))
	require.NoError(s, err)
	s.lease(q, plain, job...)
}

func topics(s session) {
	topic, all, large := s.admin.Topic("sales.eu"), s.queue("all", client.Patch{}), s.queue("large", client.Patch{})
	s.create(topic.Destination, client.Patch{})
	_, err := s.admin.Topic("sales.*").Subscribe(s.ctx, all.Name(), "")
	require.NoError(s, err)
	_, err = topic.Subscribe(s.ctx, large.Name(), "body.n > 10")
	require.NoError(s, err)
	s.publish(topic.Destination, numbered(5, 50)...)
	s.lease(all, plain, numbered(5, 50)...)
	s.lease(large, plain, numbered(50)...)
}

// encryption has four functions use the key: publish, lease, ack and admin.
func encryption(s session) {
	q, secret := s.queue("cards", client.Patch{"encrypted": true}), numbered(4242)
	s.publish(q.Destination, secret...)
	s.ack(q, wire.OutcomeExpire, s.lease(q, plain, secret...), wire.OK)
	dead, err := client.Collect(s.admin.Queue("cards.dead").Browse(s.ctx, wire.BrowseRequest{}))
	require.NoError(s, err)
	require.Len(s, dead, 1)
	require.Equal(s, secret[0].Body, dead[0].Body)
}

func priorityAndFilters(s session) {
	q := s.queue("ranked", client.Patch{"priority": "body.n", "maxBacklog": 2})
	s.publish(q.Destination, numbered(1, 2, 3, 4)...)
	s.ack(q, wire.OutcomeDone, s.lease(q, wire.LeaseRequest{Filter: "body.n == 2"}, numbered(2)...), wire.OK)
	s.lease(q, plain, numbered(4, 3)...)
}

func orderByKey(s session) {
	q, steps := s.queue("steps", client.Patch{"ordered": true}), numbered(1, 2)
	steps[0].Key, steps[0].DedupID, steps[1].Key = "a", "first", "a"
	s.publish(q.Destination, steps[0])
	held := s.lease(q, plain, steps[0])
	s.publish(q.Destination, steps...)
	s.lease(q, plain)
	s.ack(q, wire.OutcomeDone, held, wire.OK)
	s.ack(q, wire.OutcomeDone, s.lease(q, plain, steps[1]), wire.OK)
}

func childQueues(s session) {
	q := s.queue("wide", client.Patch{"children": 2})
	_, err := q.PublishBatch(s.ctx, wire.PublishRequest{Messages: numbered(1, 2, 3, 4, 5, 6), Spread: true}, "")
	require.NoError(s, err)
	require.Positive(s, s.status(s.admin.Queue("wide02")).Waiting)
	purged, err := q.Purge(s.ctx, true)
	require.NoError(s, err)
	require.EqualValues(s, 6, purged.Removed)
}
