package wire

import "time"

// Sample is one poll of a monitor. In a history it stands for a stretch of
// time that starts At, and each figure is the highest of that stretch.
type Sample struct {
	At                   time.Time `json:"at"`
	Pending              int64     `json:"pending"`
	Waiting              int64     `json:"waiting"`
	InFlight             int64     `json:"inFlight"`
	Delayed              int64     `json:"delayed"`
	Dead                 int64     `json:"dead"`
	OldestWaitingSeconds int64     `json:"oldestWaitingSeconds"`
	IdleSeconds          int64     `json:"idleSeconds"`
	ConnectionSeconds    int64     `json:"connectionSeconds"`
	Published            int64     `json:"published" doc:"The running total."`
	Consumed             int64     `json:"consumed" doc:"The running total."`
	Level                Level     `json:"level" enum:"ok,warning,alert"`
	Failed               bool      `json:"failed,omitzero" doc:"The destination could not be read, so the counts are unknown."`
}

// HeaderCursor carries the cursor of an answer that is not JSON.
const HeaderCursor = "Sluice-Cursor"

// History is a destination's past, oldest first, in at most 1,000 points.
type History struct {
	Items       []Sample `json:"items"`
	Days        int      `json:"days"`
	StepSeconds int      `json:"stepSeconds" doc:"The stretch that a point stands for; 0 if each is a single poll."`
}

// The shape of an Activity: 24 hours in steps of 5 minutes.
const (
	ActivityStep  = 5 * time.Minute
	ActivitySteps = 288
)

// Activity counts the messages processed over the past 24 hours.
type Activity struct {
	From        time.Time `json:"from" doc:"The start of the first step. The last step is still running."`
	StepSeconds int       `json:"stepSeconds"`
	Consumed    []int64   `json:"consumed"`
	Total       int64     `json:"total"`
}

// LiveActivity is an activity with the status whose totals end it.
type LiveActivity struct {
	Activity
	Status Status `json:"status"`
}

// OverviewQuery narrows an overview.
type OverviewQuery struct {
	Search string   `query:"search" doc:"Part of a name or team, in any letter case."`
	Names  []string `query:"names" doc:"Only these, each with its family."`
	Kind   Kind     `query:"kind" doc:"queue or topic."`
	Scope  string   `query:"scope" doc:"local or shared."`
	Recent bool     `query:"recent" doc:"For a repeated call: in a project of 200 or more destinations, the list, its order and its settings may be a minute old, which costs far less. The figures are always current."`
	Limit  int      `query:"limit" doc:"At most 100; 25 by default."`
	Cursor string   `query:"cursor"`
}

// Overview is one page of a project's destinations with their figures: the
// worst monitor level first, then by name. A queue's own dead-letter queue is
// listed only if it is monitored or searched for.
type Overview struct {
	Items    []Summary `json:"items"`
	Cursor   string    `json:"cursor,omitempty"`
	Total    int       `json:"total" doc:"How many match, on all pages, not counting children."`
	Warnings int       `json:"warnings" doc:"How many of those are at the warning level."`
	Alerts   int       `json:"alerts" doc:"How many of those are at the alert level."`
}

// Summary is a destination with its figures. Those of a base queue cover its children too.
type Summary struct {
	Destination Destination `json:"destination"`
	Status      Status      `json:"status"`
	Activity    Activity    `json:"activity"`
	Error       string      `json:"error,omitempty" doc:"Set if the figures could not be read."`
	Children    []Summary   `json:"children,omitempty" doc:"The base alone, then each child."`
}
