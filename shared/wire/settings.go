package wire

import "time"

// Patch edits settings as a JSON merge patch: a setting left out keeps its
// value, and null restores the default.
type Patch = JSON

// Kind tells queues from topics. A queue and a topic may share a name.
type Kind string

// The kinds of destination.
const (
	Queue Kind = "queue"
	Topic Kind = "topic"
)

// Delivery is a queue's delivery guarantee.
type Delivery string

// The guarantees.
const (
	AtLeastOnce Delivery = "at-least-once"
	AtMostOnce  Delivery = "at-most-once"
)

// Settings are a destination's settings with the defaults filled in. A topic
// takes only dedupSeconds, replaySeconds, capacity, shared, encrypted, team and monitor.
type Settings struct {
	LeaseSeconds    int               `json:"leaseSeconds" doc:"70 by default; at most 43,200."`
	Delivery        Delivery          `json:"delivery" enum:"at-least-once,at-most-once"`
	MaxDeliveries   int               `json:"maxDeliveries" doc:"10 by default; 0 is no limit."`
	MaxCancels      int               `json:"maxCancels" doc:"0, the default, is no limit."`
	BackoffSeconds  Backoff           `json:"backoffSeconds"`
	DedupSeconds    int               `json:"dedupSeconds" doc:"Also the idempotency window. 300 by default; up to 7 days."`
	DeadLetterQueue string            `json:"deadLetterQueue,omitempty" doc:"{name}.dead by default, which is made with the queue."`
	OnExpire        map[Reason]Expiry `json:"onExpire,omitempty" doc:"What to do instead, by reason."`
	DelaySeconds    int               `json:"delaySeconds,omitzero" doc:"The delay of a message that names none."`
	ExpireSeconds   int               `json:"expireSeconds,omitzero" doc:"Dead-letter messages this long after their publish."`
	ReplaySeconds   int               `json:"replaySeconds,omitzero" doc:"Keep acked messages this long."`
	Capacity        int64             `json:"capacity,omitzero" doc:"Refuse publishes beyond this many pending messages."`
	MaxBacklog      int               `json:"maxBacklog,omitzero" doc:"The most that one consumer may hold."`
	Priority        string            `json:"priority,omitempty" doc:"A CEL expression that gives each message its priority."`
	Children        int               `json:"children" doc:"1 is the base alone; 2, 4, 8, 16, 32 or 64 add {name}01 and so on."`
	Active          bool              `json:"active" doc:"False takes publishes and leases nothing."`
	Shared          bool              `json:"shared" doc:"Let other projects' keys publish and consume."`
	Encrypted       bool              `json:"encrypted"`
	Ordered         bool              `json:"ordered" doc:"Strict order per key."`
	Team            string            `json:"team"`
	Monitor         *Monitor          `json:"monitor,omitzero"`
}

// Backoff doubles from Min to Max with each delivery, with jitter.
type Backoff struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Expiry routes a dead letter: to one of Queue, Topic or Discard, or with none
// of them to the dead-letter queue.
type Expiry struct {
	Queue   string `json:"queue,omitempty"`
	Topic   string `json:"topic,omitempty"`
	Discard bool   `json:"discard,omitzero"`
	Alert   bool   `json:"alert,omitzero" doc:"Also raise an alert."`
}

// Monitor polls a destination and compares it with thresholds.
type Monitor struct {
	IntervalSeconds   int        `json:"intervalSeconds" doc:"5 or more. On AWS the schedule fires once a minute."`
	Enabled           *bool      `json:"enabled,omitzero" doc:"False pauses the monitor and keeps its thresholds."`
	Backlog           *Threshold `json:"backlog,omitzero"`
	ConnectionSeconds *Threshold `json:"connectionSeconds,omitzero"`
	AgeSeconds        *Threshold `json:"ageSeconds,omitzero"`
	IdleSeconds       *Threshold `json:"idleSeconds,omitzero"`
	TrackHistory      bool       `json:"trackHistory,omitzero"`
	CloudWatchAlarms  *bool      `json:"cloudWatchAlarms,omitzero" doc:"False opts out of CloudWatch alarms, which cost money."`
}

// On reports whether there is a monitor and it is not paused.
func (m *Monitor) On() bool { return m != nil && (m.Enabled == nil || *m.Enabled) }

// Threshold has two levels; 0 leaves one out.
type Threshold struct {
	Warn  int64 `json:"warn,omitzero"`
	Alert int64 `json:"alert,omitzero"`
}

// Destination is a queue or topic with its settings.
type Destination struct {
	Name         string    `json:"name"`
	Project      string    `json:"project"`
	Kind         Kind      `json:"kind" enum:"queue,topic"`
	Base         string    `json:"base,omitempty" doc:"On a child: its base queue."`
	DeadLetterOf string    `json:"deadLetterOf,omitempty" doc:"On a dead-letter queue that made itself: its queue."`
	CreatedAt    time.Time `json:"createdAt"`
	Settings
}

// Subscription sends a topic's messages to a queue.
type Subscription struct {
	Topic   string `json:"topic" doc:"A name, or a pattern in which * matches any run of characters."`
	Queue   string `json:"queue"`
	Project string `json:"project" doc:"The queue's project."`
	Filter  string `json:"filter,omitempty"`
	Pending *int64 `json:"pending,omitzero" doc:"The queue's backlog, in a topic's list of subscribers."`
}

// Project owns destinations and keys.
type Project struct {
	Name          string    `json:"name"`
	CapacityLimit int64     `json:"capacityLimit,omitzero" doc:"The default and the greatest capacity of its destinations. 10,000 for a new project; 0 is none."`
	AutoCreate    bool      `json:"autoCreate" doc:"Create a queue on its first publish."`
	CreatedAt     time.Time `json:"createdAt,omitzero"`
}
