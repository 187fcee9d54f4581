package dynamo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sluice/sluice/shared/table"
)

const creationTimeout = 5 * time.Minute

// Create makes an on-demand table with its index, unless one of that name
// exists, and waits until it is active.
func Create(ctx context.Context, client *dynamodb.Client, name string) error {
	var attributes []types.AttributeDefinition
	for _, attribute := range []string{table.AttrPK, table.AttrSK, table.AttrIndexPK, table.AttrIndexSK} {
		attributes = append(attributes, types.AttributeDefinition{AttributeName: &attribute, AttributeType: types.ScalarAttributeTypeS})
	}
	_, err := client.CreateTable(ctx, &dynamodb.CreateTableInput{
		TableName:            &name,
		BillingMode:          types.BillingModePayPerRequest,
		AttributeDefinitions: attributes,
		KeySchema:            keySchema(table.AttrPK, table.AttrSK),
		GlobalSecondaryIndexes: []types.GlobalSecondaryIndex{{
			IndexName:  new(table.IndexName),
			KeySchema:  keySchema(table.AttrIndexPK, table.AttrIndexSK),
			Projection: &types.Projection{ProjectionType: types.ProjectionTypeKeysOnly},
		}},
	})
	if _, exists := errors.AsType[*types.ResourceInUseException](err); err != nil && !exists {
		return fmt.Errorf("create table %s: %w", name, err)
	}
	waiter := dynamodb.NewTableExistsWaiter(client, func(o *dynamodb.TableExistsWaiterOptions) {
		o.MinDelay, o.MaxDelay = firstPause, longestPause
	})
	if err := waiter.Wait(ctx, &dynamodb.DescribeTableInput{TableName: &name}, creationTimeout); err != nil {
		return fmt.Errorf("wait for table %s: %w", name, err)
	}
	return nil
}

// Check refuses a table that is missing or lacks the index, as a restore may, or that is replicated in a way that breaks conditional writes.
func Check(ctx context.Context, client *dynamodb.Client, name string) error {
	reply, err := client.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &name})
	if err != nil {
		return fmt.Errorf("describe table %s: %w", name, err)
	}
	elsewhere := func(replica types.ReplicaDescription) bool {
		return aws.ToString(replica.RegionName) != client.Options().Region
	}
	if slices.ContainsFunc(reply.Table.Replicas, elsewhere) && reply.Table.MultiRegionConsistency != types.MultiRegionConsistencyStrong {
		return fmt.Errorf("table %s has eventually consistent replicas, on which two regions can win one lease; use multi-region strong consistency", name)
	}
	if !slices.ContainsFunc(reply.Table.GlobalSecondaryIndexes, func(index types.GlobalSecondaryIndexDescription) bool {
		return aws.ToString(index.IndexName) == table.IndexName
	}) {
		return fmt.Errorf("table %s has no index %s: it is not Sluice's, or was restored without its indexes", name, table.IndexName)
	}
	return nil
}

func keySchema(partition, sort string) []types.KeySchemaElement {
	return []types.KeySchemaElement{
		{AttributeName: &partition, KeyType: types.KeyTypeHash},
		{AttributeName: &sort, KeyType: types.KeyTypeRange},
	}
}
