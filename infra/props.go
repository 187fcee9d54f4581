package infra

import (
	"cmp"
	"errors"
	"fmt"
	"net/mail"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"

	"github.com/sluice/sluice/infra/declared"
	"github.com/sluice/sluice/shared/api"
)

// Front is the kind of API Gateway before the functions.
type Front string

// An HTTP API is cheaper and faster. A REST API takes AWS WAF, and is free on LocalStack.
const (
	HTTP Front = "http"
	REST Front = "rest"
)

// Props configures the construct. The zero value is fit for production.
type Props struct {
	Options
	// Key encrypts the table, and wraps the data keys of encrypted destinations.
	// If nil, DynamoDB uses its own key and the construct makes one for the rest.
	// With Regions, pass this region's replica of a multi-region key.
	Key awskms.IKey
	// AlarmTopic is told when one of the stack's alarms changes state.
	AlarmTopic awssns.ITopic
	// LogRetention is one month if empty.
	LogRetention awslogs.RetentionDays
}

// Options is the part of Props that a file can hold.
type Options struct {
	// Name marks the deployment's metrics and alarms, and must be unique in the
	// account and region. If empty it is made from the construct's path.
	Name string `json:"name"`
	// Front is HTTP if empty.
	Front Front `json:"front"`
	// SQS adds the SQS-compatible endpoint, on a Function URL.
	SQS bool `json:"sqs"`
	// Architecture is "arm64" if empty, or "amd64".
	Architecture string `json:"architecture"`
	// RequestsPerSecond throttles each route: 2,000 if 0.
	RequestsPerSecond int `json:"requestsPerSecond"`
	// LongPolls is how many leases may wait at once in a region. If 0 it is half
	// of the account's Lambda concurrency, read at deployment.
	LongPolls int `json:"longPolls"`
	// RetentionDays is how long history, alerts and the audit list are kept: 35 if 0.
	RetentionDays int `json:"retentionDays"`
	// AlarmEmail subscribes an address to the alarms.
	AlarmEmail string `json:"alarmEmail"`

	// Regions makes every queue one queue across them. Add the construct, with
	// the same Name, to a stack in each; the first holds what they share.
	Regions []string `json:"regions"`
	// Witness is the third region of the table when Regions has two.
	Witness string `json:"witness"`
	// Consistency can only be "strong".
	Consistency string `json:"consistency"`

	// ExistingTable names a restored or retained table to use instead of making one.
	ExistingTable string `json:"existingTable"`
	// ExistingRootSecret is the complete ARN of the root secret that its keys were made under.
	ExistingRootSecret string `json:"existingRootSecret"`

	declared.Destinations
}

const defaultRequestsPerSecond = 2000

var namePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{2,63}$`)

func (o Options) withDefaults() Options {
	o.Front = cmp.Or(o.Front, HTTP)
	o.Architecture = cmp.Or(o.Architecture, "arm64")
	o.RequestsPerSecond = cmp.Or(o.RequestsPerSecond, defaultRequestsPerSecond)
	o.RetentionDays = cmp.Or(o.RetentionDays, api.DefaultRetentionDays)
	return o
}

func (o Options) check() error {
	switch {
	case !namePattern.MatchString(o.Name):
		return fmt.Errorf("name %q must be 3 to 64 letters, digits and hyphens, starting with a letter", o.Name)
	case o.Front != HTTP && o.Front != REST:
		return fmt.Errorf("front must be %q or %q, not %q", HTTP, REST, o.Front)
	case o.Architecture != "arm64" && o.Architecture != "amd64":
		return fmt.Errorf(`architecture must be "arm64" or "amd64", not %q`, o.Architecture)
	case o.RequestsPerSecond < 0 || o.LongPolls < 0:
		return errors.New("requestsPerSecond and longPolls cannot be negative")
	case o.RetentionDays < 1 || o.RetentionDays > api.MaxRetentionDays:
		return fmt.Errorf("retentionDays must be from 1 to %d", api.MaxRetentionDays)
	}
	if address, err := mail.ParseAddress(o.AlarmEmail); o.AlarmEmail != "" && (err != nil || address.Address != o.AlarmEmail) {
		return fmt.Errorf("alarmEmail %q is not a bare email address", o.AlarmEmail)
	}
	return errors.Join(o.checkReplication(), o.Check())
}

func (o Options) replicated() bool { return len(o.Regions) > 0 }

func (o Options) checkReplication() error {
	const why = "with eventually consistent replication, two regions can win one lease"
	all := slices.Concat(o.Regions, strings.Fields(o.Witness))
	switch {
	case o.Consistency != "" && !strings.EqualFold(o.Consistency, "strong"):
		return errors.New(`consistency must be "strong": ` + why)
	case len(all) == 0:
		return nil
	case len(all) != 3 || len(slices.Compact(slices.Sorted(slices.Values(all)))) != 3:
		return errors.New("a strongly consistent table needs three different regions, or two and a witness; " + why)
	case o.ExistingTable != "" || o.ExistingRootSecret != "":
		return errors.New("regions cannot be combined with existingTable or existingRootSecret")
	}
	return nil
}
