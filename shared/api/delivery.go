package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const tagMessages = "Messages"

// Idempotent is the parameter of a route that is safe to repeat.
type Idempotent struct {
	Key string `header:"Idempotency-Key" doc:"Up to 256 bytes. A repeat with the same key, within the destination's dedupSeconds, takes effect once."`
}

// Family is the parameter of a route that can cover child queues.
type Family struct {
	Children bool `query:"children" doc:"Cover the base and all its children."`
}

type purgeParams struct {
	Idempotent
	Family
}

// MountPublish serves publishing to queues and topics.
func MountPublish(a *API) {
	for _, kind := range kinds {
		Handle(a, Route{
			ID: "publishTo" + kind.title, Method: http.MethodPost, Path: kind.path + "/messages", Needs: auth.Publish,
			Tag: tagMessages, Summary: "Publish to a " + kind.noun(),
		}, a.publish)
	}
}

// MountLease serves leasing.
func MountLease(a *API) {
	Handle(a, Route{
		ID: "lease", Method: http.MethodPost, Path: QueuePath + "/leases", Needs: auth.Consume, class: edge.Lease,
		Tag: tagMessages, Summary: "Lease messages",
	}, a.lease)
}

// MountAck serves acks.
func MountAck(a *API) {
	Handle(a, Route{
		ID: "ack", Method: http.MethodPost, Path: QueuePath + "/acks", Needs: auth.Consume, class: edge.Ack,
		Tag: tagMessages, Summary: "Finish, retry, release or extend leased messages",
	}, func(ctx context.Context, call *Call[None, wire.AckRequest]) (wire.AckResult, error) {
		return a.Engine.Ack(ctx, call.Ref, call.Body)
	})
}

// MountPurge serves purging.
func MountPurge(a *API) {
	Handle(a, Route{
		ID: "purge", Method: http.MethodPost, Path: QueuePath + "/purge", Needs: auth.Manage,
		Tag: tagMessages, Summary: "Remove every waiting, delayed and in-flight message",
	}, a.purge)
}

func (a *API) publish(ctx context.Context, call *Call[Idempotent, wire.PublishRequest]) (wire.PublishResult, error) {
	if err := call.reachChildren(ctx, call.Body.Spread); err != nil {
		return wire.PublishResult{}, err
	}
	result, err := a.Publish(ctx, call.Caller, call.Ref, call.Body, call.ownKey(call.Params.Key))
	if call.Ref.Kind != wire.Topic || !call.outside() && call.Caller.Queues == "" {
		return result, err
	}
	// A topic's subscribers may be hidden from this key.
	if errors.Is(err, problem.QueueFull) {
		return result, problem.New(problem.QueueFull, "topic %q or a subscriber is at its capacity; publish again once consumers have caught up", call.Ref.Name)
	}
	if call.outside() && result.Subscribers != nil {
		result.Subscribers = new(min(*result.Subscribers, 1))
	}
	return result, err
}

// ownKey gives each project its own idempotency keys on a shared destination, so
// that one project's publish is never taken for a repeat of another's.
func (s *Scope) ownKey(key string) string {
	if !s.outside() || key == "" || len(key) > wire.MaxKeyBytes {
		return key
	}
	own := fmt.Sprintf("%x", sha256.Sum256([]byte(s.Caller.Project+"/"+key)))
	if strings.HasPrefix(key, wire.DurableKeyPrefix) {
		return wire.DurableKeyPrefix + own
	}
	return own
}

func (a *API) lease(ctx context.Context, call *Call[None, wire.LeaseRequest]) (wire.LeaseResult, error) {
	request := call.Body
	if err := call.reachChildren(ctx, request.Children); err != nil {
		return wire.LeaseResult{}, err
	}
	request.Consumer = ConsumerName(call.Caller, call.Project, request.Consumer)
	result, err := a.Lease(ctx, call.Ref, request)
	if call.outside() {
		for i := range result.Messages {
			hideOrigin(&result.Messages[i])
		}
	}
	return result, err
}

// ConsumerName is whose backlog a lease counts against. Other projects have
// names of their own, so that they cannot use up the owner's allowance.
func ConsumerName(caller auth.Caller, project, asked string) string {
	name := cmp.Or(asked, caller.Name)
	if caller.Outside(project) {
		return caller.Project + "/" + name
	}
	return name
}

func (a *API) purge(ctx context.Context, call *Call[purgeParams, None]) (wire.PurgeResult, error) {
	if err := call.reachChildren(ctx, call.Params.Children); err != nil {
		return wire.PurgeResult{}, err
	}
	result, err := a.Engine.Purge(ctx, call.Ref, call.Params.Children, call.Params.Key)
	if err != nil {
		return result, err
	}
	detail := fmt.Sprintf("removed %d", result.Removed)
	if call.Params.Children {
		detail += ", children included"
	}
	call.auditDestination(ctx, "purge", detail)
	return result, nil
}
