package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssecretsmanager"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/sluice/sluice/shared/app"
	"github.com/sluice/sluice/shared/crypt/kmskey"
	"github.com/sluice/sluice/shared/monitor/cloud"
	"github.com/sluice/sluice/shared/table"
)

// need gives a function one ability: the permissions for it, and the variables that say where.
type need func(*Sluice, grantee)

type grantee struct{ awslambda.Function }

func (g grantee) set(variable string, value *string) { g.AddEnvironment(&variable, value, nil) }

func (g grantee) allow(resource string, actions ...string) {
	g.allowIf(nil, resource, actions...)
}

// condition is one test in the Condition block of a statement.
type condition struct{ operator, key, value string }

func (g grantee) allowIf(c *condition, resource string, actions ...string) {
	statement := awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{Actions: jsii.Strings(actions...), Resources: jsii.Strings(resource)})
	if c != nil {
		statement.AddCondition(&c.operator, map[string]string{c.key: c.value})
	}
	g.AddToRolePolicy(statement)
}

func useTable(s *Sluice, g grantee, actions ...string) {
	g.set(app.EnvTable, s.Table.TableName())
	g.allow(*s.Table.TableArn(), actions...)
	// DynamoDB opens the table's key in its caller's name.
	throughDynamoDB := &condition{"StringLike", "kms:ViaService", "dynamodb.*.amazonaws.com"}
	if s.props.Key != nil {
		g.allowIf(throughDynamoDB, *s.Key.KeyArn(), "kms:Decrypt")
	}
	g.allowIf(throughDynamoDB, s.arn("kms", "key/*"), "kms:Decrypt")
	g.acceptWildcard(".*:key/\\*", "After a change of key or a restore, the table and its messages still need their earlier key. The conditions allow only DynamoDB's use and Sluice's data keys.")
}

// useEngine is the same for all, as any call may finish what a crashed one
// began, or move a message to an encrypted dead-letter queue.
func useEngine(s *Sluice, g grantee) {
	useTable(s, g, "dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem")
	g.allow(*s.Table.TableArn()+"/index/"+table.IndexName, "dynamodb:Query")

	g.set(app.EnvKMSKey, s.Key.KeyArn())
	ownDataKeys := &condition{"Null", "kms:EncryptionContext:" + kmskey.ContextKey, "false"}
	g.allowIf(ownDataKeys, *s.Key.KeyArn(), "kms:GenerateDataKey", "kms:Decrypt")
	g.allowIf(ownDataKeys, s.arn("kms", "key/*"), "kms:Decrypt")
}

func scanTable(s *Sluice, g grantee) { g.allow(*s.Table.TableArn(), "dynamodb:Scan") }

func keepAlerts(s *Sluice, g grantee) {
	useTable(s, g, "dynamodb:GetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem")
}

func readAdminKey(s *Sluice, g grantee) { readSecret(g, app.EnvAdminKeySecret, s.AdminKey) }

func readRootSecret(s *Sluice, g grantee) { readSecret(g, app.EnvRootSecret, s.rootSecret) }

func readSecret(g grantee, variable string, secret awssecretsmanager.ISecret) {
	g.set(variable, secretID(secret))
	arn := *secret.SecretArn()
	if secret.SecretFullArn() == nil {
		arn += "-??????" // the random suffix
	}
	g.allow(arn, "secretsmanager:GetSecretValue")
}

func waitForMessages(s *Sluice, g grantee) { g.set(app.EnvLongPolls, s.longPolls) }

func notify(s *Sluice, g grantee) {
	g.set(cloud.EnvDeployment, &s.props.Name)
	if s.AlarmTopic != nil {
		g.set(cloud.EnvAlarmTopic, s.AlarmTopic.TopicArn())
	}
	g.allow(s.arnIn("*", "sns", "*"), "sns:Publish")
	g.acceptWildcard(".*:sns:\\*:.*:\\*", "Admins name the topics of notification rules at run time.")
	// Publishing to an encrypted topic uses its key in the publisher's name.
	g.allowIf(&condition{"StringLike", "kms:ViaService", "sns.*.amazonaws.com"}, s.arnIn("*", "kms", "key/*"), "kms:GenerateDataKey", "kms:Decrypt")
	g.acceptWildcard(".*:kms:\\*:.*:key/\\*", "Such a topic may be encrypted. The condition allows its key through SNS only.")
}

func feedCloudWatch(s *Sluice, g grantee) {
	g.allowIf(&condition{"StringEquals", "cloudwatch:namespace", metricNamespace}, "*", "cloudwatch:PutMetricData")
	g.acceptWildcard("\\*", "PutMetricData takes no resource. The condition allows Sluice's namespace only.")
	g.allow(s.queueAlarms(), "cloudwatch:PutMetricAlarm")
}

func (s *Sluice) queueAlarms() string { return s.arn("cloudwatch", "alarm:sluice/"+s.props.Name+"/*") }

func deleteQueueAlarms(s *Sluice, g grantee) {
	g.allow(s.arn("cloudwatch", "alarm:*"), "cloudwatch:DescribeAlarms")
	g.allow(s.queueAlarms(), "cloudwatch:DeleteAlarms")
	g.acceptWildcard(".*:alarm:.*\\*", "The monitor names an alarm after each queue. This role can list all alarms, and change only those.")
}

// acceptWildcard tells cdk-nag the reason for the resources that match a pattern, and no others.
func (g grantee) acceptWildcard(pattern, reason string) {
	cdknag.NagSuppressions_AddResourceSuppressions(g.Role(), &[]*cdknag.NagPackSuppression{{
		Id:        new(nagPack + "IAM5"),
		Reason:    &reason,
		AppliesTo: &[]any{&cdknag.RegexAppliesTo{Regex: new("/^Resource::" + pattern + "$/")}},
	}}, new(true))
}
