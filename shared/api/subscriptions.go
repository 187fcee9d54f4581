package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

type subscriptionParams struct {
	Queue        string `path:"queue"`
	QueueProject string `query:"queueProject" doc:"The queue's project. By default the key's own or, for the deployment's admin, the topic's."`
}

type subscriptionSettings struct {
	Filter string `json:"filter" doc:"A CEL expression that a message must match."`
}

func mountSubscriptions(a *API) {
	const tag, path = "Subscriptions", TopicPath + "/subscriptions/{queue}"
	handleConfigure(a, Route{
		Path: path, Needs: auth.Manage, roleOnly: true, Tag: tag, bodyShape: reflect.TypeFor[subscriptionSettings](),
	}, "Subscription", a.subscribe)
	Handle(a, Route{
		ID: "getSubscription", Method: http.MethodGet, Path: path, Needs: auth.Inspect, roleOnly: true, Tag: tag, Summary: "Read a subscription",
	}, func(ctx context.Context, call *Call[subscriptionParams, None]) (wire.Subscription, error) {
		queue, err := call.subscriber(ctx, auth.Inspect, call.Params)
		if err != nil {
			return wire.Subscription{}, err
		}
		return a.Engine.Subscription(ctx, call.Ref, queue)
	})
	Handle(a, Route{
		ID: "deleteSubscription", Method: http.MethodDelete, Path: path, Needs: auth.Manage, roleOnly: true, Tag: tag, Summary: "Unsubscribe a queue",
	}, a.unsubscribe)
	Handle(a, Route{
		ID: "listSubscribers", Method: http.MethodGet, Path: TopicPath + "/subscriptions", Needs: auth.Inspect,
		Tag: tag, Summary: "List a topic's subscribers with their backlogs",
	}, a.subscribers)
}

// subscriber authorises a call about a subscription, which belongs to the
// queue's project and consumes from the topic.
func (s *Scope) subscriber(ctx context.Context, need auth.Need, params subscriptionParams) (catalog.Ref, error) {
	home := s.Caller.Project
	if s.Caller.DeploymentAdmin {
		home = s.Project
	}
	queue := catalog.Queue(cmp.Or(params.QueueProject, home), params.Queue)
	if err := cmp.Or(s.Caller.CanInProject(need, queue.Project), s.Caller.Reach(queue.Name)); err != nil {
		return queue, err
	}
	return queue, s.api.Authorize(ctx, s.Caller, auth.Inspect, s.Ref)
}

func (a *API) subscribe(ctx context.Context, call *Call[subscriptionParams, wire.Patch], create bool) (wire.Subscription, error) {
	queue, err := call.subscriber(ctx, auth.Manage, call.Params)
	if err != nil {
		return wire.Subscription{}, err
	}
	_, err = a.Engine.Subscription(ctx, call.Ref, queue)
	created := errors.Is(err, problem.NotFound)
	subscription, err := a.Engine.Subscribe(ctx, call.Ref, queue, call.Body, create)
	if err == nil {
		a.Record(ctx, call.Caller, queue.Project, "subscription."+call.configured(created), queue.Name, call.Ref.String()+" "+string(call.Body))
	}
	return subscription, err
}

func (a *API) unsubscribe(ctx context.Context, call *Call[subscriptionParams, None]) (None, error) {
	queue, err := call.subscriber(ctx, auth.Manage, call.Params)
	if err == nil {
		err = a.Engine.Unsubscribe(ctx, call.Ref, queue)
	}
	if err == nil {
		a.Record(ctx, call.Caller, queue.Project, "subscription.delete", queue.Name, call.Ref.String())
	}
	return None{}, err
}

func (a *API) subscribers(ctx context.Context, call *Call[wire.Paging, None]) (wire.List[wire.Subscription], error) {
	all, err := a.Engine.Subscribers(ctx, call.Ref)
	if err != nil {
		return wire.List[wire.Subscription]{}, err
	}
	return pageOf(slices.DeleteFunc(all, func(s wire.Subscription) bool {
		return call.Caller.Outside(s.Project) || !call.Caller.Covers(s.Queue)
	}), call.Params)
}
