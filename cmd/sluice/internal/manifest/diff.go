package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/sluice/sluice/shared/wire"
)

// defaults are the settings of a new destination. A test holds them against the server's.
func defaults(current wire.Destination, project wire.Project) wire.Settings {
	settings := wire.Settings{
		LeaseSeconds: 70, Delivery: wire.AtLeastOnce, MaxDeliveries: 10, BackoffSeconds: wire.Backoff{Min: 1, Max: 900},
		DedupSeconds: 300, Children: 1, Capacity: project.CapacityLimit,
		Active: current.Active, // Pausing is an operator's act, which a deploy must not undo.
	}
	if current.Kind == wire.Queue {
		settings.DeadLetterQueue = current.Name + ".dead"
	}
	return settings
}

// edit plans what makes an existing destination match its declaration.
func edit(current wire.Destination, declared declaration, project wire.Project) (Change, error) {
	wanted := defaults(current, project)
	if current.Base != "" || current.DeadLetterOf != "" {
		// These take their defaults from another queue, so only what is declared changes.
		wanted = wire.Settings{}
		if err := convert(current.Settings, &wanted); err != nil {
			return Change{}, err
		}
	}
	var before, after object
	if err := cmp.Or(convert(declared.given, &wanted), convert(current.Settings, &before), convert(wanted, &after)); err != nil {
		return Change{}, err
	}
	change := Change{Action: Edit, Kind: string(current.Kind), Name: current.Name}
	change.patch, change.Details = difference("", before, after)
	for setting := range change.patch {
		if _, given := declared.given[setting]; !given {
			change.patch[setting] = nil // so that it follows the default, should that change
		}
	}
	switch {
	case wanted.ReplaySeconds < current.ReplaySeconds:
		change.Loss = "shorten the replay window of " + current.Name
	case current.Encrypted && !wanted.Encrypted:
		change.Loss = "stop encrypting " + current.Name
	}
	return change, nil
}

// difference returns the merge patch from before to after, and a line for each setting that it changes.
func difference(prefix string, before, after object) (patch object, details []string) {
	patch = object{}
	both := maps.Clone(after)
	maps.Copy(both, before)
	for _, setting := range slices.Sorted(maps.Keys(both)) {
		old, wanted := before[setting], after[setting]
		if reflect.DeepEqual(old, wanted) {
			continue
		}
		if nested, ok := wanted.(object); ok {
			oldNested, _ := old.(object)
			inner, lines := difference(prefix+setting+".", oldNested, nested)
			patch[setting], details = inner, append(details, lines...)
			continue
		}
		patch[setting] = wanted
		if old == nil {
			details = append(details, fmt.Sprintf("%s%s: %s", prefix, setting, describe(wanted)))
		} else {
			details = append(details, fmt.Sprintf("%s%s: %s -> %s", prefix, setting, describe(old), describe(wanted)))
		}
	}
	return patch, details
}

func describe(value any) string {
	encoded, err := wire.Marshal(value)
	if value == nil || err != nil {
		return "none"
	}
	return string(encoded)
}
