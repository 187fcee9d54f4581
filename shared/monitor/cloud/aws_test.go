package cloud_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/encoding/cbor"
	"github.com/stretchr/testify/assert"
)

// fakeAWS decodes what the SDK's clients send, and fails the test if it passes a documented limit.
type fakeAWS struct {
	t      *testing.T
	config aws.Config

	mu        sync.Mutex
	calls     map[string]int
	metrics   map[string]float64
	alarms    map[string]cbor.Map
	published []url.Values
	// putQuota is how many more alarms may be put before the service throttles.
	putQuota int
	// inComposite names an alarm that a composite alarm uses.
	inComposite string
}

func newFakeAWS(t *testing.T) *fakeAWS {
	f := &fakeAWS{t: t, calls: map[string]int{}, metrics: map[string]float64{}, alarms: map[string]cbor.Map{}, putQuota: 1 << 30}
	front := httptest.NewServer(f)
	t.Cleanup(front.Close)
	f.config = aws.Config{
		Region: "us-east-1", BaseEndpoint: &front.URL, RetryMaxAttempts: 1, RequestMinCompressSizeBytes: 10_240,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
	}
	return f
}

func (f *fakeAWS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.Header.Get("Smithy-Protocol") == "" {
		f.publish(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if r.Header.Get("Content-Encoding") == "gzip" {
		unzipped, _ := gzip.NewReader(bytes.NewReader(body))
		body, err = io.ReadAll(unzipped)
	}
	assert.NoError(f.t, err)
	assert.LessOrEqual(f.t, len(body), 1_000_000)
	decoded, err := cbor.Decode(body)
	assert.NoError(f.t, err)
	operation := path.Base(r.URL.Path)
	f.calls[operation]++
	reply := f.cloudWatch(operation, decoded.(cbor.Map))
	w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
	if reply["__type"] != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	_, _ = w.Write(cbor.Encode(reply))
}

func (f *fakeAWS) cloudWatch(operation string, in cbor.Map) cbor.Map {
	switch operation {
	case "PutMetricData":
		assert.LessOrEqual(f.t, len(in["MetricData"].(cbor.List)), 1000)
		for _, datum := range in["MetricData"].(cbor.List) {
			f.metrics[f.series(in["Namespace"], datum.(cbor.Map))] = number(datum.(cbor.Map)["Value"])
		}
	case "PutMetricAlarm":
		if f.putQuota--; f.putQuota < 0 {
			return cbor.Map{"__type": cbor.String("Throttling")}
		}
		period := int(number(in["Period"]))
		assert.True(f.t, period%60 == 0 && period >= 60 && period <= 86_400, "period %d", period)
		assert.LessOrEqual(f.t, len(text(in["AlarmName"])), 255)
		assert.LessOrEqual(f.t, len(text(in["AlarmDescription"])), 1024)
		f.alarms[text(in["AlarmName"])] = in
	case "DeleteAlarms":
		assert.LessOrEqual(f.t, len(in["AlarmNames"].(cbor.List)), 100)
		if slices.Contains(in["AlarmNames"].(cbor.List), cbor.Value(cbor.String(f.inComposite))) {
			return cbor.Map{"__type": cbor.String("ValidationError"), "message": cbor.String("Cannot delete " + f.inComposite)}
		}
		for _, name := range in["AlarmNames"].(cbor.List) {
			delete(f.alarms, text(name))
		}
	case "DescribeAlarms":
		return f.describe(in)
	default:
		f.t.Errorf("unexpected call of %s", operation)
	}
	return cbor.Map{}
}

func (f *fakeAWS) describe(in cbor.Map) cbor.Map {
	assert.LessOrEqual(f.t, number(in["MaxRecords"]), 100.0)
	page, last := cbor.List{}, ""
	for _, name := range slices.Sorted(maps.Keys(f.alarms)) {
		if !strings.HasPrefix(name, text(in["AlarmNamePrefix"])) || name <= text(in["NextToken"]) {
			continue
		}
		if len(page) == int(number(in["MaxRecords"])) {
			return cbor.Map{"MetricAlarms": page, "NextToken": cbor.String(last)}
		}
		page, last = append(page, f.alarms[name]), name
	}
	return cbor.Map{"MetricAlarms": page}
}

// series names the metric of a datum or an alarm.
func (f *fakeAWS) series(namespace cbor.Value, of cbor.Map) string {
	name := text(namespace) + "/" + text(of["MetricName"])
	assert.LessOrEqual(f.t, len(of["Dimensions"].(cbor.List)), 30)
	for _, dimension := range of["Dimensions"].(cbor.List) {
		assert.Regexp(f.t, `^[!-~]+$`, text(dimension.(cbor.Map)["Value"]))
		assert.LessOrEqual(f.t, len(text(dimension.(cbor.Map)["Value"])), 1024)
		name += fmt.Sprintf(" %s=%s", dimension.(cbor.Map)["Name"], dimension.(cbor.Map)["Value"])
	}
	return name
}

func (f *fakeAWS) publish(w http.ResponseWriter, r *http.Request) {
	assert.NoError(f.t, r.ParseForm())
	assert.Equal(f.t, "Publish", r.Form.Get("Action"))
	assert.Regexp(f.t, `^[ -~]{1,99}$`, r.Form.Get("Subject"))
	assert.Less(f.t, r.ContentLength, int64(256<<10))
	assert.Contains(f.t, r.Header.Get("Authorization"), "/"+strings.Split(r.Form.Get("TopicArn"), ":")[3]+"/sns/")
	for name, values := range r.Form {
		assert.NotEmpty(f.t, values[0], name)
	}
	f.published = append(f.published, r.Form)
	_, _ = io.WriteString(w, `<PublishResponse><PublishResult><MessageId>1</MessageId></PublishResult></PublishResponse>`)
}

func text(value cbor.Value) string {
	s, _ := value.(cbor.String)
	return string(s)
}

func number(value cbor.Value) float64 {
	n, _ := cbor.AsFloat64(value)
	return n
}
