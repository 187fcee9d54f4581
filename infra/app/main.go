// App is the CDK app behind `make synth` and `make deploy`. Its one argument, if
// any, is a JSON file of infra.Config.
package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"github.com/sluice/sluice/infra"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "sluice:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	var config infra.Config
	if len(args) > 0 {
		if config, err = infra.ReadConfig(args[0]); err != nil {
			return err
		}
	}
	defer jsii.Close()
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: new(cmp.Or(os.Getenv("CDK_OUTDIR"), "cdk.out")), AnalyticsReporting: new(false)})
	assembly, err := infra.Synthesize(app, config)
	if err != nil {
		return err
	}
	for _, stack := range *assembly.Stacks() {
		fmt.Fprintln(os.Stderr, "synthesised", *stack.TemplateFullPath())
	}
	return nil
}
