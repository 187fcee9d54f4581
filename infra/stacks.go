package infra

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/cxapi"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/sluice/sluice/shared/wire"
)

// Config describes a deployment in stacks of its own. It is the file that `make deploy` reads.
type Config struct {
	Options
	// KeyARN is Props.Key. With Regions, it is any replica of a multi-region key.
	KeyARN string `json:"keyArn"`
	// AlarmTopicARN is Props.AlarmTopic. With Regions, each has a topic of that name.
	AlarmTopicARN string `json:"alarmTopicArn"`
	// LogRetention is a name from awslogs.RetentionDays, such as ONE_YEAR.
	LogRetention awslogs.RetentionDays `json:"logRetention"`
}

// ReadConfig reads a JSON file, and refuses fields that it does not know.
func ReadConfig(path string) (Config, error) {
	var config Config
	text, err := os.ReadFile(path)
	if err != nil {
		return config, err
	}
	if err := wire.UnmarshalRequest(bytes.TrimPrefix(text, []byte("\ufeff")), &config); err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// Synthesize makes an app of one stack, or one for each region, and fails on any finding of cdk-nag.
func Synthesize(app awscdk.App, config Config) (assembly cxapi.CloudAssembly, err error) {
	defer func() { // The CDK refuses by panicking.
		if refusal := recover(); refusal != nil {
			err = fmt.Errorf("%v", refusal)
		}
	}()
	if err := addStacks(app, config); err != nil {
		return nil, err
	}
	awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
	assembly = app.Synth(nil)
	return assembly, findings(app)
}

// findings gathers the errors that synthesis left on constructs, and cdk-nag's warnings.
func findings(app awscdk.App) (err error) {
	for _, construct := range *app.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		node := construct.Node()
		for _, note := range *node.Metadata() {
			if *note.Type == "aws:cdk:error" || *note.Type == "aws:cdk:warning" && strings.Contains(fmt.Sprint(note.Data), nagPack) {
				err = errors.Join(err, fmt.Errorf("%s: %v", *node.Path(), note.Data))
			}
		}
	}
	return err
}

func addStacks(app awscdk.App, config Config) error {
	config.Name = cmp.Or(config.Name, "Sluice")
	if err := config.withDefaults().check(); err != nil {
		return err
	}
	if !config.replicated() {
		return config.fill(awscdk.NewStack(app, &config.Name, nil))
	}
	if config.KeyARN != "" && !strings.Contains(config.KeyARN, ":key/mrk-") {
		return fmt.Errorf("with regions, keyArn must be a multi-region key, and %s is not", config.KeyARN)
	}
	var home awscdk.Stack
	for _, region := range config.Regions {
		stack := awscdk.NewStack(app, new(config.Name+"-"+region), &awscdk.StackProps{Env: &awscdk.Environment{Region: &region}})
		if home == nil {
			home = stack
		} else {
			stack.AddStackDependency(home, new("It holds the table, the secrets and the primary key."))
		}
		if err := config.fill(stack); err != nil {
			return err
		}
	}
	return nil
}

func (c Config) fill(stack awscdk.Stack) error {
	props := Props{Options: c.Options, LogRetention: c.LogRetention}
	if c.KeyARN != "" {
		key, err := c.localARN(stack, "keyArn", c.KeyARN)
		if err != nil {
			return err
		}
		props.Key = awskms.Key_FromKeyArn(stack, new("Key"), key)
	}
	if c.AlarmTopicARN != "" {
		topic, err := c.localARN(stack, "alarmTopicArn", c.AlarmTopicARN)
		if err != nil {
			return err
		}
		props.AlarmTopic = awssns.Topic_FromTopicArn(stack, new("AlarmTopic"), topic)
	}
	_, err := New(stack, "Sluice", props)
	return err
}

func (c Config) localARN(stack awscdk.Stack, field, text string) (*string, error) {
	parsed, err := arn.Parse(text)
	if err != nil || strings.HasPrefix(parsed.Resource, "alias/") {
		return nil, fmt.Errorf("%s must be the resource's own ARN, not %q", field, text)
	}
	if c.replicated() {
		parsed.Region = *stack.Region()
	}
	return new(parsed.String()), nil
}
