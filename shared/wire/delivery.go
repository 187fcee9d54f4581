package wire

// PublishRequest stores up to 1,000 messages.
type PublishRequest struct {
	Messages []Outgoing `json:"messages"`
	Spread   bool       `json:"spread,omitzero" doc:"Deal the messages over the child queues: by key where there is one, else evenly."`
}

// PublishResult has one id per message, in order.
type PublishResult struct {
	IDs         []string `json:"ids"`
	Duplicates  int      `json:"duplicates" doc:"How many were dropped for their dedupId. Each has the id of the first."`
	Subscribers *int     `json:"subscribers,omitzero" doc:"On a topic: how many queues got at least one of the messages."`
}

// LeaseRequest takes messages. Zero values mean the defaults.
type LeaseRequest struct {
	Max          int      `json:"max,omitzero" doc:"1 to 1,000; 1 by default."`
	LeaseSeconds int      `json:"leaseSeconds,omitzero" doc:"Up to 43,200; the queue's by default."`
	WaitSeconds  int      `json:"waitSeconds,omitzero" doc:"How long to wait for a message, up to 20."`
	Consumer     string   `json:"consumer,omitempty" doc:"Whose backlog this counts against; the key's name by default."`
	MaxBacklog   int      `json:"maxBacklog,omitzero" doc:"The most that this consumer may hold at once."`
	Filter       string   `json:"filter,omitempty" doc:"A CEL expression that a message must match."`
	Cursor       string   `json:"cursor,omitempty" doc:"From an earlier lease with the same filter."`
	Select       []string `json:"select,omitempty" doc:"Return only these fields of the body, as dotted paths."`
	Children     bool     `json:"children,omitzero" doc:"Lease from the base and all its children."`
}

// LeaseResult holds the leased messages, which may be none.
type LeaseResult struct {
	Messages []Message `json:"messages"`
	Cursor   string    `json:"cursor,omitempty" doc:"With a filter: present while messages remain unexamined."`
}

// Outcome is what a consumer makes of a leased message.
type Outcome string

// The outcomes.
const (
	OutcomeDone    Outcome = "done"
	OutcomeCancel  Outcome = "cancel"
	OutcomeRelease Outcome = "release"
	OutcomeExtend  Outcome = "extend"
	OutcomeExpire  Outcome = "expire"
)

// AckRequest gives up to 1,000 leased messages one outcome.
type AckRequest struct {
	Receipts []string `json:"receipts"`
	Outcome  Outcome  `json:"outcome,omitempty" enum:"done,cancel,release,extend,expire" doc:"done by default."`
	Seconds  *int     `json:"seconds,omitzero" doc:"cancel and release: when to deliver again. extend: the new lease, from now."`
	Reason   string   `json:"reason,omitempty" doc:"cancel and expire: the error, kept for the dead letter."`
}

// Verdict is what became of one receipt.
type Verdict string

// The verdicts.
const (
	OK   Verdict = "ok"
	Gone Verdict = "gone" // finished or purged
	Lost Verdict = "lost" // no longer this lease's
)

// AckResult has one verdict per receipt, in order.
type AckResult struct {
	Results []Verdict `json:"results" enum:"ok,gone,lost"`
}

// PurgeResult counts what a purge took.
type PurgeResult struct {
	Removed int64 `json:"removed"`
	Exact   bool  `json:"exact" doc:"If false, status has the final figure once erasing ends."`
}
