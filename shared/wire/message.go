package wire

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// JSON is any JSON value, kept as the bytes that it was written in.
type JSON = jsontext.Value

// Outgoing is a message to publish. It has Body or Data, not both.
type Outgoing struct {
	Body         JSON              `json:"body,omitzero" doc:"Any JSON value. It comes back byte for byte."`
	Data         []byte            `json:"data,omitzero" doc:"Bytes, as base64, in place of body."`
	Attributes   map[string]string `json:"attributes,omitempty"`
	Priority     *int              `json:"priority,omitzero" doc:"0 to 255, highest first. It wins over the queue's expression."`
	DelaySeconds *int              `json:"delaySeconds,omitzero" doc:"Up to 366 days. It wins over the queue's default."`
	Key          string            `json:"key,omitempty" doc:"Orders messages on an ordered queue, and picks the child when spreading."`
	DedupID      string            `json:"dedupId,omitempty" doc:"A repeat within the queue's dedupSeconds is accepted and not delivered."`
	Barrier      bool              `json:"barrier,omitzero" doc:"Deliver only after all before it is finished, and nothing after it until it is acked."`
	// Extra is stored with the message for a protocol adapter. HTTP never carries it.
	Extra []byte `json:"-"`
}

// Message is a stored message as a lease, a browse or a replay returns it.
type Message struct {
	ID          string            `json:"id"`
	Receipt     string            `json:"receipt,omitempty" doc:"Only from a lease."`
	Queue       string            `json:"queue,omitempty" doc:"The child that it came from, in a lease with children."`
	Body        JSON              `json:"body,omitzero"`
	Data        []byte            `json:"data,omitzero"`
	Attributes  map[string]string `json:"attributes"`
	Key         string            `json:"key"`
	DedupID     string            `json:"dedupId,omitempty"`
	Priority    int               `json:"priority"`
	Deliveries  int               `json:"deliveries" doc:"How often it has been leased, this lease included."`
	Barrier     bool              `json:"barrier,omitzero"`
	State       State             `json:"state,omitempty" enum:"waiting,inFlight,delayed,done" doc:"Not from a lease."`
	PublishedAt time.Time         `json:"publishedAt"`
	LeasedUntil time.Time         `json:"leasedUntil,omitzero"`
	DueAt       time.Time         `json:"dueAt,omitzero" doc:"When a delayed message becomes deliverable."`
	Dead        *Dead             `json:"dead,omitzero" doc:"Only on a dead letter."`
	// Extra is Outgoing.Extra.
	Extra []byte `json:"-"`
}

// State is where a message is in its life.
type State string

// A message in backoff is delayed.
const (
	Waiting  State = "waiting"
	InFlight State = "inFlight"
	Delayed  State = "delayed"
	Done     State = "done"
)

// Reason is why a message was dead-lettered.
type Reason string

// The reasons.
const (
	MaxDeliveries Reason = "max_deliveries"
	MaxCancels    Reason = "max_cancels"
	TimeLimit     Reason = "time_limit"
	ForcedExpire  Reason = "forced_expire"
)

// Dead says where a dead letter came from and why.
type Dead struct {
	Reason      Reason    `json:"reason" enum:"max_deliveries,max_cancels,time_limit,forced_expire"`
	Detail      string    `json:"detail,omitempty" doc:"The last reason that a consumer gave."`
	Queue       string    `json:"queue"`
	ID          string    `json:"id" doc:"Its id in that queue."`
	Deliveries  int       `json:"deliveries"`
	PublishedAt time.Time `json:"publishedAt"`
	At          time.Time `json:"at"`
}
