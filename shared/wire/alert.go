package wire

import "time"

// Cause says what raised an alert.
type Cause string

// The four thresholds, an onExpire setting, and an alarm of the deployment itself.
const (
	CauseBacklog    Cause = "backlog"
	CauseConnection Cause = "connection"
	CauseAge        Cause = "age"
	CauseIdle       Cause = "idle"
	CauseExpired    Cause = "expired"
	CauseAlarm      Cause = "alarm"
)

// Rank orders levels: 0 for ok or none, 1 for warning and 2 for alert.
func (l Level) Rank() int {
	switch l {
	case LevelAlert:
		return 2
	case LevelWarning:
		return 1
	default:
		return 0
	}
}

// Alert records one change of level, recovery included. It is also the body of a notification.
type Alert struct {
	ID            string         `json:"id"`
	Project       string         `json:"project"`
	Queue         string         `json:"queue" doc:"The queue or topic. Empty for an alarm of the deployment."`
	Kind          Kind           `json:"kind,omitempty" enum:"queue,topic"`
	Team          string         `json:"team,omitempty"`
	Level         Level          `json:"level" enum:"ok,warning,alert"`
	Previous      Level          `json:"previous,omitempty" enum:"ok,warning,alert"`
	Cause         Cause          `json:"cause" enum:"backlog,connection,age,idle,expired,alarm"`
	Text          string         `json:"text"`
	At            time.Time      `json:"at"`
	Notifications []Notification `json:"notifications,omitempty" doc:"One for each rule that matched."`
}

// AlertQuery narrows the list of alerts, which is newest first.
type AlertQuery struct {
	Queue string `query:"queue" doc:"A name, or a pattern in which * matches any run of characters."`
	Team  string `query:"team"`
	Level Level  `query:"level" doc:"ok, warning or alert."`
	Paging
}

// SendState is how far a notification has come.
type SendState string

// A failed notification is tried again while it has a RetryAt.
const (
	SendPending SendState = "pending"
	SendDone    SendState = "sent"
	SendFailed  SendState = "failed"
)

// Notification is the sending of one alert by one rule.
type Notification struct {
	Rule     string    `json:"rule"`
	State    SendState `json:"state" enum:"pending,sent,failed"`
	Attempts int       `json:"attempts"`
	Error    string    `json:"error,omitempty" doc:"Why the last attempt failed."`
	RetryAt  time.Time `json:"retryAt,omitzero" doc:"Absent once it is sent or given up."`
}

// NotificationSettings choose alerts and name one target for them.
type NotificationSettings struct {
	Queues   string  `json:"queues,omitempty" doc:"A pattern of queue and topic names. Without one, all, and the deployment's alarms."`
	Team     string  `json:"team,omitempty"`
	Levels   []Level `json:"levels,omitempty" enum:"ok,warning,alert" doc:"All by default. ok is a recovery."`
	SNSTopic string  `json:"snsTopic,omitempty" doc:"The ARN of a standard SNS topic."`
	Webhook  string  `json:"webhook,omitempty" doc:"A URL to POST to. On AWS it must be HTTPS, to a public address."`
}

// NotificationRule sends a project's alerts to an SNS topic or a webhook.
type NotificationRule struct {
	Name string `json:"name"`
	NotificationSettings
	Secret    string    `json:"secret,omitempty" doc:"Signs the webhook's requests. Shown once, when the rule first gets a webhook."`
	CreatedAt time.Time `json:"createdAt"`
}
