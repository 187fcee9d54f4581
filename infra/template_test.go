//go:build linux

package infra_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/infra"
	"github.com/sluice/sluice/infra/stacktest"
)

func TestDataAndItsKeysOutliveTheStack(t *testing.T) {
	var kept []string
	for _, template := range []*stacktest.Template{overHTTP(t, "Sluice"), replicated(t, "Sluice-"+east), replicated(t, "Sluice-"+west)} {
		for _, id := range template.IDs("AWS::DynamoDB::Table", "AWS::DynamoDB::GlobalTable", "AWS::KMS::Key", "AWS::KMS::ReplicaKey", "AWS::SecretsManager::Secret") {
			resource := template.Resources[id]
			require.Equal(t, "Retain", resource.DeletionPolicy, id)
			kept = append(kept, resource.Type)
			if properties := fmt.Sprint(resource.Properties); strings.Contains(resource.Type, "DynamoDB") {
				require.Contains(t, properties, "BillingMode:PAY_PER_REQUEST")
				require.Contains(t, properties, "DeletionProtectionEnabled:true")
				require.Contains(t, properties, "PointInTimeRecoveryEnabled:true")
			}
		}
	}
	require.Len(t, kept, 4+5+1)
	_, table := find(t, replicated(t, "Sluice-"+east), "AWS::DynamoDB::GlobalTable", "")
	require.Equal(t, "STRONG", table["MultiRegionConsistency"])
}

func TestBothFrontsAreThrottledAndLogged(t *testing.T) {
	find(t, overHTTP(t, "Sluice"), "AWS::ApiGatewayV2::Stage", "ThrottlingRateLimit:2000")
	find(t, overHTTP(t, "Sluice"), "AWS::ApiGatewayV2::Stage", "AccessLogSettings")
	rest := overREST(t, "Sluice")
	find(t, rest, "AWS::ApiGateway::Stage", "ThrottlingRateLimit:50")
	find(t, rest, "AWS::ApiGateway::Stage", "AccessLogSetting")
	for _, id := range rest.IDs("AWS::Logs::LogGroup") {
		require.EqualValues(t, 365, rest.Resources[id].Properties["RetentionInDays"], id)
	}
	require.Empty(t, replicated(t, "Sluice-"+west).IDs("AWS::Lambda::Url"), "the SQS endpoint is opt-in")
}

func TestOnlyTheFunctionsThatNeedAPowerHaveIt(t *testing.T) {
	template := overHTTP(t, "Sluice")
	for power, want := range map[string][]string{
		"dynamodb:Scan":    {"Retention"},
		"SluiceRootSecret": {"Admin", "Alarm", "Monitor", "Sqs"},
		"SluiceAdminKey":   {"Ack", "Admin", "Lease", "Publish", "Purge", "Setup", "Sqs"},
		"sns:Publish":      {"Alarm", "Monitor"},
		"cloudwatch:Put":   {"Monitor"},
		"DeleteAlarms":     {"Monitor", "Setup"},
	} {
		var holders []string
		for _, id := range template.IDs("AWS::IAM::Policy") {
			if strings.Contains(fmt.Sprint(template.Resources[id].Properties), power) {
				holders = append(holders, id[len("Sluice"):strings.Index(id, "Role")])
			}
		}
		require.Equal(t, want, holders, power)
	}
}

func TestTheGuideHasALineForEachAlarm(t *testing.T) {
	guide, err := os.ReadFile("../docs/deploy.md")
	require.NoError(t, err)
	template := overHTTP(t, "Sluice")
	for _, id := range template.IDs("AWS::CloudWatch::Alarm") {
		_, name, _ := strings.Cut(template.Resources[id].Properties["AlarmName"].(string), ": ")
		require.Contains(t, string(guide), "`"+name+"`")
	}
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	cdk.Lock()
	defer cdk.Unlock()
	const three = `"regions": ["us-east-1", "us-east-2", "us-west-2"]`
	for text, want := range map[string]string{
		`{"regoins": []}`:                                  "regoins",
		`{"name": "my queues"}`:                            "letters, digits and hyphens",
		`{"front": "alb"}`:                                 `front must be "http" or "rest"`,
		`{"architecture": "x86"}`:                          "architecture must be",
		`{"retentionDays": 4000}`:                          "retentionDays must be",
		`{"longPolls": -1}`:                                "cannot be negative",
		`{"alarmEmail": "Ops <ops@example.com>"}`:          "alarmEmail",
		`{"keyArn": "alias/queues"}`:                       "keyArn must be",
		`{"queues": {"a": {"leaseSecs": 5}}}`:              "leaseSecs",
		`{"queues": {"a b": {}}}`:                          "a b",
		`{"regions": ["us-east-1", "us-west-2"]}`:          "two regions can win one lease",
		`{` + three + `, "consistency": "eventual"}`:       "two regions can win one lease",
		`{` + three + `, "existingTable": "t"}`:            "cannot be combined",
		`{` + three + `, "keyArn": "` + customerKey + `"}`: "must be a multi-region key",
	} {
		path := filepath.Join(t.TempDir(), "deploy.json")
		require.NoError(t, os.WriteFile(path, []byte("\ufeff"+text), 0o600))
		config, err := infra.ReadConfig(path)
		if err == nil {
			_, err = infra.Synthesize(newApp(t.TempDir()), config)
		}
		require.ErrorContains(t, err, want, text)
	}
}

// The stack is a user's own, on a restored table, and they have widened a role and misspelt a property.
func TestTheChecksFindOnlyWhatAUserAdded(t *testing.T) {
	cdk.Lock()
	defer cdk.Unlock()
	app := newApp(t.TempDir())
	stack := awscdk.NewStack(app, new("Shop"), nil)
	queues, err := infra.New(stack, "Queues", infra.Props{Options: infra.Options{
		Architecture: runtime.GOARCH, ExistingTable: "restored", ExistingRootSecret: formerRoot,
	}})
	require.NoError(t, err)
	queues.Functions["ack"].AddToRolePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Actions: jsii.Strings("s3:GetObject"), Resources: jsii.Strings("*"),
	}))
	queues.Functions["ack"].Node().DefaultChild().(awscdk.CfnResource).AddPropertyOverride(new("MemorySise"), 128)

	_, err = infra.Synthesize(app, infra.Config{Options: infra.Options{Architecture: runtime.GOARCH}})
	require.ErrorContains(t, err, "Shop/Queues/AckRole/DefaultPolicy/Resource: AwsSolutions-IAM5")
	require.Equal(t, 1, strings.Count(err.Error(), "AwsSolutions-"), err.Error())
	require.Contains(t, validationReport(t, *app.Outdir()), "violations")
	template := stacktest.Load(t, filepath.Join(*app.Outdir(), "Shop.template.json"))
	require.Empty(t, template.IDs("AWS::DynamoDB::Table"))
	find(t, template, "AWS::Lambda::Function", "SLUICE_TABLE:restored")
}

func zippedMB(t testing.TB, bootstrap string) float64 {
	t.Helper()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	require.NoError(t, writer.AddFS(os.DirFS(filepath.Dir(bootstrap))))
	require.NoError(t, writer.Close())
	return float64(archive.Len()) / 1e6
}

func TestTheBusiestFunctionsStayWithinTheirSizeBudget(t *testing.T) {
	t.Parallel()
	// The aim is 8 MB on arm64. The same code for amd64 zips about 14% larger.
	budgetMB := map[string]float64{"arm64": 8, "amd64": 9.1}[runtime.GOARCH]
	template := overHTTP(t, "Sluice")
	for _, name := range []string{"publish", "lease", "ack"} {
		id, _ := find(t, template, "AWS::Lambda::Function", "Description:Sluice "+name)
		require.Less(t, zippedMB(t, template.Bootstrap(id)), budgetMB, name)
	}
}

// BenchmarkColdStart times each function from exec to its first request for an event.
func BenchmarkColdStart(b *testing.B) {
	template := overHTTP(b, "Sluice")
	stack := stacktest.NewCloud(b).Deploy(east, template)
	for _, id := range template.IDs("AWS::Lambda::Function") {
		name := strings.TrimPrefix(template.Resources[id].Properties["Description"].(string), "Sluice ")
		b.Run(name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				took, err := stack.Function(name).ColdStart()
				require.NoError(b, err)
				times = append(times, took)
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms-to-ready")
			b.ReportMetric(zippedMB(b, template.Bootstrap(id)), "zipped-MB")
		})
	}
}
