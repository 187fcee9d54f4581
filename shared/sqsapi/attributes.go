package sqsapi

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/sqsapi/internal/annex"
	"github.com/sluice/sluice/shared/wire"
)

// The attributes that can be set.
const (
	attrDelay        = "DelaySeconds"
	attrVisibility   = "VisibilityTimeout"
	attrWait         = "ReceiveMessageWaitTimeSeconds"
	attrMaxSize      = "MaximumMessageSize"
	attrRetention    = "MessageRetentionPeriod"
	attrRedrive      = "RedrivePolicy"
	attrEncrypted    = "SqsManagedSseEnabled"
	attrFifo         = "FifoQueue"
	attrContentDedup = "ContentBasedDeduplication"
	attrDedupScope   = "DeduplicationScope"
	attrThroughput   = "FifoThroughputLimit"
)

const (
	attrWaiting  = "ApproximateNumberOfMessages"
	attrInFlight = "ApproximateNumberOfMessagesNotVisible"
	attrDelayed  = "ApproximateNumberOfMessagesDelayed"
	allNames     = "All"
)

// options holds the two values of each attribute that is a switch: off, then on.
var options = map[string][2]string{
	attrEncrypted: {"false", "true"}, attrFifo: {"false", "true"}, attrContentDedup: {"false", "true"},
	attrDedupScope: {"queue", "messageGroup"}, attrThroughput: {"perQueue", "perMessageGroupId"},
}

// unsupportedAttributes says what to use in place of each.
var unsupportedAttributes = map[string]string{
	"Policy":                       "Use a key with a role, or share the queue",
	"RedriveAllowPolicy":           "Any queue of the project may use any other as its dead-letter queue",
	"KmsMasterKeyId":               "Set SqsManagedSseEnabled to encrypt with the deployment's key",
	"KmsDataKeyReusePeriodSeconds": "Set SqsManagedSseEnabled to encrypt with the deployment's key",
}

func option(name string, on bool) string {
	if on {
		return options[name][1]
	}
	return options[name][0]
}

// settingsOf gives the attributes that can be set, as far as the queue has them.
func (c *call) settingsOf(q sqsQueue) named[string] {
	settings := named[string]{
		attrDelay:      strconv.Itoa(q.DelaySeconds),
		attrVisibility: strconv.Itoa(q.visibilitySeconds()),
		attrWait:       strconv.Itoa(q.extras.WaitSeconds),
		attrMaxSize:    strconv.Itoa(q.maxMessageBytes()),
		attrEncrypted:  option(attrEncrypted, q.Encrypted),
	}
	if q.ExpireSeconds > 0 && q.OnExpire[wire.TimeLimit].Discard {
		settings[attrRetention] = strconv.Itoa(q.ExpireSeconds)
	}
	if target := deadLetterTarget(q.Record); target != "" && !c.caller.Outside(q.Project) {
		settings[attrRedrive] = c.redrivePolicy(catalog.Queue(q.Project, target), q.MaxDeliveries)
	}
	if q.Ordered {
		settings[attrFifo] = option(attrFifo, true)
		settings[attrContentDedup] = option(attrContentDedup, q.extras.ContentDedup)
		settings[attrDedupScope] = option(attrDedupScope, q.extras.DedupByGroup)
		settings[attrThroughput] = option(attrThroughput, q.extras.LimitedByGroup)
	}
	return settings
}

type getAttributesRequest struct {
	onQueue
	AttributeNames []string `query:"AttributeName"`
}

type attributesReply struct {
	Attributes named[string] `json:",omitempty" xml:"Attribute"`
}

func (c *call) getAttributes(ctx context.Context, request getAttributesRequest) (attributesReply, error) {
	q, err := c.open(ctx, request.onQueue, auth.Inspect)
	if err != nil {
		return attributesReply{}, err
	}
	all := c.settingsOf(q)
	all["QueueArn"] = c.arn(q.Project, q.Name)
	all["CreatedTimestamp"] = itoa(q.CreatedAt.Unix())
	all["LastModifiedTimestamp"] = itoa(cmp.Or(q.extras.ModifiedAt, q.CreatedAt).Unix())
	if slices.ContainsFunc(request.AttributeNames, func(name string) bool { return name == allNames || strings.HasPrefix(name, attrWaiting) }) {
		status, err := c.Engine.Status(ctx, q.Ref, false)
		if err != nil {
			return attributesReply{}, err
		}
		all[attrWaiting], all[attrInFlight], all[attrDelayed] = itoa(status.Waiting), itoa(status.InFlight), itoa(status.Delayed)
	}
	for _, name := range request.AttributeNames {
		_, isOption := options[name]
		if all[name] == "" && !isOption && unsupportedAttributes[name] == "" && !slices.Contains([]string{allNames, attrRetention, attrRedrive}, name) {
			return attributesReply{}, unknownAttribute(name)
		}
	}
	return attributesReply{pick(all, request.AttributeNames)}, nil
}

// pick keeps the attributes that were asked for.
func pick(all named[string], names []string) named[string] {
	if !slices.Contains(names, allNames) {
		maps.DeleteFunc(all, func(name, _ string) bool { return !slices.Contains(names, name) })
	}
	return all
}

type setAttributesRequest struct {
	onQueue
	Attributes named[string] `query:"Attribute"`
}

func (c *call) setAttributes(ctx context.Context, request setAttributesRequest) (noResult, error) {
	q, err := c.open(ctx, request.onQueue, auth.Manage)
	if err != nil {
		return noResult{}, err
	}
	if fifo, given := request.Attributes[attrFifo]; given && !q.Ordered {
		return noResult{}, unknownAttribute(attrFifo)
	} else if given && !strings.EqualFold(fifo, "true") {
		return noResult{}, invalidSetting.new("Invalid value for the parameter FifoQueue. Reason: Modifying queue type is not supported.")
	}
	change, err := c.parseAttributes(ctx, q.Ref, q.Ordered, request.Attributes)
	if err != nil {
		return noResult{}, err
	}
	if _, routed := q.OnExpire[wire.MaxDeliveries]; routed && change.values[attrRedrive] != "" {
		// That route would win over the policy.
		change.route(wire.MaxDeliveries, `{"queue":null,"topic":null,"discard":null}`)
	}
	if _, err := c.configure(ctx, q.Ref, change.patch, false); err != nil {
		return noResult{}, err
	}
	return noResult{}, c.saveExtras(ctx, q.Record, change)
}

func (c *call) configure(ctx context.Context, ref catalog.Ref, settings settingsPatch, create bool) (catalog.Record, error) {
	patch, err := wire.Marshal(settings)
	if err == nil {
		err = c.ReachSettings(ctx, c.caller, ref, patch)
	}
	if err != nil {
		return catalog.Record{}, err
	}
	_, created, err := c.Engine.Configure(ctx, ref, patch, create)
	if err != nil {
		return catalog.Record{}, err
	}
	verb := "edit"
	if created {
		verb = "create"
	}
	c.audit(ctx, ref, verb, string(patch))
	return c.Engine.Describe(ctx, ref)
}

func (c *call) saveExtras(ctx context.Context, record catalog.Record, change change) error {
	defer c.server.queues.Remove(record.Ref)
	return annex.Edit(ctx, c.Table, extrasKey(record), func(e *extras) error {
		change.apply(e)
		e.ModifiedAt = c.Clock.Now()
		return nil
	})
}

func unknownAttribute(name string) error {
	return invalidAttribute.new("Unknown Attribute %.100s.", name)
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }
