// The alarm function turns the state changes of the stack's alarms into alerts.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/sluice/sluice/shared/app"
	"github.com/sluice/sluice/shared/monitor/cloud"
)

func main() { lambda.Start(cloud.AlarmFunction(app.MustLoad())) }
