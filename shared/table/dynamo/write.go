package dynamo

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sluice/sluice/shared/table"
)

// Every write is guarded, so that it leaves an item of a newer format alone.
var (
	readable          = table.AtMost(table.AttrFormat, table.Int(table.Format))
	missingOrReadable = table.Any(table.NoItem(), readable)
)

// Put implements table.Table.
func (t *Table) Put(ctx context.Context, key table.Key, item table.Item, conditions ...table.Condition) error {
	stamped, err := table.Stamp(key, item)
	if err := errors.Join(err, key.Check(), table.CheckConditions(conditions)); err != nil {
		return err
	}
	e := newExpression()
	reply, err := t.client.PutItem(ctx, &dynamodb.PutItemInput{
		TableName:                           t.name,
		Item:                                encodeItem(key, stamped),
		ConditionExpression:                 e.all(missingOrReadable, conditions),
		ExpressionAttributeNames:            e.names,
		ExpressionAttributeValues:           e.values,
		ReturnValues:                        types.ReturnValueAllOld,
		ReturnValuesOnConditionCheckFailure: types.ReturnValuesOnConditionCheckFailureAllOld,
	})
	if err != nil {
		return t.failedWrite(ctx, key, err)
	}
	return recordReplacement(ctx, key, reply.Attributes, stamped)
}

// Update implements table.Table.
func (t *Table) Update(ctx context.Context, key table.Key, update table.Update) (table.Item, error) {
	if err := errors.Join(key.Check(), update.Check()); err != nil {
		return nil, err
	}
	e := newExpression()
	reply, err := t.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
		TableName:                           t.name,
		Key:                                 encodeKey(key),
		UpdateExpression:                    e.update(update.Actions),
		ConditionExpression:                 e.all(readable, update.Conditions),
		ExpressionAttributeNames:            e.names,
		ExpressionAttributeValues:           e.values,
		ReturnValues:                        types.ReturnValueAllOld,
		ReturnValuesOnConditionCheckFailure: types.ReturnValuesOnConditionCheckFailureAllOld,
	})
	if err != nil {
		return nil, t.failedWrite(ctx, key, err)
	}
	old, err := decodeItem(reply.Attributes)
	if err != nil {
		return nil, err
	}
	table.Record(ctx, table.WriteUsage(key, old, update.Apply(old)))
	return old, nil
}

// Delete implements table.Table.
func (t *Table) Delete(ctx context.Context, key table.Key, conditions ...table.Condition) error {
	if err := errors.Join(key.Check(), table.CheckConditions(conditions)); err != nil {
		return err
	}
	e := newExpression()
	reply, err := t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
		TableName:                           t.name,
		Key:                                 encodeKey(key),
		ConditionExpression:                 e.all(missingOrReadable, conditions),
		ExpressionAttributeNames:            e.names,
		ExpressionAttributeValues:           e.values,
		ReturnValues:                        types.ReturnValueAllOld,
		ReturnValuesOnConditionCheckFailure: types.ReturnValuesOnConditionCheckFailureAllOld,
	})
	if err != nil {
		return t.failedWrite(ctx, key, err)
	}
	return recordReplacement(ctx, key, reply.Attributes, nil)
}

func recordReplacement(ctx context.Context, key table.Key, rawOld attributes, item table.Item) error {
	old, err := decodeItem(rawOld)
	table.Record(ctx, table.WriteUsage(key, old, item))
	return err
}

func (t *Table) failedWrite(ctx context.Context, key table.Key, cause error) error {
	refusal, refused := errors.AsType[*types.ConditionalCheckFailedException](cause)
	if !refused {
		return failed(ctx, cause)
	}
	current, err := decodeItem(refusal.Item)
	if len(refusal.Item) == 0 {
		// Either the item is missing, or the server is an emulator that never sends it.
		current, err = t.Get(ctx, key, table.Strong)
	}
	table.Record(ctx, table.WriteUsage(key, current, current))
	if err != nil {
		return err
	}
	return &table.ConditionError{Current: current}
}

// failed counts a call whose cost in units is unknown.
func failed(ctx context.Context, err error) error {
	table.Record(ctx, table.Usage{Calls: 1})
	return translate(err)
}
