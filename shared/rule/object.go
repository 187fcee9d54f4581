package rule

import (
	"reflect"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/tidwall/gjson"
)

// valueOf parses one level of JSON at most. Names are only ever compared with
// each other, never handed to gjson as a path.
func valueOf(source gjson.Result) ref.Val {
	switch {
	case source.Type == gjson.String:
		return types.String(source.Str)
	case source.Type == gjson.Number:
		return parseNumber(source.Raw)
	case source.IsBool():
		return types.Bool(source.Bool())
	case source.IsObject():
		return &object{source: source}
	case source.IsArray():
		var elements []ref.Val
		for _, element := range source.ForEach {
			elements = append(elements, valueOf(element))
		}
		return types.NewRefValList(types.DefaultTypeAdapter, elements)
	}
	return types.NullValue
}

// object is a JSON object whose members are parsed when they are asked for.
// Of two members with one name the last counts, as in most JSON parsers.
type object struct {
	source  gjson.Result
	members []member
	// places indexes the members of a large object.
	places map[string]int
	whole  traits.Mapper
}

type member struct {
	name, raw string
	value     ref.Val
}

// smallObject is how many members are quicker to search than to index.
const smallObject = 32

func (o *object) split() {
	if o.members != nil {
		return
	}
	o.members = make([]member, 0, min(strings.Count(o.source.Raw, ":"), smallObject))
	for name, value := range o.source.ForEach {
		o.members = append(o.members, member{name: name.Str, raw: value.Raw})
	}
	if len(o.members) > smallObject {
		o.places = make(map[string]int, len(o.members))
		for place, member := range o.members {
			o.places[member.name] = place
		}
	}
}

func (o *object) place(name string) (int, bool) {
	o.split()
	if o.places != nil {
		place, found := o.places[name]
		return place, found
	}
	for place, member := range slices.Backward(o.members) {
		if member.name == name {
			return place, true
		}
	}
	return 0, false
}

func (o *object) valueAt(place int) ref.Val {
	member := &o.members[place]
	if member.value == nil {
		member.value = valueOf(gjson.Parse(member.raw))
	}
	return member.value
}

func (o *object) Find(key ref.Val) (ref.Val, bool) {
	if name, isString := key.(types.String); isString {
		if place, found := o.place(string(name)); found {
			return o.valueAt(place), true
		}
	}
	return nil, false
}

func (o *object) Contains(key ref.Val) ref.Val {
	_, found := o.Find(key)
	return types.Bool(found)
}

// Iterator gives the names in the order written, so that results repeat.
func (o *object) Iterator() traits.Iterator {
	o.split()
	names := make([]string, 0, len(o.members))
	for place, member := range o.members {
		if last, _ := o.place(member.name); last == place {
			names = append(names, member.name)
		}
	}
	return types.NewStringList(types.DefaultTypeAdapter, names).Iterator()
}

// asMap serves the operations that need every member.
func (o *object) asMap() traits.Mapper {
	if o.whole == nil {
		o.split()
		entries := make(map[ref.Val]ref.Val, len(o.members))
		for place, member := range o.members {
			entries[types.String(member.name)] = o.valueAt(place)
		}
		o.whole = types.NewRefValMap(types.DefaultTypeAdapter, entries)
	}
	return o.whole
}

func (o *object) ConvertToNative(to reflect.Type) (any, error) { return o.asMap().ConvertToNative(to) }
func (o *object) ConvertToType(to ref.Type) ref.Val            { return o.asMap().ConvertToType(to) }
func (o *object) Equal(other ref.Val) ref.Val                  { return o.asMap().Equal(other) }
func (o *object) Get(key ref.Val) ref.Val                      { return o.asMap().Get(key) }
func (o *object) Size() ref.Val                                { return o.asMap().Size() }
func (*object) Type() ref.Type                                 { return types.MapType }
func (o *object) Value() any                                   { return o.asMap().Value() }
