package cloud

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/smithy-go"

	"github.com/sluice/sluice/shared/wire"
)

const (
	// alarmPrefix starts the name of every alarm that a monitor keeps.
	alarmPrefix      = "sluice/"
	maxAlarmName     = 255
	maxPeriodSeconds = 86_400
	alarmsPerCall    = 100
	// relistInterval is how long a change made by anyone else goes unnoticed.
	relistInterval = 15 * time.Minute
)

// bound is the part of an alarm that a monitor's settings decide, beyond its name.
type bound struct {
	threshold float64
	period    int32
}

// alarmList is what CloudWatch is known to have. A long listing is carried on by later runs.
type alarmList struct {
	known    map[string]bound
	next     *string
	listedAt time.Time
}

func wantsAlarms(settings *wire.Monitor) bool {
	return settings.CloudWatchAlarms == nil || *settings.CloudWatchAlarms
}

// Follow creates, edits and deletes alarms until they match the thresholds.
// What it has no time or quota for is left to the next call.
func (c *Mirror) Follow(ctx context.Context, monitored []wire.Destination) error {
	wanted := map[string]*cloudwatch.PutMetricAlarmInput{}
	for _, destination := range monitored {
		if wantsAlarms(destination.Monitor) {
			c.addAlarms(wanted, destination)
		}
	}
	err := c.listAlarms(ctx)
	if err == nil {
		err = errors.Join(c.deleteOthers(ctx, wanted), c.putChanged(ctx, wanted))
	}
	if err != nil && !passing(ctx, err) {
		return fmt.Errorf("keep alarms in step: %w", err)
	}
	return nil
}

// RemoveAlarms deletes all of the deployment's alarms, or fails.
func (c *Mirror) RemoveAlarms(ctx context.Context) error {
	for c.alarms = (alarmList{}); c.alarms.listedAt.IsZero(); {
		if err := c.listAlarms(ctx); err != nil {
			return fmt.Errorf("list the alarms under %s: %w", c.ownPrefix(), err)
		}
		if err := c.deleteOthers(ctx, nil); err != nil {
			return fmt.Errorf("delete the alarms under %s: %w", c.ownPrefix(), err)
		}
	}
	return nil
}

// passing is true of running out of time or quota.
func passing(ctx context.Context, err error) bool {
	return ctx.Err() != nil || retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
}

// addAlarms gives the alarms no actions: the monitor's own alerts notify, once.
func (c *Mirror) addAlarms(to map[string]*cloudwatch.PutMetricAlarmInput, destination wire.Destination) {
	settings := destination.Monitor
	period := int32((min(settings.IntervalSeconds, maxPeriodSeconds) + 59) / 60 * 60)
	for metric, threshold := range map[string]*wire.Threshold{
		metricBacklog: settings.Backlog, metricAge: settings.AgeSeconds, metricIdle: settings.IdleSeconds, metricConnection: settings.ConnectionSeconds,
	} {
		if threshold == nil {
			continue
		}
		for level, value := range map[wire.Level]int64{wire.LevelWarning: threshold.Warn, wire.LevelAlert: threshold.Alert} {
			if value == 0 {
				continue
			}
			name := c.alarmName(destination, metric, level)
			to[name] = &cloudwatch.PutMetricAlarmInput{
				AlarmName: &name, Namespace: new(namespace), MetricName: &metric, Dimensions: c.dimensions(destination),
				AlarmDescription: new(fmt.Sprintf("The %s threshold of %s %s. Sluice keeps this alarm: change the monitor instead.", level, destination.Kind, destination.Name)),
				Statistic:        types.StatisticMaximum, Period: &period, EvaluationPeriods: new(int32(1)),
				ComparisonOperator: types.ComparisonOperatorGreaterThanOrEqualToThreshold, Threshold: new(float64(value)),
				TreatMissingData: new("ignore"),
			}
		}
	}
}

func (c *Mirror) ownPrefix() string { return alarmPrefix + c.deployment + "/" }

func (c *Mirror) alarmName(destination wire.Destination, metric string, level wire.Level) string {
	name := fmt.Sprintf("%s%s/%s/%s/%s/%s", c.ownPrefix(), destination.Project, destination.Kind, destination.Name, metric, level)
	if len(name) <= maxAlarmName {
		return name
	}
	tail := fmt.Sprintf("~%.8x/%s/%s", sha256.Sum256([]byte(name)), metric, level)
	return name[:maxAlarmName-len(tail)] + tail
}

func (c *Mirror) listAlarms(ctx context.Context) error {
	list := &c.alarms
	if list.next == nil {
		if c.clock.Now().Sub(list.listedAt) < relistInterval {
			return nil
		}
		*list = alarmList{known: map[string]bound{}}
	}
	for {
		page, err := c.client.DescribeAlarms(ctx, &cloudwatch.DescribeAlarmsInput{
			AlarmNamePrefix: new(c.ownPrefix()), MaxRecords: new(int32(alarmsPerCall)), NextToken: list.next,
		})
		if err != nil {
			if !passing(ctx, err) {
				list.next = nil // The token may have expired.
			}
			return err
		}
		for _, alarm := range page.MetricAlarms {
			list.known[aws.ToString(alarm.AlarmName)] = bound{aws.ToFloat64(alarm.Threshold), aws.ToInt32(alarm.Period)}
		}
		if list.next = page.NextToken; aws.ToString(list.next) == "" {
			list.next, list.listedAt = nil, c.clock.Now()
			return nil
		}
	}
}

func (c *Mirror) deleteOthers(ctx context.Context, wanted map[string]*cloudwatch.PutMetricAlarmInput) error {
	unwanted := slices.DeleteFunc(slices.Sorted(maps.Keys(c.alarms.known)), func(name string) bool { return wanted[name] != nil })
	var failures error
	for names := range slices.Chunk(unwanted, alarmsPerCall) {
		failures = errors.Join(failures, c.delete(ctx, names))
	}
	return failures
}

// delete goes round an alarm that a composite alarm uses, for which CloudWatch refuses
// the whole call. That one is reported, and tried again only after the next listing.
func (c *Mirror) delete(ctx context.Context, names []string) error {
	_, err := c.client.DeleteAlarms(ctx, &cloudwatch.DeleteAlarmsInput{AlarmNames: names})
	_, missing := errors.AsType[*types.ResourceNotFound](err)
	refusal, refused := errors.AsType[smithy.APIError](err)
	switch inUse := refused && strings.HasPrefix(refusal.ErrorCode(), "Validation"); {
	case missing:
		c.alarms.listedAt = time.Time{} // Someone else deleted one, so the list is out of date.
		return nil
	case err != nil && !inUse:
		return err
	case inUse && len(names) > 1:
		return errors.Join(c.delete(ctx, names[:len(names)/2]), c.delete(ctx, names[len(names)/2:]))
	}
	for _, name := range names {
		delete(c.alarms.known, name)
	}
	return err
}

// putChanged makes one call at a time, as PutMetricAlarm allows only a few a second.
func (c *Mirror) putChanged(ctx context.Context, wanted map[string]*cloudwatch.PutMetricAlarmInput) error {
	for name, alarm := range wanted {
		if want := (bound{*alarm.Threshold, *alarm.Period}); c.alarms.known[name] != want {
			if _, err := c.client.PutMetricAlarm(ctx, alarm); err != nil {
				return err
			}
			c.alarms.known[name] = want
		}
	}
	return nil
}
