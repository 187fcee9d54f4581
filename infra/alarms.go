package infra

import (
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatchactions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssnssubscriptions"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"
	"github.com/aws/jsii-runtime-go"

	"github.com/sluice/sluice/shared/table"
)

const metricNamespace = "Sluice"

// An alarm looks at so many minutes. It needs all of them silent, or some of them in trouble.
const (
	alarmMinutes   = 5
	troubleMinutes = 2
)

func sumPerMinute() *awscloudwatch.MetricOptions {
	return &awscloudwatch.MetricOptions{Statistic: new("Sum"), Period: awscdk.Duration_Minutes(new(1.0))}
}

func counted(namespace, name string, dimensions map[string]*string) awscloudwatch.IMetric {
	return awscloudwatch.NewMetric(&awscloudwatch.MetricProps{Namespace: &namespace, MetricName: &name, DimensionsMap: &dimensions}).With(sumPerMinute())
}

func total(label string, metrics []awscloudwatch.IMetric) awscloudwatch.IMetric {
	using, terms := map[string]awscloudwatch.IMetric{}, []string{}
	for i, metric := range metrics {
		id := string(rune('a' + i))
		using[id], terms = metric, append(terms, "FILL("+id+",0)")
	}
	// Without FILL, an alarm on DynamoDB's metrics would keep its state once the data stops.
	return awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
		Expression: new(strings.Join(terms, "+")), UsingMetrics: &using, Label: &label, Period: sumPerMinute().Period,
	})
}

func (s *Sluice) addAlarmTopic() {
	s.AlarmTopic = s.props.AlarmTopic
	if s.props.AlarmEmail == "" {
		return
	}
	if s.AlarmTopic == nil {
		s.AlarmTopic = awssns.NewTopic(s.Construct, new("AlarmTopic"), &awssns.TopicProps{EnforceSSL: new(true)})
		// Requiring TLS replaces the default policy, which is what let CloudWatch publish.
		s.AlarmTopic.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Principals: &[]awsiam.IPrincipal{awsiam.NewServicePrincipal(new("cloudwatch.amazonaws.com"), nil)},
			Actions:    jsii.Strings("sns:Publish"),
			Resources:  &[]*string{s.AlarmTopic.TopicArn()},
			Conditions: &map[string]any{"StringEquals": map[string]*string{"aws:SourceAccount": s.stack.Account()}},
		}))
	}
	s.AlarmTopic.AddSubscription(awssnssubscriptions.NewEmailSubscription(&s.props.AlarmEmail, nil))
}

// perFunction reads one of Lambda's metrics for each function that serves the deployment.
func (s *Sluice) perFunction(name, statistic string) []awscloudwatch.IMetric {
	var metrics []awscloudwatch.IMetric
	for _, f := range s.wanted() {
		options := sumPerMinute()
		options.Label, options.Statistic = &f.name, &statistic
		metrics = append(metrics, s.Functions[f.name].Metric(&name, options))
	}
	return metrics
}

func (s *Sluice) tableMetric(name string) awscloudwatch.IMetric {
	return counted("AWS/DynamoDB", name, map[string]*string{"TableName": s.Table.TableName()})
}

func (s *Sluice) tableThrottles() awscloudwatch.IMetric {
	index := map[string]*string{"TableName": s.Table.TableName(), "GlobalSecondaryIndexName": new(table.IndexName)}
	return total("throttled", []awscloudwatch.IMetric{
		s.tableMetric("ReadThrottleEvents"), s.tableMetric("WriteThrottleEvents"),
		counted("AWS/DynamoDB", "ReadThrottleEvents", index), counted("AWS/DynamoDB", "WriteThrottleEvents", index),
	})
}

// addAlarms adds the stack's alarms. Each description becomes the text of an alert.
func (s *Sluice) addAlarms(f front) []interfacesawscloudwatch.IAlarmRef {
	relayed := s.props.Name + ": "
	heartbeat := counted(metricNamespace, "MonitorHeartbeat", map[string]*string{"Deployment": &s.props.Name})
	if s.props.replicated() { // A region that is not on duty sends no heartbeat.
		heartbeat = s.Functions["monitor"].MetricInvocations(sumPerMinute())
	}
	alarms := []interfacesawscloudwatch.IAlarmRef{
		s.addAlarm(relayed, "monitor silent", silence(heartbeat), "The monitor has not run for 5 minutes, so no queue is being watched."),
		s.addAlarm(relayed, "retention silent", silence(s.Functions["retention"].MetricInvocations(sumPerMinute())),
			"The retention function has not run for 5 minutes, so nothing is erased and idle queues move no dead letters."),
		s.addAlarm(relayed, "api errors", trouble(f.serverErrors), "The API is answering with 5xx errors."),
		s.addAlarm(relayed, "table throttled", trouble(s.tableThrottles()), "DynamoDB is throttling the table or its index."),
		s.addAlarm(relayed, "functions throttled", trouble(total("throttled", s.perFunction("Throttles", "Sum"))),
			"Lambda is refusing calls because the account's concurrency is used up."),
	}
	if s.props.SQS {
		alarms = append(alarms, s.addAlarm(relayed, "sqs endpoint errors", trouble(s.Functions["sqs"].Metric(new("Url5xxCount"), sumPerMinute())),
			"The SQS endpoint is answering with 5xx errors."))
	}
	for _, function := range s.wanted() {
		prefix := relayed
		if function.name == "alarm" { // Relaying its own failure to it would loop.
			prefix = s.props.Name + " (not relayed): "
		}
		alarms = append(alarms, s.addAlarm(prefix, function.name+" function errors", trouble(s.Functions[function.name].MetricErrors(sumPerMinute())),
			"The "+function.name+" function is failing or timing out."))
	}
	awsevents.NewRule(s.Construct, new("AlarmChanges"), &awsevents.RuleProps{
		EventPattern: &awsevents.EventPattern{
			Source:     jsii.Strings("aws.cloudwatch"),
			DetailType: jsii.Strings("CloudWatch Alarm State Change"),
			Detail:     &map[string]any{"alarmName": awsevents.Match_Prefix(&relayed)},
		},
		Targets: &[]awsevents.IRuleTarget{awseventstargets.NewLambdaFunction(s.Functions["alarm"], nil)},
	})
	return alarms
}

func silence(metric awscloudwatch.IMetric) *awscloudwatch.AlarmProps {
	return &awscloudwatch.AlarmProps{
		Metric: metric, ComparisonOperator: awscloudwatch.ComparisonOperator_LESS_THAN_THRESHOLD,
		TreatMissingData: awscloudwatch.TreatMissingData_BREACHING,
	}
}

func trouble(metric awscloudwatch.IMetric) *awscloudwatch.AlarmProps {
	return &awscloudwatch.AlarmProps{
		Metric: metric, ComparisonOperator: awscloudwatch.ComparisonOperator_GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
		TreatMissingData: awscloudwatch.TreatMissingData_NOT_BREACHING, DatapointsToAlarm: new(float64(troubleMinutes)),
	}
}

func (s *Sluice) addAlarm(prefix, name string, props *awscloudwatch.AlarmProps, description string) awscloudwatch.IAlarm {
	props.AlarmName, props.AlarmDescription = new(prefix+name), &description
	props.Threshold, props.EvaluationPeriods = new(1.0), new(float64(alarmMinutes))
	alarm := awscloudwatch.NewAlarm(s.Construct, new("Alarm "+name), props)
	if s.AlarmTopic != nil {
		action := awscloudwatchactions.NewSnsAction(s.AlarmTopic)
		alarm.AddAlarmAction(action)
		alarm.AddOkAction(action)
	}
	return alarm
}
