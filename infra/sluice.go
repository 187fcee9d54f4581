// Package infra is the CDK construct that deploys Sluice.
//
//	queues, err := infra.New(stack, "Sluice", infra.Props{})
//
// Synthesis compiles the functions, so it needs the Go toolchain, but not Docker.
package infra

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssecretsmanager"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"
)

// Sluice is one region's part of a deployment.
type Sluice struct {
	Construct constructs.Construct
	// URL is the address of the API and the console.
	URL *string
	// SQSURL is the SQS-compatible endpoint; nil unless asked for.
	SQSURL *string
	// AdminKey holds the deployment's admin key.
	AdminKey awssecretsmanager.ISecret
	Table    awsdynamodb.ITable
	Key      awskms.IKey
	// AlarmTopic is nil unless a topic or an email address was given.
	AlarmTopic awssns.ITopic
	// Functions are keyed by name: publish, lease and so on.
	Functions map[string]awslambda.Function

	props      Props
	stack      awscdk.Stack
	rootSecret awssecretsmanager.ISecret
	code       map[string]string
	longPolls  *string
}

// New adds Sluice to a stack.
func New(scope constructs.Construct, id string, props Props) (*Sluice, error) {
	construct := constructs.NewConstruct(scope, &id)
	s := &Sluice{Construct: construct, stack: awscdk.Stack_Of(construct), Functions: map[string]awslambda.Function{}}
	err := s.settle(props)
	if err == nil {
		err = s.compile()
	}
	if err != nil {
		return nil, fmt.Errorf("sluice: %w", err)
	}
	s.addStorage()
	s.addAlarmTopic()
	s.addFunctions()
	front := s.addFront()
	s.addSQSEndpoint()
	s.addSchedules()
	s.addDashboard(front, s.addAlarms(front))
	s.addOutputs(id)
	return s, s.addDeclared(front)
}

// settle fills in the defaults, and refuses what would fail only at deployment.
func (s *Sluice) settle(props Props) error {
	if props.replicated() && (props.Name == "" || !slices.Contains(props.Regions, *s.stack.Region())) {
		return fmt.Errorf("with regions, set a name and give the stack one of %v as its region", props.Regions)
	}
	if props.Name == "" {
		props.Name = *awscdk.Names_UniqueResourceName(s.Construct, &awscdk.UniqueResourceNameOptions{MaxLength: new(64.0)})
	}
	props.Options = props.withDefaults()
	props.LogRetention = cmp.Or(props.LogRetention, awslogs.RetentionDays_ONE_MONTH)
	s.props = props
	return props.check()
}

// isHome is true where the shared resources belong: in the first region, or the only one.
func (s *Sluice) isHome() bool {
	return !s.props.replicated() || s.props.Regions[0] == *s.stack.Region()
}

var notInOutputKeys = regexp.MustCompile(`[^A-Za-z0-9]`)

func (s *Sluice) addOutputs(id string) {
	output := func(name, description string, value *string) {
		awscdk.NewCfnOutput(s.Construct, new(name+"Output"), &awscdk.CfnOutputProps{
			Key: new(notInOutputKeys.ReplaceAllString(id, "") + name), Description: &description, Value: value,
		})
	}
	output("URL", "The API and the console", s.URL)
	output("AdminKeySecret", "The secret that holds the admin key", secretID(s.AdminKey))
	output("RootSecret", "The secret to keep with backups of the table", secretID(s.rootSecret))
	output("Table", "The table that holds all messages and settings", s.Table.TableName())
	output("Connect", "Paste this into a shell to point the CLI at the deployment", new(fmt.Sprintf(
		"export SLUICE_URL=%s SLUICE_KEY=$(aws secretsmanager get-secret-value --region %s --secret-id %s --query SecretString --output text)",
		*s.URL, *s.stack.Region(), *secretID(s.AdminKey))))
	if s.SQSURL != nil {
		output("SQSURL", "The endpoint for SQS clients", s.SQSURL)
	}
}

// arn names a resource of this account and region.
func (s *Sluice) arn(service, resource string) string {
	return s.arnIn(*s.stack.Region(), service, resource)
}

func (s *Sluice) arnIn(region, service, resource string) string {
	return fmt.Sprintf("arn:%s:%s:%s:%s:%s", *s.stack.Partition(), service, region, *s.stack.Account(), resource)
}

const nagPack = "AwsSolutions-"

// accept records why a rule of cdk-nag's AwsSolutions pack does not apply to a construct or its children.
func accept(construct constructs.IConstruct, rule, reason string) {
	cdknag.NagSuppressions_AddResourceSuppressions(construct,
		&[]*cdknag.NagPackSuppression{{Id: new(nagPack + rule), Reason: &reason}}, new(true))
}
