// Package cloud connects the monitor to CloudWatch and SNS.
package cloud

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/monitor"
	"github.com/sluice/sluice/shared/wire"
)

const (
	namespace = "Sluice"

	metricHeartbeat  = "MonitorHeartbeat"
	metricBacklog    = "Backlog"
	metricAge        = "OldestAgeSeconds"
	metricIdle       = "IdleSeconds"
	metricConnection = "ConnectionSeconds"

	// With names at their longest, this many metrics are still under PutMetricData's 1 MB.
	metricsPerCall  = 1000
	concurrentCalls = 8
)

// Mirror is a monitor.Mirror on CloudWatch: it sends metrics, and keeps alarms in step with thresholds.
type Mirror struct {
	client     *cloudwatch.Client
	clock      clock.Clock
	deployment string
	alarms     alarmList
}

// NewMirror names its metrics and alarms after the deployment, which must be unique in its account and region.
func NewMirror(config aws.Config, now clock.Clock, deployment string) *Mirror {
	return &Mirror{client: cloudwatch.NewFromConfig(config), clock: now, deployment: deployment}
}

// Export leaves out the heartbeat of a run that could not use the table, so that the stack's alarm tells of it.
func (c *Mirror) Export(ctx context.Context, polls []monitor.Poll, healthy bool) error {
	var data []types.MetricDatum
	if healthy {
		data = append(data, types.MetricDatum{
			MetricName: new(metricHeartbeat), Value: new(1.0), Unit: types.StandardUnitCount,
			Dimensions: []types.Dimension{dimension("Deployment", c.deployment)},
		})
	}
	for _, poll := range polls {
		data = append(data, c.metrics(poll)...)
	}
	var calls errgroup.Group
	calls.SetLimit(concurrentCalls)
	for some := range slices.Chunk(data, metricsPerCall) {
		calls.Go(func() error {
			_, err := c.client.PutMetricData(ctx, &cloudwatch.PutMetricDataInput{Namespace: new(namespace), MetricData: some})
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		return fmt.Errorf("send metrics: %w", err)
	}
	return nil
}

// metrics sends idle and connection times only where an alarm needs them, as each metric is billed.
func (c *Mirror) metrics(poll monitor.Poll) []types.MetricDatum {
	sample, settings, dimensions := poll.Sample, poll.Destination.Monitor, c.dimensions(poll.Destination)
	var data []types.MetricDatum
	add := func(name string, value int64, unit types.StandardUnit) {
		data = append(data, types.MetricDatum{MetricName: &name, Value: new(float64(value)), Unit: unit, Timestamp: &sample.At, Dimensions: dimensions})
	}
	add("Level", int64(sample.Level.Rank()), types.StandardUnitNone)
	if wantsAlarms(settings) && settings.ConnectionSeconds != nil {
		add(metricConnection, sample.ConnectionSeconds, types.StandardUnitSeconds)
	}
	if sample.Failed {
		return data
	}
	add(metricBacklog, sample.Pending, types.StandardUnitCount)
	add("InFlight", sample.InFlight, types.StandardUnitCount)
	add(metricAge, sample.OldestWaitingSeconds, types.StandardUnitSeconds)
	add("DeadLetters", sample.Dead, types.StandardUnitCount)
	if wantsAlarms(settings) && settings.IdleSeconds != nil {
		add(metricIdle, sample.IdleSeconds, types.StandardUnitSeconds)
	}
	return data
}

func (c *Mirror) dimensions(destination wire.Destination) []types.Dimension {
	kind := "Queue"
	if destination.Kind == wire.Topic {
		kind = "Topic"
	}
	return []types.Dimension{dimension("Deployment", c.deployment), dimension("Project", destination.Project), dimension(kind, destination.Name)}
}

func dimension(name, value string) types.Dimension {
	return types.Dimension{Name: &name, Value: &value}
}
