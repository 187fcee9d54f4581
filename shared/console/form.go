package console

import (
	"iter"
	"net/http"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"

	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/wire"
)

// The kinds of field that are not plain text.
const (
	number   = "number"
	checkbox = "checkbox"
	choice   = "choice"
	area     = "area"
	object   = "object"
)

// field is named by the path of the setting that it edits, as the API's refusals name it.
type field struct {
	Name, Label, Kind, Help, Placeholder string
	Options                              []string
	Required, Wide                       bool
	// Was is the value when the form was first shown. A checkbox's is "true" or "".
	Value, Was, Error string
}

type section struct {
	Title, Help string
	// Folded sections open if they hold an error.
	Folded bool
	Fields []*field
}

// Faulty reports whether a field has an error.
func (s section) Faulty() bool {
	for _, f := range s.Fields {
		if f.Error != "" {
			return true
		}
	}
	return false
}

type form struct {
	Sections []section
	Button   string
	// Error is a refusal that is about no one field.
	Error string
}

func newForm(button string, sections ...section) *form {
	return &form{Button: button, Sections: sections}
}

func (f *form) fields() iter.Seq[*field] {
	return func(yield func(*field) bool) {
		for _, s := range f.Sections {
			for _, one := range s.Fields {
				if !yield(one) {
					return
				}
			}
		}
	}
}

func (f *form) field(name string) *field {
	for one := range f.fields() {
		if one.Name == name {
			return one
		}
	}
	return &field{}
}

func (f *form) text(name string) string { return f.field(name).Value }

// fill shows current settings. A field that they lack keeps the value it was declared with.
func (f *form) fill(settings any) error {
	encoded, err := wire.Marshal(settings)
	for one := range f.fields() {
		if value := gjson.GetBytes(encoded, one.Name); value.Type == gjson.False {
			one.Value = ""
		} else if value.Exists() {
			one.Value = value.String()
		}
		one.Was = one.Value
	}
	return err
}

func (f *form) read(r *http.Request) {
	for one := range f.fields() {
		one.Value, one.Was = strings.TrimSpace(r.PostFormValue(one.Name)), r.PostFormValue("was."+one.Name)
		if one.Kind == area {
			one.Value = strings.ReplaceAll(r.PostFormValue(one.Name), "\r\n", "\n") // Browsers add the CR.
		}
	}
}

// patch holds only what the user changed, so it undoes nobody else's edit. An emptied field restores the default.
func (f *form) patch() (client.Patch, error) {
	patch := client.Patch{}
	for one := range f.fields() {
		if one.Value == one.Was {
			continue
		}
		value, err := one.parse()
		if err != nil {
			return nil, err
		}
		path, into := strings.Split(one.Name, "."), patch
		for _, name := range path[:len(path)-1] {
			inner, made := into[name].(client.Patch)
			if !made {
				inner = client.Patch{}
			}
			into[name], into = inner, inner
		}
		into[path[len(path)-1]] = value
	}
	return patch, nil
}

func (one *field) parse() (any, error) {
	switch {
	case one.Kind == checkbox:
		return one.Value != "", nil
	case one.Value == "":
		return wire.JSON("null"), nil
	case one.Kind == object:
		return one.changes()
	case one.Kind == number:
		n, err := strconv.ParseInt(one.Value, 10, 64)
		if err != nil {
			return nil, problem.Invalid(one.Name, "must be a whole number")
		}
		return n, nil
	}
	return one.Value, nil
}

// changes turns an edited JSON object into a merge patch, in which a removed member is null.
func (one *field) changes() (wire.JSON, error) {
	was := one.Was
	if was == "" {
		was = "{}"
	}
	patch, err := jsonpatch.CreateMergePatch([]byte(was), []byte(one.Value))
	if err != nil {
		return nil, problem.Invalid(one.Name, "must be a JSON object")
	}
	return patch, nil
}

// refuse puts a refusal beside the field that it names, or else above the form.
func (v *visit) refuse(f *form, err error) {
	refusal := v.explain(err)
	named := strings.TrimPrefix(refusal.Field, "messages[0].")
	for one := range f.fields() {
		if named != "" && (named == one.Name || strings.HasPrefix(named, one.Name+".") || strings.HasPrefix(one.Name, named+".")) {
			one.Error = sentence(strings.TrimPrefix(refusal.Detail, refusal.Field+" "))
			return
		}
	}
	f.Error = sentence(refusal.Detail)
}
