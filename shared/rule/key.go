package rule

import (
	"encoding/base64"
	"maps"
	"slices"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/cockroachdb/apd/v3"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/shared/wire"
)

const maxGroupKeyBytes = wire.MaxMessageBytes

// appendJSON encodes equal values alike, and as null what JSON cannot hold. It
// gives up, leaving out unfinished, once that is longer than maxGroupKeyBytes.
func appendJSON(out []byte, value ref.Val) []byte {
	switch v := value.(type) {
	case types.String:
		out, _ = jsontext.AppendQuote(out, string(v)) // invalid UTF-8 is replaced
		return out
	case types.Bool:
		return strconv.AppendBool(out, bool(v))
	case types.Bytes:
		return appendJSON(out, types.String(base64.StdEncoding.EncodeToString(v)))
	case types.Timestamp, types.Duration, *types.Type:
		return appendJSON(out, v.ConvertToType(types.StringType))
	case *types.Optional:
		return appendJSON(out, v.GetValue())
	case traits.Mapper:
		return appendMap(out, v)
	case traits.Lister:
		out = append(out, '[')
		for start, elements := len(out), v.Iterator(); elements.HasNext() == types.True && len(out) <= maxGroupKeyBytes; {
			out = appendJSON(separate(out, start), elements.Next())
		}
		return append(out, ']')
	}
	if isNumber(value) {
		return appendDecimal(out, setDecimal(new(apd.Decimal), value))
	}
	return append(out, "null"...)
}

func appendMap(out []byte, value traits.Mapper) []byte {
	members := map[types.String]ref.Val{}
	for keys := value.Iterator(); keys.HasNext() == types.True; {
		key := keys.Next()
		name, _ := key.ConvertToType(types.StringType).(types.String)
		members[name] = value.Get(key)
	}
	out = append(out, '{')
	start := len(out)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if len(out) > maxGroupKeyBytes {
			break
		}
		out = appendJSON(append(appendJSON(separate(out, start), name), ':'), members[name])
	}
	return append(out, '}')
}

func separate(out []byte, start int) []byte {
	if len(out) > start {
		return append(out, ',')
	}
	return out
}
