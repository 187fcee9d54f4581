//go:build linux

package stacktest

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/aws/smithy-go/encoding/cbor"
)

func text(value cbor.Value) string {
	s, _ := value.(cbor.String)
	return string(s)
}

func list(value cbor.Value) cbor.List {
	l, _ := value.(cbor.List)
	return l
}

func (r request) decodeCBOR() (cbor.Map, error) {
	body := r.body
	if r.Header.Get("Content-Encoding") == "gzip" {
		unzipped, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		if body, err = io.ReadAll(unzipped); err != nil {
			return nil, err
		}
	}
	value, err := cbor.Decode(body)
	input, _ := value.(cbor.Map)
	return input, err
}

func (c *Cloud) cloudWatchOperation(r request) (operation, error) {
	input, err := r.decodeCBOR()
	if err != nil {
		return operation{}, err
	}
	action := "cloudwatch:" + path.Base(r.URL.Path)
	alarmARN := func(name cbor.Value) string { return arn("cloudwatch", r.region, "alarm:"+text(name)) }
	var calls []call
	var act func()
	output := cbor.Map{}
	switch action {
	case "cloudwatch:PutMetricData":
		calls = []call{{action, "*", map[string]string{"cloudwatch:namespace": text(input["Namespace"])}}}
		act = func() { c.keepMetrics(r.region, input) }
	case "cloudwatch:PutMetricAlarm":
		calls = []call{{action: action, resource: alarmARN(input["AlarmName"])}}
		act = func() { c.alarms[alarmARN(input["AlarmName"])] = input }
	case "cloudwatch:DeleteAlarms":
		for _, name := range list(input["AlarmNames"]) {
			calls = append(calls, call{action: action, resource: alarmARN(name)})
		}
		act = func() {
			for _, deleted := range calls {
				delete(c.alarms, deleted.resource)
			}
		}
	case "cloudwatch:DescribeAlarms":
		calls = []call{{action: action, resource: alarmARN(cbor.String("*"))}}
		act = func() { output["MetricAlarms"] = c.alarmsUnder(alarmARN(input["AlarmNamePrefix"])) }
	default:
		return operation{}, fmt.Errorf("no stand-in for %s", action)
	}
	return operation{calls, func(w http.ResponseWriter, _ *http.Request) {
		c.locked(act)
		w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
		_, _ = w.Write(cbor.Encode(output))
	}}, nil
}

func (c *Cloud) alarmsUnder(prefix string) cbor.List {
	found := cbor.List{}
	for arn, alarm := range c.alarms {
		if strings.HasPrefix(arn, prefix) {
			found = append(found, alarm)
		}
	}
	return found
}

func (c *Cloud) keepMetrics(region string, input cbor.Map) {
	for _, datum := range list(input["MetricData"]) {
		fields := datum.(cbor.Map)
		name := []string{region, text(input["Namespace"]), text(fields["MetricName"])}
		for _, dimension := range list(fields["Dimensions"]) {
			name = append(name, text(dimension.(cbor.Map)["Name"]), text(dimension.(cbor.Map)["Value"]))
		}
		c.metrics[strings.Join(name, " ")] = true
	}
}

// QueueAlarms counts the alarms that functions have made in the stack's region.
func (s *Stack) QueueAlarms() (count int) {
	s.cloud.locked(func() { count = len(s.cloud.alarmsUnder(s.arn("cloudwatch", "alarm:"))) })
	return count
}

// HasData reports whether a function has sent the custom metric that one of the stack's alarms watches.
func (s *Stack) HasData(alarmName string) (sent bool) {
	watched := s.alarm(alarmName)
	name := []string{s.region, watched.Namespace, watched.MetricName}
	for _, dimension := range watched.Dimensions {
		name = append(name, dimension.Name, dimension.Value)
	}
	s.cloud.locked(func() { sent = s.cloud.metrics[strings.Join(name, " ")] })
	return sent
}
