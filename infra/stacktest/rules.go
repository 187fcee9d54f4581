//go:build linux

package stacktest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

type object = map[string]any

type rule struct {
	ScheduleExpression, State string
	EventPattern              object
	Targets                   []struct{ Arn string }
}

type alarm struct {
	AlarmName, AlarmDescription string
	Namespace, MetricName       string
	Dimensions                  []struct{ Name, Value string }
}

func (s *Stack) alarm(name string) alarm {
	for _, a := range each[alarm](s, "AWS::CloudWatch::Alarm") {
		if a.AlarmName == name {
			return a
		}
	}
	require.FailNow(s.t, "the stack has no alarm "+name)
	return alarm{}
}

// Alarms returns the names of the stack's alarms.
func (s *Stack) Alarms() []string {
	var names []string
	for _, a := range each[alarm](s, "AWS::CloudWatch::Alarm") {
		names = append(names, a.AlarmName)
	}
	return names
}

// Tick fires each rule that runs once a minute, and returns what its targets failed with.
func (s *Stack) Tick() error {
	return s.fire(s.event("aws.events", "Scheduled Event", object{}), func(r rule) bool { return r.ScheduleExpression == "rate(1 minute)" })
}

// Raise sends the event of an alarm going off to the rules whose patterns match it.
func (s *Stack) Raise(alarmName string) error {
	stamp := time.Now().UTC().Format("2006-01-02T15:04:05.000+0000")
	event := s.event("aws.cloudwatch", "CloudWatch Alarm State Change", object{
		"alarmName":     alarmName,
		"state":         object{"value": "ALARM", "reason": "Threshold Crossed", "timestamp": stamp},
		"previousState": object{"value": "OK", "timestamp": stamp},
		"configuration": object{"description": s.alarm(alarmName).AlarmDescription},
	})
	event["resources"] = []string{s.arn("cloudwatch", "alarm:"+alarmName)}
	return s.fire(event, func(r rule) bool { return r.EventPattern != nil && matches(r.EventPattern, event) })
}

func (s *Stack) event(source, kind string, detail object) object {
	return object{
		"version": "0", "id": rand.Text(), "source": source, "detail-type": kind,
		"account": Account, "region": s.region, "time": time.Now().UTC().Format(time.RFC3339), "detail": detail,
	}
}

func (s *Stack) fire(event object, applies func(rule) bool) (err error) {
	rules := each[rule](s, "AWS::Events::Rule")
	for _, id := range slices.Sorted(maps.Keys(rules)) {
		if rules[id].State != "ENABLED" || !applies(rules[id]) {
			continue
		}
		for _, target := range rules[id].Targets {
			f := s.function(functionID(target.Arn))
			if !s.mayInvoke(f, "lambda:InvokeFunction", "events.amazonaws.com", s.attribute(id, "Arn")) {
				return fmt.Errorf("rule %s may not invoke %s", id, f.Name)
			}
			_, failure := f.Invoke(event)
			err = errors.Join(err, failure)
		}
	}
	return err
}

// matches knows EventBridge's exact values and prefixes.
func matches(pattern, value any) bool {
	switch pattern := pattern.(type) {
	case []any:
		return slices.ContainsFunc(pattern, func(choice any) bool {
			if test, isTest := choice.(object); isTest {
				prefix, isPrefix := test["prefix"].(string)
				return isPrefix && strings.HasPrefix(fmt.Sprint(value), prefix)
			}
			return choice == value
		})
	case object:
		fields, _ := value.(object)
		for name, inner := range pattern {
			if !matches(inner, fields[name]) {
				return false
			}
		}
		return true
	default:
		return false
	}
}
