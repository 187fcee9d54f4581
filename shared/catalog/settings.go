package catalog

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

func defaults() wire.Settings {
	return wire.Settings{
		LeaseSeconds: 70, Delivery: wire.AtLeastOnce, MaxDeliveries: 10,
		BackoffSeconds: wire.Backoff{Min: 1, Max: 900}, DedupSeconds: 300, Children: 1, Active: true,
	}
}

// resolveSettings lays what was set over the defaults.
func (r *Record) resolveSettings() error {
	r.Settings = defaults()
	switch {
	case r.DeadLetterOf != "":
		r.MaxDeliveries = 0
	case r.Kind == wire.Queue:
		r.DeadLetterQueue = r.Family().DeadLetters().Name
	}
	for _, layer := range []string{attrSettings, attrOverrides} {
		if document := r.item[layer].Text(); document != "" && document != "{}" {
			if err := wire.Unmarshal([]byte(document), &r.Settings); err != nil {
				return err
			}
		}
	}
	if limit := r.item[attrLimit].Int(); limit > 0 {
		r.Capacity = min(cmp.Or(r.Capacity, limit), limit)
	}
	if r.Child > 0 {
		r.Draining, r.Children = r.Children == 1 || r.Child > r.Children, 1
		if r.Monitor != nil && r.Monitor.IntervalSeconds == 0 {
			r.Monitor = nil // switched on or off here, but the base has none
		}
	}
	return nil
}

// members is a JSON object, one level deep.
type members map[string]wire.JSON

func membersOf(value any) (members, error) {
	encoded, err := wire.Marshal(value)
	if err != nil {
		return nil, err
	}
	var object members
	return object, wire.Unmarshal(encoded, &object)
}

const maxPatchBytes = 16 << 10

// parsePatch checks a patch's names and types against a shape, and leaves out
// the read-only fields, so that what a GET answered can be sent back.
func parsePatch(patch wire.Patch, shape any, readOnly ...string) (members, error) {
	if len(patch) > maxPatchBytes {
		return nil, problem.New(problem.TooLarge, "the settings are larger than %d bytes", maxPatchBytes)
	}
	var parsed members
	if len(bytes.TrimSpace(patch)) == 0 {
		return parsed, nil
	}
	if err := cmp.Or(wire.UnmarshalRequest(patch, shape), wire.UnmarshalRequest(patch, &parsed)); err != nil {
		return nil, err
	}
	maps.DeleteFunc(parsed, func(name string, _ wire.JSON) bool { return slices.Contains(readOnly, name) })
	return parsed, nil
}

func parseSettings(ref Ref, patch wire.Patch) (members, error) {
	given := wire.Destination{Name: ref.Name}
	parsed, err := parsePatch(patch, &given, "name", "project", "kind", "base", "deadLetterOf", "createdAt")
	if err == nil && given.Name != ref.Name {
		err = problem.Invalid("name", "must be %s, as in the path, or be left out; a %s cannot be renamed", ref.Name, ref.Kind)
	}
	return parsed, err
}

func merge(document string, patch members) (string, error) {
	encoded, err := wire.Marshal(patch)
	if err != nil {
		return "", err
	}
	merged, err := jsonpatch.MergePatch([]byte(cmp.Or(document, "{}")), encoded)
	return string(merged), err
}

// editable says which settings a kind of destination lets its user change, and why not the rest.
func (r *Record) editable(name string) (bool, string) {
	switch {
	case r.Child > 0:
		return slices.Contains([]string{"active", "team", "monitor"}, name),
			"follows the base queue " + r.Base + "; on a child only active, monitor.enabled and team can be edited"
	case r.Kind == wire.Topic:
		return slices.Contains([]string{"dedupSeconds", "replaySeconds", "capacity", "shared", "encrypted", "team", "monitor"}, name),
			"is a setting of queues; set it on the topic's subscribers"
	case r.DeadLetterOf != "":
		return !slices.Contains([]string{"maxDeliveries", "maxCancels", "expireSeconds", "deadLetterQueue", "onExpire", "children"}, name),
			"cannot be set on a dead-letter queue that made itself; name a queue of your own as deadLetterQueue"
	}
	return true, ""
}

// restrict refuses a patch that would change a fixed setting, and drops those that it only repeats.
func (r *Record) restrict(patch members) error {
	current, err := membersOf(r.Settings)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(patch)) {
		allowed, why := r.editable(name)
		if allowed {
			continue
		}
		if !sameJSON(patch[name], current[name]) {
			return problem.Invalid(name, "%s", why)
		}
		delete(patch, name)
	}
	if r.Child > 0 && patch["monitor"].Kind() == '{' {
		return r.restrictChildMonitor(patch, current["monitor"])
	}
	return nil
}

func (r *Record) restrictChildMonitor(patch members, current wire.JSON) error {
	var wanted, inherited members
	if err := wire.Unmarshal(patch["monitor"], &wanted); err != nil {
		return err
	}
	if current == nil {
		return problem.Invalid("monitor", "follows the base queue %s, which has none; set it there first", r.Base)
	}
	if err := wire.Unmarshal(current, &inherited); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if name != "enabled" && !sameJSON(wanted[name], inherited[name]) {
			_, why := r.editable("")
			return problem.Invalid("monitor."+name, "%s", why)
		}
	}
	delete(patch, "monitor")
	if enabled, set := wanted["enabled"]; set {
		patch["monitor"] = wire.JSON(`{"enabled":` + string(enabled) + `}`)
	}
	return nil
}

// sameJSON treats a setting that is left out as its zero value.
func sameJSON(wanted, current wire.JSON) bool {
	if current == nil {
		return slices.Contains([]string{"null", "0", `""`, "false", "{}"}, string(wanted))
	}
	return jsonpatch.Equal(wanted, current)
}
