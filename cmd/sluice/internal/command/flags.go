package command

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

// seconds is a flag that takes 90, 90s, 1h30m or 7d.
type seconds int

func (s *seconds) Set(text string) error {
	const day = 24 * 60 * 60
	number, inDays := strings.CutSuffix(text, "d")
	if n, err := strconv.ParseUint(number, 10, 31); err == nil {
		if *s = seconds(n); inDays {
			*s *= day
		}
		return nil
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d%time.Second != 0 {
		return errors.New("must be whole seconds, such as 90, 90s, 1h30m or 7d")
	}
	*s = seconds(d / time.Second)
	return nil
}

func (s *seconds) String() string { return strconv.Itoa(int(*s)) }

func (*seconds) Type() string { return "duration" }

func (s *seconds) duration() time.Duration { return time.Duration(*s) * time.Second }

// ifGiven returns the value of a flag that was given, so that an explicit 0 differs from none.
func ifGiven[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}

type valueType int

const (
	textValue valueType = iota
	countValue
	secondsValue
	switchValue
	listValue
)

// setting ties a flag to a field of a merge patch.
type setting struct {
	flag, path string
	value      valueType
	usage      string
}

// patchFlags adds a flag for each setting, and --set and --reset for any other.
// The function that it returns builds the patch of those that were given.
func patchFlags(cmd *cobra.Command, settings []setting) func() (client.Patch, error) {
	flags := cmd.Flags()
	flags.SortFlags = false
	values := make([]any, len(settings))
	for i, s := range settings {
		switch s.value {
		case textValue:
			values[i] = flags.String(s.flag, "", s.usage)
		case countValue:
			values[i] = flags.Int64(s.flag, 0, s.usage)
		case switchValue:
			values[i] = flags.Bool(s.flag, false, s.usage)
		case listValue:
			values[i] = flags.StringSlice(s.flag, nil, s.usage)
		case secondsValue:
			value := new(seconds)
			flags.Var(value, s.flag, s.usage)
			values[i] = value
		}
	}
	assignments := flags.StringArray("set", nil, "any setting by its name in the API, as `path=value`")
	resets := flags.StringSlice("reset", nil, "restore the default of a `setting`, named as a flag or as in the API")
	return func() (client.Patch, error) {
		patch, paths := client.Patch{}, map[string]string{}
		for i, s := range settings {
			if paths[s.flag] = s.path; flags.Changed(s.flag) {
				setPath(patch, s.path, values[i])
			}
		}
		for _, name := range *resets {
			if path, isFlag := paths[name]; isFlag {
				name = path
			}
			setPath(patch, name, nil)
		}
		return patch, assign(patch, *assignments)
	}
}

func assign(patch client.Patch, assignments []string) error {
	for _, assignment := range assignments {
		path, text, found := strings.Cut(assignment, "=")
		switch {
		case !found:
			return fmt.Errorf("--set %q must be path=value, such as onExpire.time_limit.discard=true", assignment)
		case wire.JSON(text).IsValid():
			setPath(patch, path, wire.JSON(text))
		default:
			setPath(patch, path, text)
		}
	}
	return nil
}

func setPath(patch client.Patch, path string, value any) {
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		patch[name] = value
		return
	}
	inner, exists := patch[name].(client.Patch)
	if !exists {
		inner = client.Patch{}
		patch[name] = inner
	}
	setPath(inner, rest, value)
}
