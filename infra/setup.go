package infra

import (
	"encoding/json"
	"strconv"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/sluice/sluice/infra/declared"
)

// setup runs during deployments only, behind the custom resources.
var setup = function{"setup", 256, 600, []need{readQuota, checkTable, declareDestinations, deleteQueueAlarms}}

func (s *Sluice) declares() bool { return s.isHome() && len(s.props.Queues)+len(s.props.Topics) > 0 }

func readQuota(s *Sluice, g grantee) {
	if s.props.LongPolls == 0 {
		g.allow("*", "lambda:GetAccountSettings")
		g.acceptWildcard("\\*", "GetAccountSettings takes no resource.")
	}
}

func checkTable(s *Sluice, g grantee) {
	if s.props.ExistingTable != "" {
		useTable(s, g, "dynamodb:DescribeTable")
	}
}

func declareDestinations(s *Sluice, g grantee) {
	if s.declares() {
		readAdminKey(s, g)
	}
}

func (s *Sluice) addCustomResource(id, kind string, properties map[string]any) awscdk.CustomResource {
	return awscdk.NewCustomResource(s.Construct, &id, &awscdk.CustomResourceProps{
		ServiceToken: s.Functions[setup.name].FunctionArn(), ResourceType: &kind, Properties: &properties,
		ServiceTimeout: awscdk.Duration_Seconds(new(setup.seconds + 60)),
	})
}

// longPollLimit does not use reserved concurrency: a new account cannot reserve
// any, and in others it would be taken from the owner's functions for good.
func (s *Sluice) longPollLimit() *string {
	if s.props.LongPolls > 0 {
		return new(strconv.Itoa(s.props.LongPolls))
	}
	// A changed property makes each upgrade read the quota again.
	release := awscdk.FileSystem_Fingerprint(new(s.code["lease"]), nil)
	return s.addCustomResource("Quota", declared.QuotaResource, map[string]any{"Release": release}).GetAttString(new(declared.LongPollsAttribute))
}

// addTableCheck keeps every function on its former table, with its former
// permissions, until the one named has passed.
func (s *Sluice) addTableCheck() {
	if s.props.ExistingTable == "" {
		return
	}
	check := s.addCustomResource("TableCheck", declared.TableCheckResource, map[string]any{declared.TableProperty: s.props.ExistingTable})
	for _, f := range s.wanted() {
		s.Functions[f.name].Role().Node().AddDependency(check)
	}
}

// addAlarmRemoval is deleted after the monitor, which can then make no more alarms.
func (s *Sluice) addAlarmRemoval() {
	removal := s.addCustomResource("QueueAlarms", declared.QueueAlarmsResource, map[string]any{declared.DeploymentProperty: s.props.Name})
	s.Functions["monitor"].Node().AddDependency(removal)
}

func (s *Sluice) addDeclared(f front) error {
	if !s.declares() {
		return nil
	}
	// As text, because CloudFormation turns the numbers and booleans in properties into strings.
	document, err := json.Marshal(s.props.Destinations)
	if err != nil {
		return err
	}
	resource := s.addCustomResource("Destinations", declared.DestinationsResource, map[string]any{
		declared.URLProperty: s.URL, declared.DocumentProperty: string(document),
		declared.TableProperty: s.Table.TableName(), // so that another table gets them too
	})
	resource.Node().AddDependency(f.resources, s.Functions["admin"])
	return nil
}
