package cloud

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/shared/monitor/alert"
	"github.com/sluice/sluice/shared/wire"
)

// alarmTime is RFC 3339 but for the colon in the offset.
const alarmTime = "2006-01-02T15:04:05.999999999Z0700"

// AlarmEvent is an alarm's change of state in any of the forms that reach a function.
type AlarmEvent struct {
	// Detail comes from EventBridge, and AlarmData straight from the alarm.
	Detail    *alarmChange `json:"detail"`
	AlarmData *alarmChange `json:"alarmData"`
	Records   []struct {
		SNS struct {
			Message string `json:"Message"`
		} `json:"Sns"`
	} `json:"Records"`
}

type alarmChange struct {
	Name          string     `json:"alarmName"`
	State         alarmState `json:"state"`
	Previous      alarmState `json:"previousState"`
	Configuration struct {
		Description string `json:"description"`
	} `json:"configuration"`
}

type alarmState struct {
	Value     string `json:"value"`
	Reason    string `json:"reason"`
	Timestamp string `json:"timestamp"`
}

// Alerts turns the event into alerts of the default project. One change of
// state gets the same id in every form and on every delivery.
func (e AlarmEvent) Alerts() ([]wire.Alert, error) {
	var alerts []wire.Alert
	for _, change := range e.changes() {
		raised, wanted := change.alert()
		if !wanted {
			continue
		}
		at, err := time.Parse(alarmTime, change.State.Timestamp)
		if err != nil {
			return nil, fmt.Errorf("alarm %s: %w", change.Name, err)
		}
		raised.ID, raised.At = alert.NewID(at, change.Name+change.State.Value), at.UTC()
		alerts = append(alerts, raised)
	}
	return alerts, nil
}

// changes passes over SNS messages that are not from an alarm, such as Sluice's own notifications.
func (e AlarmEvent) changes() []alarmChange {
	if change := cmp.Or(e.Detail, e.AlarmData); change != nil {
		return []alarmChange{*change}
	}
	var changes []alarmChange
	for _, record := range e.Records {
		var message struct{ AlarmName, AlarmDescription, NewStateValue, NewStateReason, OldStateValue, StateChangeTime string }
		if wire.Unmarshal([]byte(record.SNS.Message), &message) == nil {
			change := alarmChange{
				Name: message.AlarmName, Previous: alarmState{Value: message.OldStateValue},
				State: alarmState{message.NewStateValue, message.NewStateReason, message.StateChangeTime},
			}
			change.Configuration.Description = message.AlarmDescription
			changes = append(changes, change)
		}
	}
	return changes
}

func (c alarmChange) alert() (wire.Alert, bool) {
	raised := wire.Alert{Project: wire.DefaultProject, Cause: wire.CauseAlarm}
	switch {
	case strings.HasPrefix(c.Name, alarmPrefix):
		return raised, false // The monitor has raised its own alert for this threshold.
	case c.State.Value == "ALARM":
		raised.Level, raised.Previous = wire.LevelAlert, wire.LevelOK
		raised.Text = fmt.Sprintf("Alarm %s: %s", c.Name, cmp.Or(c.Configuration.Description, c.State.Reason))
	case c.Previous.Value == "ALARM":
		raised.Level, raised.Previous = wire.LevelOK, wire.LevelAlert
		raised.Text = fmt.Sprintf("Recovered. Alarm %s is now %s.", c.Name, c.State.Value)
	}
	return raised, raised.Level != ""
}
