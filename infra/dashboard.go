package infra

import (
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"
)

func (s *Sluice) addDashboard(f front, alarms []interfacesawscloudwatch.IAlarmRef) {
	// Dashboard names are global to the account.
	dashboard := awscloudwatch.NewDashboard(s.Construct, new("Dashboard"), &awscloudwatch.DashboardProps{
		DashboardName: new(s.props.Name + "-" + *s.stack.Region()),
	})
	dashboard.AddWidgets(awscloudwatch.NewAlarmStatusWidget(&awscloudwatch.AlarmStatusWidgetProps{
		Title: new("Alarms"), Alarms: &alarms, Width: new(24.0), Height: new(4.0),
	}))
	dashboard.AddWidgets(
		graph("Oldest waiting message, seconds", s.perQueue("OldestAgeSeconds")),
		graph("Backlog", s.perQueue("Backlog")),
		graph("In flight", s.perQueue("InFlight")),
		graph("Dead letters", s.perQueue("DeadLetters")),
	)
	dashboard.AddWidgets(
		graph("Requests and 5xx answers a minute", f.requests, f.serverErrors),
		graph("Function duration, p99", s.perFunction("Duration", "p99")...),
		graph("Concurrent functions", s.perFunction("ConcurrentExecutions", "Maximum")...),
		graph("Table units a minute", s.tableMetric("ConsumedReadCapacityUnits"), s.tableMetric("ConsumedWriteCapacityUnits"), s.tableThrottles()),
	)
}

func graph(title string, metrics ...awscloudwatch.IMetric) awscloudwatch.IWidget {
	return awscloudwatch.NewGraphWidget(&awscloudwatch.GraphWidgetProps{Title: &title, Left: &metrics})
}

// perQueue finds a metric of every monitored queue, as they come and go at run time.
func (s *Sluice) perQueue(name string) awscloudwatch.IMetric {
	return awscloudwatch.NewSearchExpression(&awscloudwatch.SearchExpressionProps{
		Expression: new(fmt.Sprintf(`SEARCH('{%s,Deployment,Project,Queue} Deployment="%s" MetricName="%s"', 'Maximum', 60)`,
			metricNamespace, s.props.Name, name)),
		Label:  new("${PROP('Dim.Project')}/${PROP('Dim.Queue')}"),
		Period: sumPerMinute().Period,
	})
}
