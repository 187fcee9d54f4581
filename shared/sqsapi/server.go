// Package sqsapi speaks Amazon SQS's two wire protocols, as a thin translation onto the engine.
package sqsapi

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/api/edge"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
)

// Path is where the local server has the endpoint.
const Path = "/sqs"

const (
	cachedSigners = 256
	// smallBody is the most that a request may hold while it waits for a slot and has none.
	smallBody = 32 << 10
)

// Server is the endpoint. It answers on any path.
type Server struct {
	services api.Services
	prefix   string
	queues   *lru.Cache[catalog.Ref, sqsQueue]
	// signingKeys has only those that have verified a request.
	signingKeys *lru.Cache[signer, []byte]
}

// New makes an endpoint that has its host to itself.
func New(services api.Services) *Server {
	queues, _ := lru.New[catalog.Ref, sqsQueue](cachedQueues) // It refuses only a size below 1.
	signingKeys, _ := lru.New[signer, []byte](cachedSigners)
	return &Server{services: services, queues: queues, signingKeys: signingKeys}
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
	signed, err := parseSignature(x.Request, s.services.Clock.Now())
	if err != nil {
		return err
	}
	caller, secret, err := s.services.Keys.SigningSecret(ctx, signed.keyID)
	if err != nil {
		return err
	}
	leaveUnverified, err := s.services.Gate.Enter(ctx, edge.Unverified, x.Request.ContentLength)
	if err != nil {
		return err
	}
	leaveUnverified = sync.OnceFunc(leaveUnverified)
	defer leaveUnverified()
	body, err := s.readVerified(x, signed, secret)
	if err != nil {
		return err
	}
	if len(body) <= smallBody {
		leaveUnverified()
	}
	x.KeyID = caller.ID
	c := &call{Services: s.services, server: s, request: x.Request, caller: caller, region: signed.region}
	return c.run(x, p, body, leaveUnverified)
}

// run calls admitted once the request has a slot of its action's class.
func (c *call) run(x *edge.Exchange, p protocol, body []byte, admitted func()) error {
	ctx := x.Request.Context()
	in, err := p.parse(x.Request, body)
	if err != nil {
		return err
	}
	chosen, known := actions[in.action]
	if !known {
		return unknownAction(in.action)
	}
	x.Operation = "sqs:" + in.action
	leave, err := c.Gate.Enter(ctx, chosen.class, int64(len(body)))
	if err != nil {
		return err
	}
	defer leave()
	admitted()
	reply, err := chosen.run(ctx, c, in)
	if err != nil {
		return err
	}
	return p.answer(x, in.action, reply)
}

func (s *Server) readVerified(x *edge.Exchange, signed signature, secret string) ([]byte, error) {
	body, err := x.ReadBody()
	if err != nil {
		return nil, err
	}
	by := signer{secret, signed.scope}
	key, known := s.signingKeys.Get(by)
	if !known {
		key = by.key()
	}
	if err := signed.verify(x.Request, body, key); err != nil {
		return nil, err
	}
	if !known {
		s.signingKeys.Add(by, key)
	}
	return body, nil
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
