package sqsapi

import (
	"encoding/base64"
	byteorder "encoding/binary"
	"encoding/xml"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	maxAttributes    = 10
	maxAttributeName = 256
	stringType       = "String"
	numberType       = "Number"
	binaryType       = "Binary"
)

var (
	attributeNameShape = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$`)
	numberShape        = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
)

// binary is base64 in both protocols.
type binary []byte

// MarshalXML implements xml.Marshaler.
func (b binary) MarshalXML(encoder *xml.Encoder, start xml.StartElement) error {
	return encoder.EncodeElement(base64.StdEncoding.EncodeToString(b), start)
}

// typedValue is the value of a message attribute.
type typedValue struct {
	StringValue      string   `json:",omitempty" xml:",omitempty"`
	BinaryValue      binary   `json:",omitempty" xml:",omitempty"`
	StringListValues []string `json:",omitempty" xml:"-" query:"StringListValue"`
	BinaryListValues []binary `json:",omitempty" xml:"-" query:"BinaryListValue"`
	DataType         string
}

// baseType leaves out a custom label, as in Number.float.
func (v typedValue) baseType() string {
	base, _, _ := strings.Cut(v.DataType, ".")
	return base
}

// stored is the value as the native API shows it.
func (v typedValue) stored() string {
	if v.baseType() == binaryType {
		return base64.StdEncoding.EncodeToString(v.BinaryValue)
	}
	return v.StringValue
}

// storedAttributes gives the values, and the types of those that are not plain strings.
func storedAttributes(attributes named[typedValue]) (values, types map[string]string) {
	if len(attributes) == 0 {
		return nil, nil
	}
	values, types = map[string]string{}, map[string]string{}
	for name, value := range attributes {
		if values[name] = value.stored(); value.DataType != stringType {
			types[name] = value.DataType
		}
	}
	return values, types
}

// typed undoes stored. It is false of a native attribute that SQS could not carry.
func typed(stored, dataType string) (typedValue, bool) {
	v := typedValue{DataType: dataType}
	if v.baseType() != binaryType {
		v.StringValue = stored
		return v, isText(stored)
	}
	var err error
	v.BinaryValue, err = base64.StdEncoding.DecodeString(stored)
	return v, err == nil
}

func checkAttributes(attributes named[typedValue]) error {
	if len(attributes) > maxAttributes {
		return invalidValue.new("Number of message attributes [%d] exceeds the allowed maximum [%d].", len(attributes), maxAttributes)
	}
	for name, value := range attributes {
		lower := strings.ToLower(name)
		if len(name) > maxAttributeName || !attributeNameShape.MatchString(name) {
			return invalidValue.new("The message attribute name '%.300s' is invalid. Attribute name can contain A-Z, a-z, 0-9, underscore (_), hyphen (-), and period (.) characters.", name)
		}
		if strings.HasPrefix(lower, "aws.") || strings.HasPrefix(lower, "amazon.") {
			return invalidValue.new("The message attribute name '%s' is invalid. The prefixes AWS. and Amazon. are reserved.", name)
		}
		if err := value.check(name); err != nil {
			return err
		}
	}
	return nil
}

func (v typedValue) check(name string) error {
	base := v.baseType()
	switch {
	case len(v.StringListValues)+len(v.BinaryListValues) > 0:
		return unsupported.new("Message attribute list values in SendMessage operation are not supported.")
	case base != stringType && base != numberType && base != binaryType || len(v.DataType) > maxAttributeName || !isText(v.DataType):
		return invalidValue.new("The message attribute '%s' has an invalid message attribute type, the set of supported type prefixes is Binary, Number, and String.", name)
	case v.StringValue != "" && len(v.BinaryValue) > 0:
		return invalidValue.new("Message (user) attribute '%s' has multiple values.", name)
	case v.stored() == "":
		return invalidValue.new("Message (user) attribute '%s' must contain a non-empty value of type '%s'.", name, base)
	case base == numberType && !numberShape.MatchString(v.StringValue):
		return invalidValue.new("Can't cast the value of message (user) attribute '%s' to a number.", name)
	case base == stringType && !isText(v.StringValue):
		return invalidValue.new("Message (user) attribute '%s' contains characters outside the allowed set.", name)
	}
	return nil
}

// attributesMD5 is empty for no attributes.
func attributesMD5(attributes named[typedValue]) string {
	if len(attributes) == 0 {
		return ""
	}
	var encoded []byte
	field := func(data string) {
		encoded = append(byteorder.BigEndian.AppendUint32(encoded, uint32(len(data))), data...)
	}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		value := attributes[name]
		field(name)
		field(value.DataType)
		if value.baseType() == binaryType {
			encoded = append(encoded, 2)
			field(string(value.BinaryValue))
		} else {
			encoded = append(encoded, 1)
			field(value.StringValue)
		}
	}
	return hexMD5(encoded)
}

// wanted reports whether a receive asked for an attribute: by name, by "prefix.*", or with all.
func wanted(asked []string, name string) bool {
	return slices.ContainsFunc(asked, func(pattern string) bool {
		prefix, wildcard := strings.CutSuffix(pattern, ".*")
		return pattern == allNames || pattern == "*" || pattern == name || wildcard && strings.HasPrefix(name, prefix)
	})
}
