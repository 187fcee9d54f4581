package sqsapi_test

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/gateway"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
	"github.com/sluice/sluice/shared/wire"
)

// request is in the JSON protocol if it has an action, and else in Query.
func (e endpoint) request(target, action, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, e.URL+target, strings.NewReader(body))
	if action != "" {
		r.Header.Set("X-Amz-Target", "AmazonSQS."+action)
	}
	r.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return r
}

// sign uses the SDK's signer.
func (e endpoint) sign(t testing.TB, r *http.Request, body, service string, skew time.Duration) *http.Request {
	t.Helper()
	sum := sha256.Sum256([]byte(body))
	key := aws.Credentials{AccessKeyID: e.key.ID, SecretAccessKey: e.key.Secret}
	require.NoError(t, v4.NewSigner().SignHTTP(t.Context(), key, r, hex.EncodeToString(sum[:]), service, "eu-west-1", e.Clock.Now().Add(skew)))
	return r
}

func (e endpoint) do(r *http.Request) servertest.Answer {
	answer := httptest.NewRecorder()
	e.ServeHTTP(answer, r)
	return servertest.Answer{Status: answer.Code, Header: answer.Header(), Body: answer.Body.String()}
}

func (e endpoint) post(t testing.TB, action, body string) servertest.Answer {
	t.Helper()
	return e.do(e.sign(t, e.request("/sqs", action, body), body, "sqs", 0))
}

func TestASignatureCoversTheWholeRequest(t *testing.T) {
	e := start(t)
	body := `{"QueueUrl":"` + *e.create("q", nil) + `"}`
	signed := func(service string, skew time.Duration) *http.Request {
		return e.sign(t, e.request("/sqs/a%20b?z=1&a=x+y", "GetQueueAttributes", body), body, service, skew)
	}
	changed := func(change func(*http.Request)) *http.Request {
		r := signed("sqs", 0)
		change(r)
		return r
	}
	swap := func(old, other string) *http.Request {
		return changed(func(r *http.Request) {
			r.Header.Set("Authorization", strings.Replace(r.Header.Get("Authorization"), old, other, 1))
		})
	}
	other := e.as(wire.DefaultProject, wire.RoleAdmin, "")
	const mismatch, incomplete = "SignatureDoesNotMatch", "IncompleteSignature"
	for name, c := range map[string]struct {
		request *http.Request
		code    string
	}{
		"as signed":       {signed("sqs", 0), ""},
		"just early":      {signed("sqs", 15*time.Minute-time.Second), ""},
		"just late":       {signed("sqs", -15*time.Minute+time.Second), ""},
		"too early":       {signed("sqs", 15*time.Minute+time.Second), mismatch},
		"too late":        {signed("sqs", -15*time.Minute-time.Second), mismatch},
		"another service": {signed("execute-api", 0), mismatch},
		"another body":    {changed(func(r *http.Request) { r.Body = io.NopCloser(strings.NewReader(strings.Replace(body, "/q", "/r", 1))) }), mismatch},
		"another action":  {changed(func(r *http.Request) { r.Header.Set("X-Amz-Target", "AmazonSQS.DeleteQueue") }), mismatch},
		"another host":    {changed(func(r *http.Request) { r.Host = "elsewhere" }), mismatch},
		"another path":    {changed(func(r *http.Request) { r.URL.Path = "/sqs" }), mismatch},
		"another query":   {changed(func(r *http.Request) { r.URL.RawQuery += "&b=" }), mismatch},
		"another key":     {swap(e.key.ID, other.key.ID), mismatch},
		"unknown key":     {swap(e.key.ID, "AKIAIOSFODNN7EXAMPLE"), "InvalidClientTokenId"},
		"unsigned action": {swap(";x-amz-target", ""), incomplete},
		"unsigned host":   {swap("host;", ""), incomplete},
		"no date":         {changed(func(r *http.Request) { r.Header.Del("X-Amz-Date") }), incomplete},
		"bearer token":    {changed(func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+e.key.Token) }), "MissingAuthenticationToken"},
		"unsigned body":   {changed(func(r *http.Request) { r.Header.Set("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD"); r.Body = http.NoBody }), mismatch},
	} {
		answer := e.do(c.request)
		require.Equal(t, c.code, strings.TrimSuffix(answer.Header.Get("x-amzn-query-error"), ";Sender"), "%s: %s", name, answer.Body)
		require.Equal(t, c.code == "", answer.Status == 200, name)
	}
	e.Admin(t, "DELETE keys/"+e.key.ID, "")
	require.Equal(t, 403, e.do(signed("sqs", 0)).Status)
}

func TestOlderClientsMayPostToTheQueuesURLOrToTheRoot(t *testing.T) {
	e := start(t)
	q := e.create("q", nil)
	for target, body := range map[string]string{
		"/sqs/default/q": "Action=SendMessage&MessageBody=m",
		"/sqs/default/q?Action=SendMessage&MessageBody=m": "",
		"/": "Action=SendMessage&MessageBody=m&QueueUrl=" + *q,
	} {
		require.Equal(t, 200, e.do(e.sign(t, e.request(target, "", body), body, "sqs", 0)).Status, target)
	}
	require.Len(t, e.receive(q), 3)
}

func TestMalformedRequestsAreRefusedInTheirOwnProtocol(t *testing.T) {
	e := start(t)
	q := *e.create("q", nil)
	form, object := "Action=SendMessage&QueueUrl="+q, `{"QueueUrl":"`+q+`",`
	before := e.Contents(t)
	for _, c := range [][3]string{
		{"", "", "MissingAction"},
		{"", "Action=Explode", "InvalidAction"},
		{"", "Action=SendMessage&MessageBody=m", "MissingParameter"},
		{"", "Action=GetQueueUrl&QueueName=missing", "AWS.SimpleQueueService.NonExistentQueue"},
		{"", form + "&MessageBody=%zz", "MalformedQueryString"},
		{"", form + "&MessageBody=%ff", "InvalidMessageContents"},
		{"", form + "&MessageBody=a&MessageBody=b", "InvalidParameterValue"},
		{"", form + "&MessageBody=m&DelaySeconds=soon", "InvalidParameterValue"},
		{"", form + "&MessageBody=m&Priority=1", "InvalidParameterValue"},
		{"", form + "&MessageBody=m&MessageAttribute.1.Name=a&MessageAttribute.1.Value.DataType=Number&MessageAttribute.1.Value.StringValue=x", "InvalidParameterValue"},
		{"", "Action=SendMessageBatch&Entries=&QueueUrl=" + q, "AWS.SimpleQueueService.EmptyBatchRequest"},
		{"SendMessage", object, "InvalidParameterValue"},
		{"SendMessage", object + `"MessageBody":"m","Priority":1}`, "InvalidParameterValue"},
		{"SendMessage", object + `"MessageBody":"\ud800"}`, "InvalidMessageContents"},
		{"SendMessage", object + `"MessageBody":"` + strings.Repeat("x", wire.MaxRequestBytes) + `"}`, "InvalidParameterValue"},
		{"DeleteMessageBatch", object + `"Entries":[{"Id":"a"},{"Id":"a"}]}`, "AWS.SimpleQueueService.BatchEntryIdsNotDistinct"},
	} {
		answer := e.post(t, c[0], c[1])
		require.Equal(t, 400, answer.Status)
		if c[0] == "" {
			require.Contains(t, answer.Body, "<Error><Type>Sender</Type><Code>"+c[2]+"</Code>", c[1])
		} else {
			require.Equal(t, c[2]+";Sender", answer.Header.Get("x-amzn-query-error"), answer.Body)
		}
	}
	require.Equal(t, before, e.Contents(t))
}

func FuzzQueryForm(f *testing.F) {
	const on = "&QueueUrl=/default/q"
	f.Add("Action=SendMessageBatch&SendMessageBatchRequestEntry.1.Id=a&SendMessageBatchRequestEntry.1.MessageBody=m&SendMessageBatchRequestEntry.1.MessageAttribute.1.Name=n" +
		"&SendMessageBatchRequestEntry.1.MessageAttribute.1.Value.DataType=Binary&SendMessageBatchRequestEntry.1.MessageAttribute.1.Value.BinaryValue=AA%3D%3D" + on)
	f.Add("Action=ReceiveMessage&AttributeName=All&MessageAttributeName.1=.*&VisibilityTimeout=0" + on)
	f.Add("Action=CreateQueue&QueueName=r&Attribute.Name=DelaySeconds&Attribute.Value=1&Tag.1.Key=k&Tag.1.Value=v")
	f.Add("Action=ChangeMessageVisibilityBatch&ChangeMessageVisibilityBatchRequestEntry.99999999999999999999.Id=a&..=&=" + on)
	f.Add("Action=ListQueues&MaxResults=1&NextToken=x&QueueNamePrefix=q")
	e := startWith(f, server.Options{Logger: slog.New(slog.DiscardHandler)})
	e.create("q", nil)
	e.Engine.Drain()
	f.Fuzz(func(t *testing.T, form string) {
		answer := e.post(t, "", form)
		require.Less(t, answer.Status, 500, answer.Body)
		require.NoError(t, xml.Unmarshal([]byte(answer.Body), new(struct{})))
	})
}

func FuzzSignature(f *testing.F) {
	e := start(f)
	good := e.sign(f, e.request("/sqs", "ListQueues", ""), "", "sqs", 0).Header
	f.Add(good.Get("Authorization"), good.Get("X-Amz-Date"), "", "")
	f.Add("AWS4-HMAC-SHA256 Credential=admin////,SignedHeaders=;host,Signature=", "20270101T000000Z", "a=%", "{}")
	_, mac, _ := strings.Cut(good.Get("Authorization"), "Signature=")
	f.Fuzz(func(t *testing.T, authorization, date, query, body string) {
		r := e.request("/sqs", "ListQueues", body)
		r.URL.RawQuery = query
		r.Header.Set("Authorization", authorization)
		r.Header.Set("X-Amz-Date", date)
		status := e.do(r).Status
		require.Less(t, status, 500)
		if values, _ := url.ParseQuery(query); status == 200 {
			require.True(t, strings.Contains(strings.ToLower(authorization), mac) && date == good.Get("X-Amz-Date") && len(values) == 0 && body == "")
		}
	})
}

func TestAReceiveFitsLambdasReplyAndSpendsNoDeliveryOnTheRest(t *testing.T) {
	e := start(t)
	q := e.create("q", nil)
	const count = 3
	for range count {
		e.sendText(q, strings.Repeat("&", 1<<20))
	}
	for range count {
		answer := e.post(t, "", "Action=ReceiveMessage&MaxNumberOfMessages=10&AttributeName=ApproximateReceiveCount&QueueUrl="+*q)
		require.Less(t, len(answer.Body), gateway.MaxReplyBytes)
		require.Equal(t, 1, strings.Count(answer.Body, "<Value>1</Value>"))
	}
}
