package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/wire"
)

// Limits of settings that have none in the wire package.
const (
	MaxChildren   = 64
	MaxBacklog    = 100_000
	maxAttempts   = 1_000_000
	maxTeamLength = 120
	maxCount      = 1 << 53
)

// InRange refuses a number outside its limits.
func InRange[N int | int64](field string, value, least, most N) error {
	if value < least || value > most {
		return problem.Invalid(field, "must be from %d to %d, not %d", least, most, value)
	}
	return nil
}

func validate(s wire.Settings) error {
	return cmp.Or(
		InRange("leaseSeconds", s.LeaseSeconds, 1, wire.MaxLeaseSeconds),
		InRange("maxDeliveries", s.MaxDeliveries, 0, maxAttempts),
		InRange("maxCancels", s.MaxCancels, 0, maxAttempts),
		InRange("backoffSeconds.min", s.BackoffSeconds.Min, 0, wire.MaxDelaySeconds),
		InRange("backoffSeconds.max", s.BackoffSeconds.Max, s.BackoffSeconds.Min, wire.MaxDelaySeconds),
		InRange("dedupSeconds", s.DedupSeconds, 1, wire.MaxDedupSeconds),
		InRange("delaySeconds", s.DelaySeconds, 0, wire.MaxDelaySeconds),
		InRange("expireSeconds", s.ExpireSeconds, 0, 10*wire.MaxDelaySeconds),
		InRange("replaySeconds", s.ReplaySeconds, 0, wire.MaxDelaySeconds),
		InRange("capacity", s.Capacity, 0, maxCount),
		InRange("maxBacklog", s.MaxBacklog, 0, MaxBacklog),
		validateChoices(s),
		validateRoutes(s.OnExpire),
		validateMonitor(s.Monitor),
	)
}

func validateChoices(s wire.Settings) error {
	switch {
	case s.Delivery != wire.AtLeastOnce && s.Delivery != wire.AtMostOnce:
		return problem.Invalid("delivery", "must be %s or %s", wire.AtLeastOnce, wire.AtMostOnce)
	case !slices.Contains([]int{1, 2, 4, 8, 16, 32, MaxChildren}, s.Children):
		return problem.Invalid("children", "must be 1, 2, 4, 8, 16, 32 or 64")
	case len(s.Team) > maxTeamLength || strings.ContainsFunc(s.Team, unicode.IsControl):
		return problem.Invalid("team", "must be at most %d bytes, without control characters", maxTeamLength)
	case s.Ordered && s.Priority != "":
		return problem.Invalid("priority", "cannot be set on an ordered queue, where order is by key")
	case s.Ordered && s.Delivery == wire.AtMostOnce:
		return problem.Invalid("delivery", "cannot be at-most-once on an ordered queue, which waits for each ack")
	case s.ExpireSeconds > 0 && s.DelaySeconds >= s.ExpireSeconds:
		return problem.Invalid("delaySeconds", "must be less than expireSeconds, or every message would expire undelivered")
	case s.Priority != "":
		_, err := rule.Compile("priority", s.Priority)
		return err
	}
	return nil
}

func checkTarget(field, name string) error {
	return CheckName(field, strings.TrimSuffix(name, deadSuffix))
}

func validateRoutes(routes map[wire.Reason]wire.Expiry) error {
	for _, reason := range slices.Sorted(maps.Keys(routes)) {
		route := routes[reason]
		if !slices.Contains([]wire.Reason{wire.MaxDeliveries, wire.MaxCancels, wire.TimeLimit, wire.ForcedExpire}, reason) {
			return problem.Invalid("onExpire", "has the reason %.40q; use max_deliveries, max_cancels, time_limit or forced_expire", reason)
		}
		field, target := "onExpire."+string(reason), cmp.Or(route.Queue, route.Topic)
		if route.Queue != "" && route.Topic != "" || route.Discard && target != "" {
			return problem.Invalid(field, "takes only one of queue, topic and discard; set the others to null")
		}
		if target != "" {
			if err := checkTarget(field, target); err != nil {
				return err
			}
		}
	}
	return nil
}

func validateMonitor(m *wire.Monitor) error {
	if m == nil {
		return nil
	}
	if m.IntervalSeconds == 0 {
		return problem.Invalid("monitor.intervalSeconds", "is required, and must be %d or more", wire.MinMonitorSeconds)
	}
	return cmp.Or(
		InRange("monitor.intervalSeconds", m.IntervalSeconds, wire.MinMonitorSeconds, wire.MaxDedupSeconds),
		validateThreshold("monitor.backlog", m.Backlog),
		validateThreshold("monitor.connectionSeconds", m.ConnectionSeconds),
		validateThreshold("monitor.ageSeconds", m.AgeSeconds),
		validateThreshold("monitor.idleSeconds", m.IdleSeconds),
	)
}

func validateThreshold(field string, t *wire.Threshold) error {
	if t == nil {
		return nil
	}
	if t.Alert > 0 && t.Warn > t.Alert {
		return problem.Invalid(field+".warn", "must not be above the alert level of %d", t.Alert)
	}
	return cmp.Or(InRange(field+".warn", t.Warn, 0, maxCount), InRange(field+".alert", t.Alert, 0, maxCount))
}
