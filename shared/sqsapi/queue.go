package sqsapi

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/sqsapi/internal/annex"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

const (
	cachedQueues = 4096
	// settingsLag is how long sends and receives may follow an attribute's old value. SQS allows a minute.
	settingsLag   = 5 * time.Second
	accountDigits = 12
)

// sqsQueue is a queue with the settings that only this endpoint knows.
type sqsQueue struct {
	catalog.Record
	extras extras
	readAt time.Time
}

// extras are the attributes that the engine has no setting for.
type extras struct {
	WaitSeconds     int `json:",omitzero"`
	MaxMessageBytes int `json:",omitzero"`
	// AlwaysVisible stands for a visibility timeout of 0, while leaseSeconds is 1.
	AlwaysVisible  bool      `json:",omitzero"`
	ContentDedup   bool      `json:",omitzero"`
	DedupByGroup   bool      `json:",omitzero"`
	LimitedByGroup bool      `json:",omitzero"`
	ModifiedAt     time.Time `json:",omitzero"`
}

func extrasKey(record catalog.Record) table.Key { return annex.Key(record, "attributes") }

func (q sqsQueue) visibilitySeconds() int {
	if q.extras.AlwaysVisible && q.LeaseSeconds == 1 {
		return 0
	}
	return q.LeaseSeconds
}

func (q sqsQueue) maxMessageBytes() int { return cmp.Or(q.extras.MaxMessageBytes, maxMessageBytes) }

// deadLetterTarget is empty unless too many receives send a message to another queue.
func deadLetterTarget(record catalog.Record) string {
	route := record.OnExpire[wire.MaxDeliveries]
	if record.MaxDeliveries == 0 || route.Discard || route.Topic != "" {
		return ""
	}
	return cmp.Or(route.Queue, record.DeadLetterQueue)
}

// onQueue is the parameter of an action on one queue.
type onQueue struct {
	QueueURL string `json:"QueueUrl"`
}

// open authorises a call and reads its queue.
func (c *call) open(ctx context.Context, on onQueue, need auth.Need) (sqsQueue, error) {
	ref, err := c.resolveURL(on.QueueURL)
	if err != nil {
		return sqsQueue{}, err
	}
	return c.openRef(ctx, ref, need)
}

// openRef lets sends, receives and deletes use what it read a moment ago: the
// engine itself checks that the queue still exists.
func (c *call) openRef(ctx context.Context, ref catalog.Ref, need auth.Need) (q sqsQueue, err error) {
	if err := c.Authorize(ctx, c.caller, need, ref); err != nil {
		return q, err
	}
	now := c.Clock.Now()
	if cached, ok := c.server.queues.Get(ref); ok && (need == auth.Publish || need == auth.Consume) && now.Sub(cached.readAt) < settingsLag {
		return cached, nil
	}
	q.readAt = now
	if q.Record, err = c.Engine.Describe(ctx, ref); err != nil {
		return q, err
	}
	if q.extras, err = annex.Read[extras](ctx, c.Table, extrasKey(q.Record)); err != nil {
		return q, err
	}
	c.server.queues.Add(ref, q)
	return q, nil
}

// resolveURL reads only the last two parts of the path, so a queue's old URL at
// SQS works too. Older clients send no URL, and post to it instead.
func (c *call) resolveURL(queueURL string) (catalog.Ref, error) {
	path := strings.TrimPrefix(c.request.URL.Path, c.server.prefix)
	if queueURL != "" {
		parsed, err := url.Parse(queueURL)
		if err != nil {
			return catalog.Ref{}, invalid("QueueUrl", queueURL, "Must be a queue's URL")
		}
		path = parsed.Path
	}
	parts := strings.Split("/"+strings.Trim(path, "/"), "/")
	if queueURL == "" && len(parts) < 3 {
		return catalog.Ref{}, missing("QueueUrl")
	}
	return c.ref(parts[len(parts)-2], parts[len(parts)-1]), nil
}

func (c *call) resolveARN(arn string) (catalog.Ref, bool) {
	parts := strings.Split(arn, ":")
	if len(parts) != 6 || parts[0] != "arn" || parts[2] != "sqs" {
		return catalog.Ref{}, false
	}
	return c.ref(parts[4], parts[5]), true
}

// ref takes a project where SQS has an account. An AWS account number means the key's own project.
func (c *call) ref(account, name string) catalog.Ref {
	if account == "" || len(account) == accountDigits && isDigits(account) {
		account = c.caller.Project
	}
	return catalog.Queue(account, name)
}

func (c *call) url(ref catalog.Ref) string { return c.baseURL() + "/" + ref.Project + "/" + ref.Name }

func (c *call) arn(project, name string) string {
	return "arn:aws:sqs:" + c.region + ":" + project + ":" + name
}

func (c *call) audit(ctx context.Context, ref catalog.Ref, verb, detail string) {
	c.Record(ctx, c.caller, ref.Project, "queue."+verb, ref.Name, strings.TrimSpace("through SQS "+detail))
}
