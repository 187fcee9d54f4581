// Package e2etest is the end-to-end suite that any deployment must pass. It
// works in projects of its own, which it deletes, so it is safe on a live one.
package e2etest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// Target is a deployment.
type Target struct {
	// URL is its address, and Key its admin key.
	URL, Key string
	// SQSURL is its SQS endpoint, if it has one.
	SQSURL string
	// Tick runs its schedules once. If nil, the suite waits for them to fire.
	Tick func() error
	// RetryFor is as in client.Config.
	RetryFor time.Duration
}

// T is the part of testing.T that a check uses, so that a test can expect one to fail.
type T interface {
	require.TestingT
	Helper()
	Cleanup(func())
}

type check struct {
	name string
	run  func(session)
}

var checks = []check{
	{"public pages", publicPages},
	{"round trip", roundTrip},
	{"largest message", largestMessage},
	{"long poll", longPoll},
	{"roles", roles},
	{"dead letters", deadLetters},
	{"topics", topics},
	{"encryption", encryption},
	{"priority and filters", priorityAndFilters},
	{"order by key", orderByKey},
	{"child queues", childQueues},
	{"sqs", sqsClient},
	{"schedules", schedules},
}

// Run runs every check that applies, one at a time, as a new account has little concurrency.
func Run(t *testing.T, target Target) {
	t.Helper()
	for _, c := range checks {
		if c.name != "sqs" || target.SQSURL != "" {
			t.Run(c.name, func(t *testing.T) { Check(t, target, c.name) })
		}
	}
}

// Check runs one check by name.
func Check(t T, target Target, name string) {
	for _, c := range checks {
		if c.name == name {
			c.run(newSession(t, target))
			return
		}
	}
	panic("e2etest: no check named " + name)
}

// patience covers three runs of a schedule that fires once a minute.
const patience = 4 * time.Minute

// session is one check's view of a deployment.
type session struct {
	T
	target Target
	ctx    context.Context
	admin  *client.Client
}

func newSession(t T, target Target) session {
	s := session{T: t, target: target, ctx: context.Background()}
	s.admin = s.client("e2e-"+rand.Text()[:10], target.Key)
	_, err := s.admin.PutProject(s.ctx, client.Patch{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.admin.DeleteProject(s.ctx)) })
	return s
}

func (s session) client(project, key string) *client.Client {
	c, err := client.New(client.Config{URL: s.target.URL, Key: key, Project: project, RetryFor: s.target.RetryFor})
	require.NoError(s, err)
	return c
}

// create removes the destination afterwards by name, as lists can lag behind.
func (s session) create(destination client.Destination, settings client.Patch) {
	s.Helper()
	_, err := destination.Put(s.ctx, settings)
	require.NoError(s, err)
	s.Cleanup(func() {
		require.NoError(s, destination.Delete(s.ctx, true))
		if err := s.admin.Queue(destination.Name()+".dead").Delete(s.ctx, true); !errors.Is(err, problem.QueueNotFound) {
			require.NoError(s, err)
		}
	})
}

func (s session) queue(name string, settings client.Patch) client.Queue {
	s.Helper()
	q := s.admin.Queue(name)
	s.create(q.Destination, settings)
	return q
}

func (s session) key(role wire.Role) wire.NewKey {
	s.Helper()
	key, err := s.admin.CreateKey(s.ctx, wire.KeyRequest{Name: string(role), Role: role})
	require.NoError(s, err)
	s.Cleanup(func() { require.NoError(s, s.admin.RevokeKey(s.ctx, key.ID)) })
	return key
}

// numbered makes messages with the bodies {"n":N}.
func numbered(numbers ...int) []wire.Outgoing {
	messages := make([]wire.Outgoing, len(numbers))
	for i, n := range numbers {
		messages[i].Body = fmt.Appendf(nil, `{"n":%d}`, n)
	}
	return messages
}

func (s session) publish(to client.Destination, messages ...wire.Outgoing) {
	s.Helper()
	result, err := to.Publish(s.ctx, messages...)
	require.NoError(s, err)
	require.Len(s, result.IDs, len(messages))
}

// lease requires exactly these bodies, in order. It waits for them, as a retry
// shows only once the table's index has caught up.
func (s session) lease(from client.Queue, request wire.LeaseRequest, want ...wire.Outgoing) []wire.Message {
	s.Helper()
	request.Max, request.WaitSeconds = 100, min(len(want), 1)*wire.MaxWaitSeconds
	result, err := from.Lease(s.ctx, request)
	require.NoError(s, err)
	require.Len(s, result.Messages, len(want))
	for i, message := range result.Messages {
		require.Equal(s, string(want[i].Body)+string(want[i].Data), string(message.Body)+string(message.Data))
	}
	return result.Messages
}

func (s session) ack(on client.Queue, outcome wire.Outcome, messages []wire.Message, want wire.Verdict) {
	s.Helper()
	verdicts, err := on.Ack(s.ctx, wire.AckRequest{Receipts: client.Receipts(messages), Outcome: outcome})
	require.NoError(s, err)
	require.Len(s, verdicts, len(messages))
	for _, verdict := range verdicts {
		require.Equal(s, want, verdict)
	}
}

func (s session) status(of client.Queue) wire.Status {
	s.Helper()
	status, err := of.Status(s.ctx)
	require.NoError(s, err)
	return status
}

// await polls until something has happened, running the schedules if it can.
func (s session) await(what string, happened func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(250 * time.Millisecond) {
		require.True(s, time.Now().Before(deadline), "gave up waiting until %s", what)
		if s.target.Tick != nil {
			require.NoError(s, s.target.Tick())
		}
	}
}
