package sqsapi

import (
	"context"
	"maps"
	"unicode/utf8"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/sqsapi/internal/annex"
	"github.com/sluice/sluice/shared/table"
)

const (
	maxTags     = 50
	maxTagKey   = 128
	maxTagValue = 256
)

type tagRequest struct {
	onQueue
	Tags named[string] `query:"Tag"`
}

type untagRequest struct {
	onQueue
	TagKeys []string `query:"TagKey"`
}

type tagsReply struct {
	Tags named[string] `json:",omitempty" xml:"Tag"`
}

func tagsKey(record catalog.Record) table.Key { return annex.Key(record, "tags") }

func checkTags(queue string, tags named[string]) error {
	if len(tags) > maxTags {
		return invalidValue.new("Too many tags added for queue %s.", queue)
	}
	for key, value := range tags {
		if key == "" || utf8.RuneCountInString(key) > maxTagKey {
			return invalidValue.new("Tag keys must be between 1 and %d characters in length.", maxTagKey)
		}
		if utf8.RuneCountInString(value) > maxTagValue {
			return invalidValue.new("Tag values must be at most %d characters in length.", maxTagValue)
		}
	}
	return nil
}

func (c *call) addTags(ctx context.Context, record catalog.Record, added named[string]) error {
	return annex.Edit(ctx, c.Table, tagsKey(record), func(tags *named[string]) error {
		merged := named[string]{}
		maps.Copy(merged, *tags)
		maps.Copy(merged, added)
		*tags = merged
		return checkTags(record.Name, merged)
	})
}

// requireTags refuses to create again, with tags, a queue that does not have them.
func (c *call) requireTags(ctx context.Context, record catalog.Record, wanted named[string]) error {
	if len(wanted) == 0 {
		return nil
	}
	tags, err := annex.Read[named[string]](ctx, c.Table, tagsKey(record))
	if err != nil {
		return err
	}
	for key, value := range wanted {
		if current, has := tags[key]; !has || current != value {
			return queueExists.new("A queue already exists with the same name and different tags")
		}
	}
	return nil
}

func (c *call) tagQueue(ctx context.Context, request tagRequest) (noResult, error) {
	q, err := c.open(ctx, request.onQueue, auth.Manage)
	if err != nil {
		return noResult{}, err
	}
	if len(request.Tags) == 0 {
		return noResult{}, missing("Tags")
	}
	if err = c.addTags(ctx, q.Record, request.Tags); err == nil {
		c.audit(ctx, q.Ref, "edit", "tags added")
	}
	return noResult{}, err
}

func (c *call) untagQueue(ctx context.Context, request untagRequest) (noResult, error) {
	q, err := c.open(ctx, request.onQueue, auth.Manage)
	if err != nil {
		return noResult{}, err
	}
	if len(request.TagKeys) == 0 {
		return noResult{}, invalidValue.new("Tag keys must be between 1 and %d characters in length.", maxTagKey)
	}
	err = annex.Edit(ctx, c.Table, tagsKey(q.Record), func(tags *named[string]) error {
		for _, key := range request.TagKeys {
			delete(*tags, key)
		}
		return nil
	})
	if err == nil {
		c.audit(ctx, q.Ref, "edit", "tags removed")
	}
	return noResult{}, err
}

func (c *call) listTags(ctx context.Context, request onQueue) (tagsReply, error) {
	q, err := c.open(ctx, request, auth.Inspect)
	if err == nil {
		err = c.caller.CanInProject(auth.Inspect, q.Project)
	}
	if err != nil {
		return tagsReply{}, err
	}
	tags, err := annex.Read[named[string]](ctx, c.Table, tagsKey(q.Record))
	return tagsReply{tags}, err
}
