package sqsapi

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/shared/api"
	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/wire"
)

const (
	defaultVisibilitySeconds = 30
	maxDelaySeconds          = 900
	maxMessageBytes          = 1 << 20
	maxReceiveCount          = 1000
)

// ranges holds the least and greatest value of each attribute that is a number.
var ranges = map[string][2]int{
	attrDelay: {0, maxDelaySeconds}, attrVisibility: {0, wire.MaxLeaseSeconds}, attrWait: {0, wire.MaxWaitSeconds},
	attrMaxSize: {1024, maxMessageBytes}, attrRetention: {60, 14 * 86_400},
}

// change is a checked set of attributes, sorted into the engine's settings and the extras.
type change struct {
	patch settingsPatch
	edits []func(*extras)
	// values are as settingsOf would spell them, with "" for none.
	values named[string]
}

type settingsPatch struct {
	LeaseSeconds    *int                      `json:"leaseSeconds,omitzero"`
	DelaySeconds    *int                      `json:"delaySeconds,omitzero"`
	MaxDeliveries   *int                      `json:"maxDeliveries,omitzero"`
	DeadLetterQueue wire.JSON                 `json:"deadLetterQueue,omitzero"`
	ExpireSeconds   int                       `json:"expireSeconds,omitzero"`
	OnExpire        map[wire.Reason]wire.JSON `json:"onExpire,omitzero"`
	Encrypted       *bool                     `json:"encrypted,omitzero"`
	Ordered         bool                      `json:"ordered,omitzero"`
}

func (ch *change) edit(edit func(*extras)) { ch.edits = append(ch.edits, edit) }

func (ch *change) route(reason wire.Reason, patch string) {
	if ch.patch.OnExpire == nil {
		ch.patch.OnExpire = map[wire.Reason]wire.JSON{}
	}
	ch.patch.OnExpire[reason] = wire.JSON(patch)
}

func (ch *change) apply(e *extras) {
	for _, edit := range ch.edits {
		edit(e)
	}
}

// differsFrom names an attribute whose value is not the queue's, if there is one.
func (ch *change) differsFrom(current named[string]) string {
	for _, name := range slices.Sorted(maps.Keys(ch.values)) {
		if ch.values[name] != cmp.Or(current[name], options[name][0]) {
			return name
		}
	}
	return ""
}

func (c *call) parseAttributes(ctx context.Context, ref catalog.Ref, fifo bool, given named[string]) (change, error) {
	ch := change{values: named[string]{}}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		var err error
		_, isNumber := ranges[name]
		_, isOption := options[name]
		switch value := given[name]; {
		case isNumber:
			err = ch.setNumber(name, value)
		case !fifo && name == attrContentDedup:
			err = unknownAttribute(name)
		case !fifo && (name == attrDedupScope || name == attrThroughput):
			err = invalidAttribute.new("You can specify the %s only when FifoQueue is set to true.", name)
		case isOption:
			err = ch.setOption(name, value)
		case name == attrRedrive:
			err = c.setRedrive(ctx, &ch, ref, fifo, value)
		case unsupportedAttributes[name] == "":
			err = unknownAttribute(name)
		case value != "":
			err = invalidAttribute.new("The attribute %s is not supported. %s.", name, unsupportedAttributes[name])
		}
		if err != nil {
			return ch, err
		}
	}
	return ch, nil
}

func (ch *change) setNumber(name, value string) error {
	n, err := strconv.Atoi(value)
	if bounds := ranges[name]; err != nil || n < bounds[0] || n > bounds[1] {
		return invalidSetting.new("Invalid value for the parameter %s. Reason: Must be between %d and %d.", name, bounds[0], bounds[1])
	}
	ch.values[name] = strconv.Itoa(n)
	switch name {
	case attrDelay:
		ch.patch.DelaySeconds = &n
	case attrVisibility:
		ch.patch.LeaseSeconds = new(max(n, 1))
		ch.edit(func(e *extras) { e.AlwaysVisible = n == 0 })
	case attrRetention:
		ch.patch.ExpireSeconds = n
		ch.route(wire.TimeLimit, `{"discard":true}`)
	case attrWait:
		ch.edit(func(e *extras) { e.WaitSeconds = n })
	case attrMaxSize:
		ch.edit(func(e *extras) { e.MaxMessageBytes = n })
	}
	return nil
}

func (ch *change) setOption(name, value string) error {
	on := strings.EqualFold(value, option(name, true))
	if !on && !strings.EqualFold(value, option(name, false)) {
		return invalidSetting.new("Invalid value for the parameter %s. Reason: Must be %s or %s.", name, option(name, true), option(name, false))
	}
	ch.values[name] = option(name, on)
	switch name {
	case attrEncrypted:
		ch.patch.Encrypted = &on
	case attrContentDedup:
		ch.edit(func(e *extras) { e.ContentDedup = on })
	case attrDedupScope:
		ch.edit(func(e *extras) { e.DedupByGroup = on })
	case attrThroughput:
		ch.edit(func(e *extras) { e.LimitedByGroup = on })
	}
	return nil
}

func (c *call) setRedrive(ctx context.Context, ch *change, source catalog.Ref, fifo bool, value string) error {
	if value == "" || value == "{}" {
		ch.values[attrRedrive], ch.patch.MaxDeliveries, ch.patch.DeadLetterQueue = "", new(0), wire.JSON("null")
		return nil
	}
	var policy struct {
		Target string    `json:"deadLetterTargetArn"`
		Count  wire.JSON `json:"maxReceiveCount"`
	}
	if wire.UnmarshalRequest([]byte(value), &policy) != nil {
		return invalid(attrRedrive, value, "Redrive policy must be a JSON map of deadLetterTargetArn and maxReceiveCount")
	}
	count, err := strconv.Atoi(strings.Trim(string(policy.Count), `"`))
	if err != nil || count < 1 || count > maxReceiveCount {
		return invalid(attrRedrive, value, "Invalid value for maxReceiveCount, valid values are from 1 to 1000 both inclusive")
	}
	ref, ok := c.resolveARN(policy.Target)
	if !ok || ref.Project != source.Project {
		return invalid(attrRedrive, value, "deadLetterTargetArn must be the ARN of a queue in the same project")
	}
	target, err := c.openRef(ctx, ref, auth.Inspect)
	switch {
	case api.IsMissing(err):
		return invalid(attrRedrive, value, "Dead letter target does not exist")
	case err != nil:
		return err
	case target.Ordered != fifo:
		return invalid(attrRedrive, value, "Dead-letter queue must be same type of queue as the source")
	}
	ch.values[attrRedrive], ch.patch.MaxDeliveries = c.redrivePolicy(ref, count), &count
	ch.patch.DeadLetterQueue, err = wire.Marshal(ref.Name)
	return err
}

func (c *call) redrivePolicy(target catalog.Ref, count int) string {
	return fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":%d}`, c.arn(target.Project, target.Name), count)
}
