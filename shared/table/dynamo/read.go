package dynamo

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sluice/sluice/shared/table"
)

// Get implements table.Table.
func (t *Table) Get(ctx context.Context, key table.Key, consistency table.Consistency) (table.Item, error) {
	if err := key.Check(); err != nil {
		return nil, err
	}
	reply, err := t.client.GetItem(ctx, &dynamodb.GetItemInput{
		TableName: t.name, Key: encodeKey(key), ConsistentRead: new(bool(consistency)),
	})
	if err != nil {
		return nil, failed(ctx, err)
	}
	item, err := decodeItem(reply.Item)
	table.Record(ctx, table.ReadUsage(table.ItemBytes(key, item), consistency))
	return item, err
}

// BatchGet implements table.Table.
func (t *Table) BatchGet(ctx context.Context, keys []table.Key, consistency table.Consistency) ([]table.Item, error) {
	return table.InBatches(keys, func(batch []table.Key, found map[table.Key]table.Item) error {
		for fruitless := 0; fruitless < maxAttempts; {
			left, err := t.getSome(ctx, batch, consistency, found)
			if err != nil || len(left) == 0 {
				return err
			}
			if len(left) == len(batch) {
				fruitless++
			}
			if err := sleep(ctx, pause(1+fruitless)); err != nil {
				return err
			}
			batch = left
		}
		return fmt.Errorf("%w: a batch read left %d keys unprocessed", table.ErrThrottled, len(batch))
	})
}

// getSome makes one call, and returns the keys that DynamoDB left unprocessed.
func (t *Table) getSome(ctx context.Context, keys []table.Key, consistency table.Consistency,
	found map[table.Key]table.Item,
) (left []table.Key, err error) {
	request := types.KeysAndAttributes{ConsistentRead: new(bool(consistency))}
	for _, key := range keys {
		request.Keys = append(request.Keys, encodeKey(key))
	}
	reply, err := t.client.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{
		RequestItems: map[string]types.KeysAndAttributes{*t.name: request},
	})
	if err != nil {
		return nil, failed(ctx, err)
	}
	for _, items := range reply.Responses {
		for _, raw := range items {
			if found[decodeKey(raw)], err = decodeItem(raw); err != nil {
				return nil, err
			}
		}
	}
	for _, unprocessed := range reply.UnprocessedKeys {
		for _, raw := range unprocessed.Keys {
			left = append(left, decodeKey(raw))
		}
	}
	read := slices.DeleteFunc(slices.Clone(keys), func(key table.Key) bool { return slices.Contains(left, key) })
	table.Record(ctx, table.BatchUsage(read, found, consistency))
	return left, nil
}

// Query implements table.Table.
func (t *Table) Query(ctx context.Context, span table.Span) (table.Rows, error) {
	if err := span.Check(); err != nil {
		return table.Rows{}, err
	}
	input := t.queryInput(table.AttrPK, table.AttrSK, span)
	input.ConsistentRead = new(true)
	switch place(span, span.After.Key.SK) {
	case pastSpan:
		return table.Rows{}, nil
	case inSpan:
		input.ExclusiveStartKey = encodeKey(table.Key{PK: span.Partition, SK: span.After.Key.SK})
	case beforeSpan:
	}
	reply, err := t.client.Query(ctx, input)
	if err != nil {
		return table.Rows{}, failed(ctx, err)
	}
	return decodeRows(ctx, reply.Items, reply.LastEvaluatedKey, table.Strong)
}

// QueryIndex implements table.Table.
func (t *Table) QueryIndex(ctx context.Context, span table.Span) (table.Entries, error) {
	if err := span.Check(); err != nil {
		return table.Entries{}, err
	}
	input := t.queryInput(table.AttrIndexPK, table.AttrIndexSK, span)
	input.IndexName = new(table.IndexName)
	switch place(span, span.After.IndexSK) {
	case pastSpan:
		return table.Entries{}, nil
	case inSpan:
		input.ExclusiveStartKey = encodeItem(span.After.Key, table.Item{
			table.AttrIndexPK: table.String(span.Partition), table.AttrIndexSK: table.String(span.After.IndexSK),
		})
	case beforeSpan:
	}
	reply, err := t.client.Query(ctx, input)
	if err != nil {
		return table.Entries{}, failed(ctx, err)
	}
	entries, size := table.Entries{Next: decodeCursor(reply.LastEvaluatedKey)}, 0
	for _, raw := range reply.Items {
		entry := decodeCursor(raw)
		entries.Entries = append(entries.Entries, entry)
		size += table.IndexEntry{PK: span.Partition, SK: entry.IndexSK}.Bytes(entry.Key)
	}
	table.Record(ctx, table.ReadUsage(size, table.Eventual))
	return entries, nil
}

// Scan implements table.Table.
func (t *Table) Scan(ctx context.Context, cursor table.Cursor, limit int) (table.Rows, error) {
	input := &dynamodb.ScanInput{TableName: t.name, Limit: replyLimit(limit)}
	if !cursor.IsZero() {
		input.ExclusiveStartKey = encodeKey(cursor.Key)
	}
	reply, err := t.client.Scan(ctx, input)
	if err != nil {
		return table.Rows{}, failed(ctx, err)
	}
	return decodeRows(ctx, reply.Items, reply.LastEvaluatedKey, table.Eventual)
}

func (t *Table) queryInput(partitionKey, sortKey string, span table.Span) *dynamodb.QueryInput {
	e := newExpression()
	return &dynamodb.QueryInput{
		TableName:                 t.name,
		KeyConditionExpression:    e.span(partitionKey, sortKey, span),
		ExpressionAttributeNames:  e.names,
		ExpressionAttributeValues: e.values,
		ScanIndexForward:          new(!span.Descending),
		Limit:                     replyLimit(span.Limit),
	}
}

func replyLimit(limit int) *int32 {
	if limit <= 0 {
		return nil
	}
	return new(int32(min(limit, math.MaxInt32)))
}

type placement int

const (
	beforeSpan placement = iota
	inSpan
	pastSpan
)

// place says where a cursor's sort key lies in reading order. DynamoDB refuses a
// start key outside the key condition.
func place(span table.Span, sortKey string) placement {
	below, above := sortKey < span.From, span.To != "" && sortKey > span.To
	switch {
	case span.After.IsZero():
		return beforeSpan
	case !below && !above:
		return inSpan
	case below == span.Descending:
		return pastSpan
	default:
		return beforeSpan
	}
}

func decodeRows(ctx context.Context, items []attributes, last attributes, consistency table.Consistency) (table.Rows, error) {
	rows, size := table.Rows{Next: decodeCursor(last)}, 0
	for _, raw := range items {
		item, err := decodeItem(raw)
		if err != nil {
			return table.Rows{}, failed(ctx, err)
		}
		key := decodeKey(raw)
		rows.Rows = append(rows.Rows, table.Row{Key: key, Item: item})
		size += table.ItemBytes(key, item)
	}
	table.Record(ctx, table.ReadUsage(size, consistency))
	return rows, nil
}
