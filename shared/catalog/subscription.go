package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/shared/fan"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/wire"
)

// MaxSubscriptions is the limit by name for each topic, and by pattern for each project.
const MaxSubscriptions = 100

// A subscription by name is in its topic's annex, and one by pattern in a
// partition for the project. Its owner is its queue's annex, so it ends with the queue.
const (
	subscriptionPrefix = "subscription/"
	attrTopic          = "topic"
	attrFilter         = "filter"
)

func patternsPartition(project string) string { return "patterns:" + project }

// Subscriber is a subscription whose queue exists.
type Subscriber struct {
	wire.Subscription
	Queue *Record
}

// subscriptionKey also checks that the queue exists and may subscribe.
func (s *Store) subscriptionKey(ctx context.Context, topic, queue Ref) (table.Key, *Record, error) {
	partition := patternsPartition(topic.Project)
	if strings.Contains(topic.Name, "*") {
		if err := CheckPattern("topic", topic.Name); err != nil {
			return table.Key{}, nil, err
		}
		if topic.Project != queue.Project {
			return table.Key{}, nil, topic.NotFound()
		}
	} else {
		record, err := s.Get(ctx, topic)
		if err != nil {
			return table.Key{}, nil, err
		}
		if topic.Project != queue.Project && !record.Shared {
			return table.Key{}, nil, topic.NotFound()
		}
		partition = record.Annex
	}
	record, err := s.Get(ctx, queue)
	return table.Key{PK: partition, SK: subscriptionPrefix + queue.String() + "/" + topic.Name}, record, err
}

func decodeSubscription(item table.Item) wire.Subscription {
	queue, _ := AnnexOwner(item[table.AttrOwner].Text())
	return wire.Subscription{Topic: item[attrTopic].Text(), Queue: queue.Name, Project: queue.Project, Filter: item[attrFilter].Text()}
}

func notSubscribed(topic, queue Ref) error {
	return problem.New(problem.NotFound, "queue %s is not subscribed to %s", queue.Name, topic.Name)
}

// readSubscription returns a nil item if the queue, as it now is, has no such subscription.
func (s *Store) readSubscription(ctx context.Context, topic, queue Ref) (table.Key, table.Item, *Record, error) {
	key, record, err := s.subscriptionKey(ctx, topic, queue)
	if err != nil {
		return key, nil, nil, err
	}
	item, err := s.table.Get(ctx, key, table.Strong)
	if item[table.AttrOwner].Text() != record.Annex {
		item = nil
	}
	return key, item, record, err
}

// Subscription returns one subscription. The topic's name may be a pattern.
func (s *Store) Subscription(ctx context.Context, topic, queue Ref) (wire.Subscription, error) {
	_, item, _, err := s.readSubscription(ctx, topic, queue)
	if err == nil && item == nil {
		err = notSubscribed(topic, queue)
	}
	return decodeSubscription(item), err
}

// Unsubscribe ends a subscription. What the queue has collected stays.
func (s *Store) Unsubscribe(ctx context.Context, topic, queue Ref) error {
	key, item, _, err := s.readSubscription(ctx, topic, queue)
	switch {
	case err != nil:
		return err
	case item == nil:
		return notSubscribed(topic, queue)
	}
	return s.table.Delete(ctx, key)
}

// Subscribe edits a subscription or, if create is set, makes it. The patch may hold a filter.
func (s *Store) Subscribe(ctx context.Context, topic, queue Ref, patch wire.Patch, create bool) (wire.Subscription, error) {
	var wanted wire.Subscription
	parsed, err := parsePatch(patch, &wanted)
	if err != nil {
		return wanted, err
	}
	if _, err := rule.CompileFilter("filter", wanted.Filter); err != nil {
		return wanted, err
	}
	key, old, record, err := s.readSubscription(ctx, topic, queue)
	switch {
	case err != nil:
	case old == nil && !create:
		err = notSubscribed(topic, queue)
	case old == nil:
		err = s.checkNewSubscription(ctx, key.PK, topic, record)
	}
	if err != nil {
		return wanted, err
	}
	if _, set := parsed["filter"]; !set {
		wanted.Filter = old[attrFilter].Text()
	}
	item := table.Item{attrTopic: table.String(topic.Name), attrFilter: table.String(wanted.Filter), table.AttrOwner: table.String(record.Annex)}
	if err := s.link(ctx, record.Annex, key); err != nil {
		return wanted, err
	}
	return decodeSubscription(item), s.table.Put(ctx, key, item)
}

func (s *Store) checkNewSubscription(ctx context.Context, partition string, topic Ref, queue *Record) error {
	if queue.Child > 0 {
		return problem.Invalid("queue", "is a child, which shrinking would remove; subscribe its base %s", queue.Base)
	}
	rows, err := s.subscriptionRows(ctx, partition)
	if err != nil {
		return err
	}
	if live, err := s.resolveSubscribers(ctx, rows); err != nil || len(live) >= MaxSubscriptions {
		if err == nil {
			err = problem.New(problem.Conflict, "a topic takes at most %d subscriptions by name, and a project %[1]d by pattern; remove one first", MaxSubscriptions)
		}
		return err
	}
	return s.checkAcyclic(ctx, topic, []Ref{queue.Ref}, "queue")
}

func (s *Store) subscriptionRows(ctx context.Context, partition string) ([]table.Row, error) {
	var rows []table.Row
	for row, err := range table.EachRow(ctx, s.table, table.Prefix(partition, subscriptionPrefix)) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (s *Store) resolveSubscribers(ctx context.Context, rows []table.Row) ([]Subscriber, error) {
	refs := make([]Ref, len(rows))
	for i, row := range rows {
		refs[i], _ = AnnexOwner(row.Item[table.AttrOwner].Text())
	}
	queues, err := s.ReadAll(ctx, refs)
	var subscribers []Subscriber
	for i, queue := range queues {
		if queue.Live() && queue.Annex == rows[i].Item[table.AttrOwner].Text() {
			subscribers = append(subscribers, Subscriber{decodeSubscription(rows[i].Item), queue})
		}
	}
	return subscribers, err
}

// Subscribers returns a topic's subscriptions by name, then those by pattern. A
// queue can be in several. Those of other projects count only while it is shared.
func (s *Store) Subscribers(ctx context.Context, topic *Record) ([]Subscriber, error) {
	partitions := []string{topic.Annex, patternsPartition(topic.Project)}
	rows := make([][]table.Row, len(partitions))
	err := fan.Each(ctx, len(partitions), func(i int) (err error) {
		rows[i], err = s.subscriptionRows(ctx, partitions[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.resolveSubscribers(ctx, slices.DeleteFunc(slices.Concat(rows...), func(row table.Row) bool {
		subscription := decodeSubscription(row.Item)
		return !Matches(subscription.Topic, topic.Name) || subscription.Project != topic.Project && !topic.Shared
	}))
}
