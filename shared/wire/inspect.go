package wire

import "time"

// BrowseRequest reads unfinished messages without leasing them.
type BrowseRequest struct {
	Filter string   `query:"filter" doc:"A CEL expression that a message must match."`
	Select []string `query:"select" doc:"Return only these fields of the body, as dotted paths."`
	Paging
}

// View groups and totals messages by CEL expressions.
type View struct {
	Filter  string   `json:"filter,omitempty"`
	GroupBy []string `json:"groupBy,omitempty"`
	Sum     []string `json:"sum,omitempty"`
	Min     []string `json:"min,omitempty"`
	Max     []string `json:"max,omitempty"`
}

// SavedView is a view kept on its queue.
type SavedView struct {
	Name string `json:"name"`
	View
}

// ViewRequest runs a view over the next stretch of a queue's unfinished messages.
type ViewRequest struct {
	View
	Name   string `json:"name,omitempty" doc:"Run this saved view instead."`
	Cursor string `json:"cursor,omitempty"`
}

// Group totals the messages that share a key. With no numbers, a sum is 0 and a minimum or maximum null.
type Group struct {
	Key   []JSON `json:"key"`
	Count int64  `json:"count"`
	Sum   []JSON `json:"sum,omitempty"`
	Min   []JSON `json:"min,omitempty"`
	Max   []JSON `json:"max,omitempty"`
}

// ViewResult covers one stretch. Merge the stretches for the whole queue.
type ViewResult struct {
	Groups []Group `json:"groups"`
	Cursor string  `json:"cursor,omitempty"`
}

// RedriveRequest sends dead letters back to the queues that they came from.
type RedriveRequest struct {
	Filter string `json:"filter,omitempty"`
	Into   string `json:"into,omitempty" doc:"Send them to this queue instead."`
	DryRun bool   `json:"dryRun,omitzero" doc:"Count, and move nothing."`
	Cursor string `json:"cursor,omitempty"`
}

// RedriveResult covers one stretch of the dead-letter queue.
type RedriveResult struct {
	Moved   int    `json:"moved"`
	Skipped int    `json:"skipped,omitzero" doc:"Matches left in place because they have no queue to go back to."`
	Cursor  string `json:"cursor,omitempty"`
}

// ReplayRequest reads finished messages again.
type ReplayRequest struct {
	From   string `json:"from,omitempty" doc:"A publish time in RFC 3339 or a message id, included."`
	To     string `json:"to,omitempty" doc:"A publish time in RFC 3339 or a message id, included."`
	Filter string `json:"filter,omitempty"`
	Into   string `json:"into,omitempty" doc:"Publish them to this queue. Without it they are returned."`
	Cursor string `json:"cursor,omitempty"`
}

// ReplayResult covers one stretch.
type ReplayResult struct {
	Replayed int       `json:"replayed"`
	Messages []Message `json:"messages,omitempty" doc:"Only without into."`
	Cursor   string    `json:"cursor,omitempty"`
}

// Status holds a destination's figures.
type Status struct {
	Waiting              int64          `json:"waiting"`
	InFlight             int64          `json:"inFlight"`
	Delayed              int64          `json:"delayed"`
	Pending              int64          `json:"pending" doc:"waiting + inFlight + delayed."`
	Dead                 int64          `json:"dead" doc:"Pending in the dead-letter queue."`
	Exact                bool           `json:"exact"`
	Published            int64          `json:"published"`
	Consumed             int64          `json:"consumed" doc:"Acked as done; not purged, deleted or dead-lettered."`
	OldestWaitingSeconds float64        `json:"oldestWaitingSeconds"`
	PublishRate          float64        `json:"publishRate" doc:"Per second."`
	ConsumeRate          float64        `json:"consumeRate" doc:"Per second."`
	LastPublishedAt      time.Time      `json:"lastPublishedAt" nullable:"true"`
	LastLeasedAt         time.Time      `json:"lastLeasedAt" nullable:"true"`
	LastConsumedAt       time.Time      `json:"lastConsumedAt" nullable:"true"`
	LastMessageID        string         `json:"lastMessageId" nullable:"true" doc:"The last message consumed."`
	Monitor              *MonitorStatus `json:"monitor" doc:"Null while monitoring is off."`
	Purge                *PurgeStatus   `json:"purge" doc:"The latest purge; null before the first."`
}

// MarshalJSON writes null for what has not happened yet.
func (s Status) MarshalJSON() ([]byte, error) {
	type fields Status
	return Marshal(struct {
		fields
		LastPublishedAt *time.Time `json:"lastPublishedAt"`
		LastLeasedAt    *time.Time `json:"lastLeasedAt"`
		LastConsumedAt  *time.Time `json:"lastConsumedAt"`
		LastMessageID   *string    `json:"lastMessageId"`
	}{fields(s), unlessZero(s.LastPublishedAt), unlessZero(s.LastLeasedAt), unlessZero(s.LastConsumedAt), unlessZero(s.LastMessageID)})
}

func unlessZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// Level is how worried a monitor is.
type Level string

// The levels.
const (
	LevelOK      Level = "ok"
	LevelWarning Level = "warning"
	LevelAlert   Level = "alert"
)

// MonitorStatus is the latest verdict of a destination's monitor.
type MonitorStatus struct {
	Level Level  `json:"level" enum:"ok,warning,alert"`
	Text  string `json:"text"`
}

// PurgeStatus is in progress until the purged bodies are erased.
type PurgeStatus struct {
	InProgress bool      `json:"inProgress"`
	Removed    int64     `json:"removed"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
}
