package infra

import (
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"

	"github.com/sluice/sluice/infra/internal/bundle"
	"github.com/sluice/sluice/shared/app"
)

// function is one Lambda function, and all that it may do.
type function struct {
	name     string
	memoryMB float64
	seconds  float64
	needs    []need
}

// requestSeconds outlasts the longest poll, and ends before either gateway gives up.
const requestSeconds = 28

// CPU comes with memory. The functions that mostly wait on the table get less.
var functions = []function{
	{"publish", 1024, requestSeconds, []need{useEngine, readAdminKey}},
	{"lease", 512, requestSeconds, []need{useEngine, readAdminKey, waitForMessages}},
	{"ack", 512, requestSeconds, []need{useEngine, readAdminKey}},
	{"purge", 256, requestSeconds, []need{useEngine, readAdminKey}},
	{"admin", 1024, requestSeconds, []need{useEngine, readAdminKey, readRootSecret, waitForMessages}},
	{"sqs", 512, requestSeconds, []need{useEngine, readRootSecret, readAdminKey, waitForMessages}},
	{"retention", 512, 60, []need{useEngine, scanTable}},
	{"monitor", 512, 60, []need{useEngine, readRootSecret, notify, feedCloudWatch, deleteQueueAlarms}},
	{"alarm", 256, 30, []need{keepAlerts, readRootSecret, notify}},
}

func (s *Sluice) wanted() []function {
	return slices.DeleteFunc(slices.Clone(functions), func(f function) bool { return f.name == "sqs" && !s.props.SQS })
}

// compile builds every function before anything is added to the stack.
func (s *Sluice) compile() (err error) {
	s.code = map[string]string{}
	for _, f := range s.wanted() {
		if s.code[f.name], err = bundle.Build("functions/"+f.name, s.props.Architecture); err != nil {
			return err
		}
	}
	s.code[setup.name], err = bundle.Build("infra/setup", s.props.Architecture)
	return err
}

func (s *Sluice) addFunctions() {
	s.addFunction(setup)
	s.longPolls = s.longPollLimit()
	for _, f := range s.wanted() {
		s.addFunction(f).AddEnvironment(new(app.EnvRetentionDays), new(strconv.Itoa(s.props.RetentionDays)), nil)
	}
	s.addTableCheck()
	s.addAlarmRemoval()
}

func title(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

func (s *Sluice) addFunction(f function) awslambda.Function {
	id := title(f.name)
	logs := s.logGroup(id + "Logs")
	// A role of our own, because the default one may write to every log group.
	role := awsiam.NewRole(s.Construct, new(id+"Role"), &awsiam.RoleProps{
		AssumedBy: awsiam.NewServicePrincipal(new("lambda.amazonaws.com"), nil),
	})
	logs.GrantWrite(role)
	architecture := awslambda.Architecture_ARM_64()
	if s.props.Architecture == "amd64" {
		architecture = awslambda.Architecture_X86_64()
	}
	lambda := awslambda.NewFunction(s.Construct, &id, &awslambda.FunctionProps{
		Description:  new("Sluice " + f.name),
		Runtime:      awslambda.Runtime_PROVIDED_AL2023(),
		Architecture: architecture,
		Handler:      new("bootstrap"),
		Code:         awslambda.Code_FromAsset(new(s.code[f.name]), nil),
		MemorySize:   &f.memoryMB,
		Timeout:      awscdk.Duration_Seconds(&f.seconds),
		Role:         role,
		LogGroup:     logs,
		// Go cannot see Lambda's limit, and would let garbage grow past it.
		Environment: &map[string]*string{"GOMEMLIMIT": new(strconv.Itoa(int(f.memoryMB)*3/4) + "MiB")},
	})
	for _, grant := range f.needs {
		grant(s, grantee{lambda})
	}
	s.Functions[f.name] = lambda
	return lambda
}

func (s *Sluice) logGroup(id string) awslogs.LogGroup {
	return awslogs.NewLogGroup(s.Construct, &id, &awslogs.LogGroupProps{Retention: s.props.LogRetention})
}

func (s *Sluice) addSchedules() {
	minute := awscdk.Duration_Minutes(new(1.0))
	for _, name := range []string{"monitor", "retention"} {
		lambda := s.Functions[name]
		if s.props.replicated() {
			lambda.AddEnvironment(new(app.EnvReplicated), new("true"), nil)
		}
		// The next run carries on from a failed one, so retries would only pile up.
		lambda.ConfigureAsyncInvoke(&awslambda.EventInvokeConfigOptions{RetryAttempts: new(0.0), MaxEventAge: minute})
		awsevents.NewRule(s.Construct, new(title(name)+"Schedule"), &awsevents.RuleProps{
			Schedule: awsevents.Schedule_Rate(minute),
			Targets: &[]awsevents.IRuleTarget{
				awseventstargets.NewLambdaFunction(lambda, &awseventstargets.LambdaFunctionProps{MaxEventAge: minute}),
			},
		})
	}
}
