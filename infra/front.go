package infra

import (
	"encoding/json"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigateway"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigatewayv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigatewayv2integrations"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/sluice/sluice/shared/api"
)

// posts are the routes with a function of their own. All else goes to admin.
var posts = []struct{ path, function string }{
	{api.QueuePath + "/messages", "publish"},
	{api.TopicPath + "/messages", "publish"},
	{api.QueuePath + "/leases", "lease"},
	{api.QueuePath + "/acks", "ack"},
	{api.QueuePath + "/purge", "purge"},
}

const ownKeys = "The functions check a Sluice key on every call that reads or changes anything."

// front is what the rest of the stack needs of either kind of API.
type front struct {
	resources              constructs.IConstruct
	requests, serverErrors awscloudwatch.IMetric
}

func (s *Sluice) addFront() front {
	add := s.addHTTPAPI
	if s.props.Front == REST {
		add = s.addRESTAPI
	}
	f := add()
	accept(f.resources, "APIG4", ownKeys)
	return f
}

// accessLogFormat leaves out the query string, which can hold a filter over message bodies.
func accessLogFormat() awsapigateway.AccessLogFormat {
	format, _ := json.Marshal(map[string]string{ // strings cannot fail
		"requestId": "$context.requestId", "time": "$context.requestTime", "ip": "$context.identity.sourceIp",
		"method": "$context.httpMethod", "path": "$context.path", "status": "$context.status",
		"bytes": "$context.responseLength", "latencyMs": "$context.responseLatency", "error": "$context.error.message",
	})
	return awsapigateway.AccessLogFormat_Custom(new(string(format)))
}

// throttle gives a burst of half a second's requests, the proportion of the account's own quota.
func (s *Sluice) throttle() (rate, burst *float64) {
	return new(float64(s.props.RequestsPerSecond)), new(float64((s.props.RequestsPerSecond + 1) / 2))
}

func (s *Sluice) addHTTPAPI() front {
	integration := func(name string) awsapigatewayv2.HttpRouteIntegration {
		// A permission for each route: the CDK's API-wide one does not match the default route.
		return awsapigatewayv2integrations.NewHttpLambdaIntegration(new(title(name)), s.Functions[name], nil)
	}
	gateway := awsapigatewayv2.NewHttpApi(s.Construct, new("HttpApi"), &awsapigatewayv2.HttpApiProps{
		ApiName: &s.props.Name, CreateDefaultStage: new(false), DefaultIntegration: integration("admin"),
	})
	for _, post := range posts {
		gateway.AddRoutes(&awsapigatewayv2.AddRoutesOptions{
			Path: &post.path, Methods: &[]awsapigatewayv2.HttpMethod{awsapigatewayv2.HttpMethod_POST}, Integration: integration(post.function),
		})
	}
	rate, burst := s.throttle()
	stage := awsapigatewayv2.NewHttpStage(gateway, new("Stage"), &awsapigatewayv2.HttpStageProps{
		HttpApi: gateway, AutoDeploy: new(true), Throttle: &awsapigatewayv2.ThrottleSettings{RateLimit: rate, BurstLimit: burst},
	})
	stage.Node().DefaultChild().(awsapigatewayv2.CfnStage).SetAccessLogSettings(&awsapigatewayv2.CfnStage_AccessLogSettingsProperty{
		DestinationArn: s.logGroup("AccessLogs").LogGroupArn(), Format: accessLogFormat().ToString(),
	})
	s.URL = stage.Url()
	return front{gateway, gateway.MetricCount(sumPerMinute()), gateway.MetricServerError(sumPerMinute())}
}

func (s *Sluice) addRESTAPI() front {
	rate, burst := s.throttle()
	gateway := awsapigateway.NewRestApi(s.Construct, new("RestApi"), &awsapigateway.RestApiProps{
		RestApiName:      &s.props.Name,
		EndpointTypes:    &[]awsapigateway.EndpointType{awsapigateway.EndpointType_REGIONAL},
		BinaryMediaTypes: jsii.Strings("*/*"),
		CloudWatchRole:   new(true),
		DeployOptions: &awsapigateway.StageOptions{
			StageName:            new("api"),
			ThrottlingRateLimit:  rate,
			ThrottlingBurstLimit: burst,
			AccessLogDestination: awsapigateway.NewLogGroupLogDestination(s.logGroup("AccessLogs")),
			AccessLogFormat:      accessLogFormat(),
		},
	})
	gateway.Node().TryRemoveChild(new("Endpoint")) // an output that repeats ours
	s.routeREST(gateway.Root())
	accept(gateway, "COG4", ownKeys)
	accept(gateway, "APIG2", "The functions validate every request, and answer with errors that name the field.")
	accept(gateway, "APIG3", "A web ACL is billed per request, and its rules are the owner's to choose.")
	accept(gateway, "APIG6", "Access logs and the functions' logs cover every request. Execution logs would repeat them.")
	accept(gateway, "IAM4", "API Gateway writes access logs through this managed policy, on a role that the whole region shares.")
	s.URL = gateway.Url()
	return front{gateway, gateway.MetricCount(sumPerMinute()), gateway.MetricServerError(sumPerMinute())}
}

func (s *Sluice) routeREST(root awsapigateway.IResource) {
	integration := func(name string) awsapigateway.Integration {
		return awsapigateway.NewLambdaIntegration(s.Functions[name], &awsapigateway.LambdaIntegrationOptions{ScopePermissionToMethod: new(false)})
	}
	for _, post := range posts {
		root.ResourceForPath(&post.path).AddMethod(new("POST"), integration(post.function), nil)
	}
	sendRestTo(root, integration("admin"))
}

// sendRestTo catches all other calls at every level, as a REST API has no
// default route and a resource can hide a greedy path above it.
func sendRestTo(resource awsapigateway.IResource, integration awsapigateway.Integration) {
	hasVariable := false
	for _, node := range *resource.Node().Children() {
		if child := resource.GetResource(node.Node().Id()); child != nil {
			hasVariable = hasVariable || strings.HasPrefix(*node.Node().Id(), "{")
			sendRestTo(child, integration)
		}
	}
	resource.AddMethod(new("ANY"), integration, nil)
	if !hasVariable { // API Gateway allows one variable among siblings
		resource.AddResource(new("{proxy+}"), nil).AddMethod(new("ANY"), integration, nil)
	}
}

// addSQSEndpoint goes around API Gateway, which may drop the headers that SQS clients send.
func (s *Sluice) addSQSEndpoint() {
	if s.props.SQS {
		// They sign for the service "sqs", which IAM refuses here, so the function verifies the signature.
		s.SQSURL = s.Functions["sqs"].AddFunctionUrl(&awslambda.FunctionUrlOptions{AuthType: awslambda.FunctionUrlAuthType_NONE}).Url()
	}
}
