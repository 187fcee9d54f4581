package sqsapi

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/wire"
)

const (
	fifoSuffix    = ".fifo"
	maxNameLength = 80
)

// isName is the rule for queues' names and for the ids of a batch's entries.
func isName(text string) bool {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
	return text != "" && len(text) <= maxNameLength && strings.TrimLeft(text, allowed) == ""
}

type createRequest struct {
	QueueName  string
	Attributes named[string] `query:"Attribute"`
	Tags       named[string] `json:"tags" query:"Tag"`
}

type urlReply struct {
	QueueURL string `json:"QueueUrl" xml:"QueueUrl"`
}

// createQueue needs no admin for a queue that exists, as many workers declare their queue on every start.
func (c *call) createQueue(ctx context.Context, request createRequest) (urlReply, error) {
	ref := c.ref("", request.QueueName)
	reply := urlReply{c.url(ref)}
	q, err := c.openRef(ctx, ref, auth.Inspect)
	switch {
	case api.IsMissing(err):
		return reply, c.makeQueue(ctx, ref, request)
	case err != nil:
		return reply, err
	}
	change, err := c.parseAttributes(ctx, ref, q.Ordered || strings.HasSuffix(ref.Name, fifoSuffix), request.Attributes)
	if err != nil {
		return reply, err
	}
	// A creation that was cut short has its settings, and not yet its extras or tags.
	unfinished := q.extras.ModifiedAt.IsZero() && c.caller.Can(auth.Manage) == nil
	if unfinished {
		change.apply(&q.extras)
	}
	if name := change.differsFrom(c.settingsOf(q)); name != "" {
		return reply, queueExists.new("A queue already exists with the same name and a different value for attribute %s", name)
	}
	if unfinished {
		return reply, c.finishQueue(ctx, q.Record, change, request.Tags)
	}
	return reply, c.requireTags(ctx, q.Record, request.Tags)
}

func (c *call) makeQueue(ctx context.Context, ref catalog.Ref, request createRequest) error {
	fifo := strings.EqualFold(request.Attributes[attrFifo], "true")
	if err := cmp.Or(c.caller.CanOn(auth.Manage, ref), checkQueueName(ref.Name, fifo), checkTags(ref.Name, request.Tags)); err != nil {
		return err
	}
	change, err := c.parseAttributes(ctx, ref, fifo, request.Attributes)
	if err != nil {
		return err
	}
	change.patch.LeaseSeconds = cmp.Or(change.patch.LeaseSeconds, new(defaultVisibilitySeconds))
	change.patch.MaxDeliveries = cmp.Or(change.patch.MaxDeliveries, new(0))
	change.patch.Ordered = fifo
	record, err := c.configure(ctx, ref, change.patch, true)
	if err != nil {
		return err
	}
	return c.finishQueue(ctx, record, change, request.Tags)
}

func (c *call) finishQueue(ctx context.Context, record catalog.Record, change change, tags named[string]) error {
	if len(tags) > 0 {
		if err := c.addTags(ctx, record, tags); err != nil {
			return err
		}
	}
	return c.saveExtras(ctx, record, change)
}

func checkQueueName(name string, fifo bool) error {
	stem, suffixed := strings.CutSuffix(name, fifoSuffix)
	switch {
	case isName(stem) && len(name) <= maxNameLength && suffixed == fifo:
		return nil
	case fifo:
		return invalidValue.new("The name of a FIFO queue can only include alphanumeric characters, hyphens, or underscores, must end with .fifo suffix and be 1 to 80 in length.")
	}
	return invalidValue.new("Can only include alphanumeric characters, hyphens, or underscores. 1 to 80 in length")
}

func (c *call) deleteQueue(ctx context.Context, request onQueue) (noResult, error) {
	q, err := c.open(ctx, request, auth.Manage)
	if err == nil {
		err = c.ReachSettings(ctx, c.caller, q.Ref, nil)
	}
	if err != nil {
		return noResult{}, err
	}
	defer c.server.queues.Remove(q.Ref)
	if err = c.Engine.Delete(ctx, q.Ref, true); err == nil {
		c.audit(ctx, q.Ref, "delete", "")
	}
	return noResult{}, err
}

func (c *call) purgeQueue(ctx context.Context, request onQueue) (noResult, error) {
	q, err := c.open(ctx, request, auth.Manage)
	if err != nil {
		return noResult{}, err
	}
	result, err := c.Engine.Purge(ctx, q.Ref, false, c.idempotencyKey())
	if err == nil {
		c.audit(ctx, q.Ref, "purge", fmt.Sprintf("removed %d", result.Removed))
	}
	return noResult{}, err
}

type getURLRequest struct {
	QueueName string
	Owner     string `json:"QueueOwnerAWSAccountId"`
}

func (c *call) getQueueURL(ctx context.Context, request getURLRequest) (urlReply, error) {
	if request.QueueName == "" {
		return urlReply{}, missing("QueueName")
	}
	q, err := c.openRef(ctx, c.ref(request.Owner, request.QueueName), auth.Inspect)
	return urlReply{c.url(q.Ref)}, err
}

type paging struct {
	MaxResults *int
	NextToken  string
}

type listRequest struct {
	QueueNamePrefix string
	paging
}

type listReply struct {
	QueueURLs []string `json:"QueueUrls,omitempty" xml:"QueueUrl"`
	NextToken string   `json:",omitempty" xml:",omitempty"`
}

// listQueues leaves out the dead-letter queues that made themselves, which no SQS client expects.
func (c *call) listQueues(ctx context.Context, request listRequest) (listReply, error) {
	return c.list(ctx, c.ref("", request.QueueNamePrefix), request.paging, func(record catalog.Record) bool { return record.DeadLetterOf == "" })
}

type sourcesRequest struct {
	onQueue
	paging
}

// sourcesReply is listReply as SQS spells it for this one action.
type sourcesReply struct {
	QueueURLs []string `json:"queueUrls" xml:"QueueUrl"`
	NextToken string   `json:",omitempty" xml:",omitempty"`
}

func (c *call) listSources(ctx context.Context, request sourcesRequest) (sourcesReply, error) {
	q, err := c.open(ctx, request.onQueue, auth.Inspect)
	if err == nil {
		err = c.caller.CanInProject(auth.Inspect, q.Project)
	}
	if err != nil {
		return sourcesReply{}, err
	}
	reply, err := c.list(ctx, catalog.Queue(q.Project, ""), request.paging, func(source catalog.Record) bool { return deadLetterTarget(source) == q.Name })
	return sourcesReply(reply), err
}

// list gives a token only if MaxResults was set, as SQS does.
func (c *call) list(ctx context.Context, prefix catalog.Ref, page paging, keep func(catalog.Record) bool) (reply listReply, err error) {
	if err := checkRange("MaxResults", page.MaxResults, 1, wire.MaxListLimit); err != nil {
		return reply, err
	}
	selection := catalog.Selection{Project: prefix.Project, Kind: wire.Queue, Prefix: prefix.Name}
	records, err := c.ListWhere(ctx, selection, wire.Paging{Limit: *cmp.Or(page.MaxResults, new(wire.MaxListLimit)), Cursor: page.NextToken},
		func(record catalog.Record) bool { return c.caller.Sees(record.Destination) && keep(record) })
	for _, record := range records.Items {
		reply.QueueURLs = append(reply.QueueURLs, c.url(record.Ref))
	}
	if page.MaxResults != nil {
		reply.NextToken = records.Cursor
	}
	return reply, err
}
