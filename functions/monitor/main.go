// The monitor function runs once a minute. It polls queues and topics, raises
// alerts, sends notifications, and keeps CloudWatch up to date.
package main

import (
	"github.com/sluice/sluice/shared/app"
	"github.com/sluice/sluice/shared/monitor/cloud"
)

func main() {
	env := app.MustLoad()
	run, standBy := cloud.MonitorFunction(env)
	env.ServeSchedule("monitor", run, standBy)
}
