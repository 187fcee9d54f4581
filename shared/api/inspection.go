package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/wire"
)

type messageParams struct {
	ID string `path:"id"`
}

func mountInspection(a *API) {
	Handle(a, Route{
		ID: "browse", Method: http.MethodGet, Path: QueuePath + "/messages", Needs: auth.Read,
		Tag: tagMessages, Summary: "Read unfinished messages without leasing them",
	}, func(ctx context.Context, call *Call[wire.BrowseRequest, None]) (wire.List[wire.Message], error) {
		if err := a.Gate.RoomToRead(ctx, wire.MaxRequestBytes); err != nil {
			return wire.List[wire.Message]{}, err
		}
		return a.Engine.Browse(ctx, call.Ref, call.Params)
	})
	Handle(a, Route{
		ID: "getMessage", Method: http.MethodGet, Path: QueuePath + "/messages/{id}", Needs: auth.Read,
		Tag: tagMessages, Summary: "Read one message without leasing it",
	}, func(ctx context.Context, call *Call[messageParams, None]) (wire.Message, error) {
		if err := a.Gate.RoomToRead(ctx, wire.MaxMessageBytes); err != nil {
			return wire.Message{}, err
		}
		return a.Engine.Message(ctx, call.Ref, call.Params.ID)
	})
	Handle(a, Route{
		ID: "deleteMessage", Method: http.MethodDelete, Path: QueuePath + "/messages/{id}", Needs: auth.Manage,
		Tag: tagMessages, Summary: "Delete one message",
	}, a.deleteMessage)
	Handle(a, Route{
		ID: "redrive", Method: http.MethodPost, Path: QueuePath + "/redrive", Needs: auth.Manage,
		Tag: tagMessages, Summary: "Send dead letters back to their queues",
	}, a.redrive)
	for _, k := range kinds {
		Handle(a, Route{
			ID: "replay" + k.title, Method: http.MethodPost, Path: k.path + "/replay", Needs: auth.Read,
			Tag: tagMessages, Summary: "Read a " + k.noun() + "'s finished messages again or, as an admin, publish them into a queue",
		}, a.replay)
	}
}

func (a *API) deleteMessage(ctx context.Context, call *Call[messageParams, None]) (None, error) {
	err := a.Engine.DeleteMessage(ctx, call.Ref, call.Params.ID)
	if err == nil {
		call.Audit(ctx, "message.delete", call.Ref.Name, call.Params.ID)
	}
	return None{}, err
}

func (a *API) redrive(ctx context.Context, call *Call[None, wire.RedriveRequest]) (wire.RedriveResult, error) {
	if err := call.reachInto(call.Body.Into); err != nil {
		return wire.RedriveResult{}, err
	}
	result, err := a.Engine.Redrive(ctx, call.Ref, call.Body, call.Caller.Covers)
	if result.Moved > 0 && !call.Body.DryRun {
		call.auditDestination(ctx, "redrive", fmt.Sprintf("moved %d to %s", result.Moved, cmp.Or(call.Body.Into, "their queues")))
	}
	return result, err
}

func (a *API) replay(ctx context.Context, call *Call[Idempotent, wire.ReplayRequest]) (wire.ReplayResult, error) {
	if err := call.reachInto(call.Body.Into); err != nil {
		return wire.ReplayResult{}, err
	}
	if err := a.Gate.RoomToRead(ctx, wire.MaxRequestBytes); err != nil {
		return wire.ReplayResult{}, err
	}
	result, err := a.Engine.Replay(ctx, call.Ref, call.Body, call.Params.Key)
	if result.Replayed > 0 && call.Body.Into != "" {
		call.auditDestination(ctx, "replay", fmt.Sprintf("published %d to %s", result.Replayed, call.Body.Into))
	}
	return result, err
}

func (s *Scope) reachInto(queue string) error {
	if queue == "" {
		return nil
	}
	return s.Caller.CanOn(auth.Manage, catalog.Queue(s.Project, queue))
}
