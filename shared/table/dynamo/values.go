package dynamo

import (
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sluice/sluice/shared/table"
)

type attributes = map[string]types.AttributeValue

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func textOf(value types.AttributeValue) string {
	if s, ok := value.(*types.AttributeValueMemberS); ok {
		return s.Value
	}
	return ""
}

func encodeKey(key table.Key) attributes {
	return attributes{table.AttrPK: text(key.PK), table.AttrSK: text(key.SK)}
}

func decodeKey(raw attributes) table.Key {
	return table.Key{PK: textOf(raw[table.AttrPK]), SK: textOf(raw[table.AttrSK])}
}

func decodeCursor(raw attributes) table.Cursor {
	return table.Cursor{Key: decodeKey(raw), IndexSK: textOf(raw[table.AttrIndexSK])}
}

func encodeItem(key table.Key, item table.Item) attributes {
	raw := encodeKey(key)
	for name, value := range item {
		raw[name] = encodeValue(value)
	}
	return raw
}

func encodeValue(value table.Value) types.AttributeValue {
	switch value.Kind() {
	case table.KindInt:
		return &types.AttributeValueMemberN{Value: strconv.FormatInt(value.Int(), 10)}
	case table.KindBytes:
		if value.Bytes() == nil { // the SDK would send null
			return &types.AttributeValueMemberB{Value: []byte{}}
		}
		return &types.AttributeValueMemberB{Value: value.Bytes()}
	case table.KindIntSet:
		members := make([]string, len(value.IntSet()))
		for i, member := range value.IntSet() {
			members[i] = strconv.FormatInt(member, 10)
		}
		return &types.AttributeValueMemberNS{Value: members}
	default:
		return text(value.Text())
	}
}

// decodeItem returns nil for a missing item, and refuses one of a newer format.
func decodeItem(raw attributes) (table.Item, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	key := decodeKey(raw)
	item := make(table.Item, len(raw))
	var unreadable error
	for name, attribute := range raw {
		if name == table.AttrPK || name == table.AttrSK {
			continue
		}
		value, err := decodeValue(attribute)
		if err != nil {
			unreadable = fmt.Errorf("dynamo: attribute %q of %v: %w", name, key, err)
		}
		item[name] = value
	}
	// A newer format comes first, as it would explain an unreadable attribute.
	if err := table.CheckFormat(key, item); err != nil {
		return nil, err
	}
	if unreadable != nil {
		return nil, unreadable
	}
	return item, nil
}

func decodeValue(attribute types.AttributeValue) (table.Value, error) {
	switch a := attribute.(type) {
	case *types.AttributeValueMemberS:
		return table.String(a.Value), nil
	case *types.AttributeValueMemberB:
		return table.Bytes(a.Value), nil
	case *types.AttributeValueMemberN:
		n, err := strconv.ParseInt(a.Value, 10, 64)
		return table.Int(n), err
	case *types.AttributeValueMemberNS:
		members := make([]int64, len(a.Value))
		for i, member := range a.Value {
			var err error
			if members[i], err = strconv.ParseInt(member, 10, 64); err != nil {
				return table.Value{}, err
			}
		}
		return table.IntSet(members...), nil
	default:
		return table.Value{}, fmt.Errorf("has type %T, which Sluice never writes", attribute)
	}
}
