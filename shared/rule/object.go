package rule

import (
	"reflect"
	"slices"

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
		return &object{raw: source.Raw}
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
	raw     string
	members []member
	// places indexes the members of a large object.
	places map[string]int
	size   types.Int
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
	// A message can hold 200,000 objects, so each keeps no spare room.
	found := make([]member, 0, smallObject)
	for name, value := range (gjson.Result{Type: gjson.JSON, Raw: o.raw}).ForEach {
		found = append(found, member{name: name.Str, raw: value.Raw})
	}
	o.members = append([]member{}, found...)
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

// names are in the order written, so that results repeat.
func (o *object) names() []string {
	o.split()
	names := make([]string, 0, len(o.members))
	for place, member := range o.members {
		if last, _ := o.place(member.name); last == place {
			names = append(names, member.name)
		}
	}
	return names
}

func (o *object) Iterator() traits.Iterator {
	return types.NewStringList(types.DefaultTypeAdapter, o.names()).Iterator()
}

// Size is counted once, as a loop may ask for it in every round.
func (o *object) Size() ref.Val {
	if o.size == 0 {
		o.size = types.Int(len(o.names()))
	}
	return o.size
}

// Equal reaches every level, so it makes no map of each.
func (o *object) Equal(other ref.Val) ref.Val {
	entries, isMap := other.(traits.Mapper)
	if !isMap || o.Size() != entries.Size() {
		return types.False
	}
	for _, name := range o.names() {
		ours, _ := o.Find(types.String(name))
		if theirs, found := entries.Find(types.String(name)); !found || types.Equal(ours, theirs) == types.False {
			return types.False
		}
	}
	return types.True
}

// asMap serves the rarer operations that need every member.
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
func (o *object) Get(key ref.Val) ref.Val                      { return o.asMap().Get(key) }
func (*object) Type() ref.Type                                 { return types.MapType }
func (o *object) Value() any                                   { return o.asMap().Value() }
