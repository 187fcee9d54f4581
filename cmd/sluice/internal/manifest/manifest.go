// Package manifest reads a file that declares a project's queues, topics and
// subscriptions, and plans the changes that make a deployment match it.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice/sluice/shared/catalog"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const maxFileBytes = 16 << 20

// object is settings as JSON decodes them, which is the form in which they are compared and patched.
type object = map[string]any

// Manifest is what a file declares.
type Manifest struct {
	destinations map[name]declaration
	// filters has each subscription's filter.
	filters map[link]string
}

type name struct {
	kind wire.Kind
	name string
}

// link is a subscription. Its topic may be a pattern.
type link struct{ topic, queue string }

type declaration struct {
	given    object
	settings wire.Settings
}

// Parse reads YAML or JSON. Its errors name the line.
func Parse(input io.Reader) (*Manifest, error) {
	sections, err := readSections(input)
	if err != nil {
		return nil, err
	}
	m := &Manifest{map[name]declaration{}, map[link]string{}}
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		node := sections[section]
		switch {
		case strings.HasPrefix(section, "x-"): // A place for YAML anchors.
		case section == "queues" || section == "topics":
			err = eachEntry(&node, section, func(key string, value *yaml.Node) error {
				return m.declare(name{wire.Kind(strings.TrimSuffix(section, "s")), key}, value)
			})
		default:
			err = atLine(&node, fmt.Errorf("%q is not a section; there are queues and topics", section))
		}
		if err != nil {
			return nil, err
		}
	}
	if len(m.destinations)+len(m.filters) == 0 {
		return nil, errors.New("it declares no queues or topics")
	}
	return m, nil
}

func readSections(input io.Reader) (map[string]yaml.Node, error) {
	limited := &io.LimitedReader{R: input, N: maxFileBytes}
	decoder := yaml.NewDecoder(limited)
	var document, extra yaml.Node
	err := decoder.Decode(&document)
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFileBytes>>20)
	case errors.Is(err, io.EOF):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("%w; indent with plain spaces, save as UTF-8, and quote values that have : or #", err)
	}
	if err := decoder.Decode(&extra); !errors.Is(err, io.EOF) && (err != nil || extra.Content[0].Tag != "!!null") {
		return nil, errors.New("it has more than one YAML document; remove the --- between them")
	}
	return entries(document.Content[0], "the file")
}

// located is an error that names its line already.
type located struct{ error }

func atLine(node *yaml.Node, err error) error {
	if _, done := errors.AsType[located](err); done || err == nil {
		return err
	}
	return located{fmt.Errorf("line %d: %w", node.Line, err)}
}

func entries(node *yaml.Node, what string) (map[string]yaml.Node, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.MappingNode && node.ShortTag() != "!!null" {
		return nil, atLine(node, fmt.Errorf("%s must be lines of name: value, with a plain space after each colon", what))
	}
	var all map[string]yaml.Node
	err := node.Decode(&all)
	return all, err
}

func eachEntry(node *yaml.Node, what string, visit func(key string, value *yaml.Node) error) error {
	all, err := entries(node, what)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if value := all[key]; err == nil {
			err = atLine(&value, visit(key, &value))
		}
	}
	return err
}

func (m *Manifest) declare(n name, node *yaml.Node) error {
	pattern := n.kind == wire.Topic && strings.Contains(n.name, "*")
	check, given := catalog.CheckName, object{}
	if pattern {
		check = catalog.CheckPattern
	}
	if err := check(fmt.Sprintf("the name %q", n.name), n.name); err != nil {
		return err
	}
	err := eachEntry(node, n.name, func(setting string, value *yaml.Node) error {
		if n.kind == wire.Topic && setting == "subscriptions" {
			return eachEntry(value, setting, func(queue string, value *yaml.Node) error { return m.subscribe(link{n.name, queue}, value) })
		}
		if pattern {
			return fmt.Errorf("the pattern %s can have only subscriptions", n.name)
		}
		var decoded any
		if err := value.Decode(&decoded); err != nil {
			return err
		}
		given[setting] = decoded
		return convert(object{setting: decoded}, &wire.Settings{})
	})
	if err != nil || pattern {
		return err
	}
	declared := declaration{given: withoutNulls(given)}
	err = convert(declared.given, &declared.settings)
	m.destinations[n] = declared
	return err
}

func (m *Manifest) subscribe(l link, node *yaml.Node) error {
	if err := catalog.CheckName(fmt.Sprintf("the name %q", l.queue), l.queue); err != nil {
		return err
	}
	m.filters[l] = ""
	return eachEntry(node, l.queue, func(setting string, value *yaml.Node) error {
		if setting != "filter" {
			return fmt.Errorf("%q is not a setting of a subscription, which has only filter", setting)
		}
		var filter string
		err := value.Decode(&filter)
		m.filters[l] = filter
		return err
	})
}

// convert goes through JSON, refusing unknown fields as the API does.
func convert(from, into any) error {
	encoded, err := wire.Marshal(from)
	if err == nil {
		err = wire.UnmarshalRequest(encoded, into)
	}
	if refusal, ok := problem.As(err); ok {
		return errors.New(refusal.Detail)
	}
	return err
}

func withoutNulls(settings object) object {
	for setting, value := range settings {
		if value == nil {
			delete(settings, setting)
		} else if nested, ok := value.(object); ok {
			withoutNulls(nested)
		}
	}
	return settings
}
