package dynamo_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/dynamo"
	"github.com/sluice/sluice/shared/table/tabletest"
)

// script plays replies that no emulator gives, repeating the last, and keeps the requests.
type script struct{ replies, requests []string }

func (s *script) Do(r *http.Request) (*http.Response, error) {
	request, err := io.ReadAll(r.Body)
	reply := s.replies[min(len(s.requests), len(s.replies)-1)]
	s.requests = append(s.requests, string(request))
	w := httptest.NewRecorder()
	if strings.Contains(reply, "__type") {
		w.WriteHeader(http.StatusBadRequest)
	}
	fmt.Fprint(w, reply)
	return w.Result(), err
}

func (s *script) client() *dynamodb.Client {
	options := tabletest.DynamoClient("http://127.0.0.1").Options()
	options.HTTPClient = s
	return dynamodb.New(options)
}

func playing(replies ...string) (table.Table, *script) {
	s := &script{replies: replies}
	return dynamo.New(s.client(), "queues"), s
}

func refusal(code string) string { return `{"__type":"com.amazonaws.dynamodb.v20120810#` + code + `"}` }

var key = table.Key{PK: "p", SK: "a"}

const (
	itemA = `{"pk":{"S":"p"},"sk":{"S":"a"},"v":{"N":"1"},"n":{"N":"7"}}`
	itemB = `{"pk":{"S":"p"},"sk":{"S":"b"},"v":{"N":"1"},"n":{"N":"8"}}`
	leftB = `"UnprocessedKeys":{"queues":{"Keys":[{"pk":{"S":"p"},"sk":{"S":"b"}}]}}`
)

func TestPassingTroubleIsRetriedAndLastingTroubleIsThrottling(t *testing.T) {
	for _, code := range []string{
		"ProvisionedThroughputExceededException", "ThrottlingException", "RequestLimitExceeded", "ReplicatedWriteConflictException",
	} {
		synctest.Test(t, func(t *testing.T) {
			tbl, s := playing(refusal(code), refusal(code), `{}`)
			require.NoError(t, tbl.Put(t.Context(), key, nil), code)
			require.Len(t, s.requests, 3)

			tbl, _ = playing(refusal(code))
			start := time.Now()
			require.ErrorIs(t, tbl.Put(t.Context(), key, nil), table.ErrThrottled, code)
			require.Less(t, time.Since(start), 6*time.Second)
		})
	}
}

func TestADeniedCallIsNotRetried(t *testing.T) {
	tbl, s := playing(refusal("AccessDeniedException"))
	err := tbl.Delete(t.Context(), key)
	require.ErrorContains(t, err, "AccessDeniedException")
	require.NotErrorIs(t, err, table.ErrThrottled)
	require.Len(t, s.requests, 1)
}

func TestARefusalThatCarriesTheItemNeedsNoRead(t *testing.T) {
	tbl, s := playing(`{"__type":"ConditionalCheckFailedException","Item":` + itemA + `}`)
	current, refused := table.Refused(tbl.Put(t.Context(), key, nil, table.NoItem()))
	require.True(t, refused)
	require.Equal(t, table.Int(7), current["n"])
	require.Len(t, s.requests, 1)
	require.Contains(t, s.requests[0], `"ReturnValuesOnConditionCheckFailure":"ALL_OLD"`)
}

func TestTheLongestUpdateFitsDynamoDBsExpressions(t *testing.T) {
	var update table.Update
	for i := range table.MaxActions {
		update.Do(table.Sum(fmt.Sprint("sum", i), fmt.Sprint("source", i), 1))
	}
	for i := range table.MaxConditions {
		update.If(table.Absent(fmt.Sprint("absent", i)))
	}
	tbl, played := playing(`{"Attributes":{"v":{"N":"1"}}}`)
	_, err := tbl.Update(t.Context(), key, update)
	require.NoError(t, err)
	var sent struct{ UpdateExpression, ConditionExpression string }
	require.NoError(t, json.Unmarshal([]byte(played.requests[0]), &sent))
	require.LessOrEqual(t, max(len(sent.UpdateExpression), len(sent.ConditionExpression)), 4096)
	require.Equal(t, table.MaxActions, strings.Count(sent.UpdateExpression, "+"))

	for _, longer := range []table.Update{{Actions: append(update.Actions, table.Remove("x"))}, {Conditions: append(update.Conditions, table.Absent("x"))}} {
		_, err = tbl.Update(t.Context(), key, longer)
		require.ErrorIs(t, err, table.ErrInvalid)
	}
}

func TestUnprocessedKeysAreAskedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := []table.Key{{PK: "p", SK: "b"}, key}
		tbl, s := playing(`{"Responses":{"queues":[`+itemA+`]},`+leftB+`}`, `{"Responses":{"queues":[`+itemB+`]}}`)
		ctx, meter := table.WithMeter(t.Context())
		items, err := tbl.BatchGet(ctx, keys, table.Strong)
		require.NoError(t, err)
		require.Equal(t, []int64{8, 7}, []int64{items[0]["n"].Int(), items[1]["n"].Int()})
		require.NotContains(t, s.requests[1], `"a"`)
		require.Contains(t, s.requests[1], `"ConsistentRead":true`)
		require.Equal(t, table.Usage{Calls: 2, ReadUnits: 2}, meter.Usage())

		tbl, _ = playing(`{` + leftB + `}`)
		_, err = tbl.BatchGet(t.Context(), keys, table.Strong)
		require.ErrorIs(t, err, table.ErrThrottled, "an unread item must never pass for a missing one")
	})
}

func TestANewerFormatMayHoldUnknownTypes(t *testing.T) {
	tbl, _ := playing(`{"Item":{"pk":{"S":"p"},"sk":{"S":"a"},"v":{"N":"2"},"flag":{"BOOL":true}}}`)
	_, err := tbl.Get(t.Context(), key, table.Strong)
	require.ErrorIs(t, err, table.ErrNewerFormat)
}

func TestCreateLeavesAnExistingTableAlone(t *testing.T) {
	client, name := tabletest.DynamoClient(tabletest.DynamoEndpoint(t)), tabletest.DynamoTable(t)
	tbl := dynamo.New(client, name)
	require.NoError(t, tbl.Put(t.Context(), key, nil))
	require.NoError(t, dynamo.Create(t.Context(), client, name))
	require.NoError(t, tbl.Delete(t.Context(), key, table.Exists(table.AttrFormat)))
}

func TestEventuallyConsistentReplicasAndAMissingIndexAreRefused(t *testing.T) {
	check := func(description string) error {
		return dynamo.Check(t.Context(), (&script{replies: []string{`{"Table":{` + description + `}}`}}).client(), "queues")
	}
	const index = `"GlobalSecondaryIndexes":[{"IndexName":"` + table.IndexName + `"}]`
	const replicas = index + `,"Replicas":[{"RegionName":"us-west-2"}]`
	require.NoError(t, check(index))
	require.ErrorContains(t, check(``), "has no index")
	require.NoError(t, check(replicas+`,"MultiRegionConsistency":"STRONG"`))
	require.ErrorContains(t, check(replicas), "two regions can win one lease")
}
