package wire

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// TooDeep reports whether a body is nested more than MaxNesting levels deep.
func TooDeep(body JSON) bool {
	if bytes.Count(body, []byte("["))+bytes.Count(body, []byte("{")) <= MaxNesting {
		return false
	}
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(body), Lenient); decoder.StackDepth() <= MaxNesting; {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
