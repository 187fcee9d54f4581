// Package sqsapi speaks Amazon SQS's two wire protocols, as a thin translation onto the engine.
package sqsapi

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
)

// Path is where the local server has the endpoint.
const Path = "/sqs"

// Server is the endpoint. It answers on any path.
type Server struct {
	services api.Services
	prefix   string
	queues   *lru.Cache[catalog.Ref, sqsQueue]
}

// New makes an endpoint that has its host to itself.
func New(services api.Services) *Server {
	queues, _ := lru.New[catalog.Ref, sqsQueue](cachedQueues) // It refuses only a size below 1.
	return &Server{services: services, queues: queues}
}

// Beside serves the endpoint under Path, and leaves the rest to other. It also
// takes signed requests to /, where some SDKs send them when given only a queue's URL.
func Beside(other http.Handler, services api.Services) http.Handler {
	s := New(services)
	s.prefix = Path
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		if path == Path || strings.HasPrefix(path, Path+"/") || path == "/" && strings.HasPrefix(r.Header.Get("Authorization"), algorithm) {
			s.ServeHTTP(w, r)
		} else {
			other.ServeHTTP(w, r)
		}
	})
}

// call is one verified request.
type call struct {
	api.Services
	server  *Server
	request *http.Request
	caller  auth.Caller
	region  string
}

type action struct {
	class edge.Class
	run   func(context.Context, *call, input) (any, error)
}

// noResult is the reply of an action that only succeeds or fails.
type noResult struct{}

func handle[Request, Reply any](class edge.Class, run func(*call, context.Context, Request) (Reply, error)) action {
	return action{class, func(ctx context.Context, c *call, in input) (any, error) {
		var request Request
		if err := in.decode(&request); err != nil {
			return nil, err
		}
		return run(c, ctx, request)
	}}
}

var actions = map[string]action{
	"SendMessage":                  handle(edge.Other, (*call).sendMessage),
	"SendMessageBatch":             handle(edge.Other, (*call).sendMessageBatch),
	"ReceiveMessage":               handle(edge.Lease, (*call).receiveMessage),
	"DeleteMessage":                handle(edge.Ack, (*call).deleteMessage),
	"DeleteMessageBatch":           handle(edge.Ack, (*call).deleteMessageBatch),
	"ChangeMessageVisibility":      handle(edge.Ack, (*call).changeVisibility),
	"ChangeMessageVisibilityBatch": handle(edge.Ack, (*call).changeVisibilityBatch),
	"CreateQueue":                  handle(edge.Other, (*call).createQueue),
	"DeleteQueue":                  handle(edge.Other, (*call).deleteQueue),
	"PurgeQueue":                   handle(edge.Other, (*call).purgeQueue),
	"GetQueueUrl":                  handle(edge.Other, (*call).getQueueURL),
	"ListQueues":                   handle(edge.Other, (*call).listQueues),
	"ListDeadLetterSourceQueues":   handle(edge.Other, (*call).listSources),
	"GetQueueAttributes":           handle(edge.Other, (*call).getAttributes),
	"SetQueueAttributes":           handle(edge.Other, (*call).setAttributes),
	"TagQueue":                     handle(edge.Other, (*call).tagQueue),
	"UntagQueue":                   handle(edge.Other, (*call).untagQueue),
	"ListQueueTags":                handle(edge.Other, (*call).listTags),
	"StartMessageMoveTask":         handle(edge.Other, (*call).startMove),
	"ListMessageMoveTasks":         handle(edge.Other, (*call).listMoves),
	"CancelMessageMoveTask":        handle(edge.Other, (*call).cancelMove),
}

// ServeHTTP answers one request, in the protocol that it came in.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p := protocolOf(r)
	edge.Serve(s.services.Logger, w, r, func(x *edge.Exchange) error {
		x.Header().Set("x-amzn-RequestId", x.ID())
		return s.serve(x, p)
	}, func(x *edge.Exchange, err error) { p.refuse(x, explain(x, err)) })
}

func (s *Server) serve(x *edge.Exchange, p protocol) error {
	ctx := x.Request.Context()
	c, body, err := s.verify(x)
	if err != nil {
		return err
	}
	in, err := p.parse(x.Request, body)
	if err != nil {
		return err
	}
	chosen, known := actions[in.action]
	if !known {
		return unknownAction(in.action)
	}
	x.Operation = "sqs:" + in.action
	leave, err := s.services.Gate.Enter(ctx, chosen.class, int64(len(body)))
	if err != nil {
		return err
	}
	defer leave()
	reply, err := chosen.run(ctx, c, in)
	if err != nil {
		return err
	}
	return p.answer(x, in.action, reply)
}

func (s *Server) verify(x *edge.Exchange) (*call, []byte, error) {
	r := x.Request
	signed, err := parseSignature(r, s.services.Clock.Now())
	if err != nil {
		return nil, nil, err
	}
	caller, secret, err := s.services.Keys.SigningSecret(r.Context(), signed.keyID)
	if err != nil {
		return nil, nil, err
	}
	leave, err := s.services.Gate.Enter(r.Context(), edge.Unverified, r.ContentLength)
	if err != nil {
		return nil, nil, err
	}
	defer leave()
	body, err := x.ReadBody()
	if err == nil {
		err = signed.verify(r, body, secret)
	}
	if err != nil {
		return nil, nil, err
	}
	x.KeyID = caller.ID
	return &call{Services: s.services, server: s, request: r, caller: caller, region: signed.region}, body, nil
}

func unknownAction(name string) error {
	switch name {
	case "":
		return missingAction.new("The request must contain the parameter Action or the header X-Amz-Target.")
	case "AddPermission", "RemovePermission":
		return unsupported.new("%s is not supported: Sluice has no IAM resource policies. Use a key with a role, or share the queue.", name)
	}
	return invalidAction.new("The action %.80s is not valid for this endpoint.", name)
}

func (c *call) baseURL() string {
	return cmp.Or(c.request.Header.Get("X-Forwarded-Proto"), "http") + "://" + c.request.Host + c.server.prefix
}
