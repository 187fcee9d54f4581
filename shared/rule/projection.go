package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

const (
	maxPaths     = 100
	maxPathBytes = 256
	maxPathDepth = 16
)

// Projection keeps chosen fields of a body. It is safe for concurrent use.
type Projection struct {
	// A nil entry keeps the whole field.
	fields map[string]*Projection
	// unprefixed reads paths such as body.id as an expression would. It is for
	// bodies that have no field of their own called body.
	unprefixed *Projection
}

// CompileSelect takes dotted paths into the body, such as customer.id. No paths
// give a nil Projection, which keeps everything.
func CompileSelect(paths []string) (*Projection, error) {
	if len(paths) == 0 {
		return nil, nil //nolint:nilnil // no select is a valid select
	}
	if len(paths) > maxPaths {
		return nil, problem.Invalid("select", "may have at most %d paths", maxPaths)
	}
	root, unprefixed := newProjection(), newProjection()
	for i, path := range paths {
		names := strings.SplitN(path, ".", maxPathDepth+1)
		if len(path) > maxPathBytes || len(names) > maxPathDepth || slices.Contains(names, "") {
			return nil, problem.Invalid(fmt.Sprintf("select[%d]", i),
				"must be 1 to %d field names joined by dots, such as customer.id, in at most %d bytes", maxPathDepth, maxPathBytes)
		}
		root.add(names)
		if len(names) > 1 && names[0] == "body" {
			names, root.unprefixed = names[1:], unprefixed
		}
		unprefixed.add(names)
	}
	return root, nil
}

func newProjection() *Projection { return &Projection{fields: map[string]*Projection{}} }

func (p *Projection) add(names []string) {
	inner, known := p.fields[names[0]]
	switch {
	case len(names) == 1:
		p.fields[names[0]] = nil
	case !known:
		inner = newProjection()
		p.fields[names[0]] = inner
		fallthrough
	case inner != nil:
		inner.add(names[1:])
	}
}

// Apply returns an object with those of the fields that the body has, in the
// body's order and with their values byte for byte. No body stays no body.
func (p *Projection) Apply(body wire.JSON) wire.JSON {
	if p == nil || body == nil {
		return body
	}
	source := gjson.ParseBytes(body)
	if p.unprefixed != nil && !source.Get("body").Exists() {
		p = p.unprefixed
	}
	return p.appendObject(nil, source)
}

func (p *Projection) appendObject(out []byte, source gjson.Result) []byte {
	if !source.IsObject() {
		return append(out, "{}"...)
	}
	out = append(out, '{')
	empty := len(out)
	for name, value := range source.ForEach {
		inner, wanted := p.fields[name.Str]
		if !wanted {
			continue
		}
		before := len(out)
		if before > empty {
			out = append(out, ',')
		}
		out = append(append(out, name.Raw...), ':')
		if start := len(out); inner == nil {
			out = append(out, value.Raw...)
		} else if out = inner.appendObject(out, value); len(out)-start == len("{}") {
			out = out[:before]
		}
	}
	return append(out, '}')
}
