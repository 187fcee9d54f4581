package table

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"
)

// DynamoDB's limits, which every implementation keeps.
const (
	MaxPartitionKeyBytes = 2048
	MaxSortKeyBytes      = 1024
	MaxReplyBytes        = 1 << 20
	maxBatchKeys         = 100
	// MaxActions and MaxConditions keep any expression within 4 KB and 300 operators.
	MaxActions    = 280
	MaxConditions = 100
)

// ErrInvalid is a call that DynamoDB would refuse as malformed: a bug in the caller.
var ErrInvalid = errors.New("table: invalid call")

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// Check refuses a key that is empty, too long or not UTF-8.
func (k Key) Check() error {
	return errors.Join(checkKeyPart(AttrPK, k.PK, MaxPartitionKeyBytes), checkKeyPart(AttrSK, k.SK, MaxSortKeyBytes))
}

func checkKeyPart(name, text string, limit int) error {
	if text == "" || len(text) > limit || !utf8.ValidString(text) {
		return invalid("%s must be 1 to %d bytes of UTF-8", name, limit)
	}
	return nil
}

// Check refuses a span without a partition or with its ends the wrong way round.
func (s Span) Check() error {
	if s.To != "" && s.From > s.To {
		return invalid("a span's From is greater than its To")
	}
	return checkKeyPart("a span's partition", s.Partition, MaxPartitionKeyBytes)
}

// Check refuses an update that is malformed whatever the item holds.
func (u Update) Check() error {
	if len(u.Actions) > MaxActions {
		return invalid("an update has %d actions, and the limit is %d", len(u.Actions), MaxActions)
	}
	seen := make(map[string]bool, len(u.Actions))
	for _, action := range u.Actions {
		if seen[action.Name] {
			return invalid("two actions on attribute %q", action.Name)
		}
		seen[action.Name] = true
		if action.Verb == VerbRemove {
			continue
		}
		if err := checkAttribute(action.Name, action.Value); err != nil {
			return err
		}
	}
	return CheckConditions(u.Conditions)
}

// CheckAgainst refuses arithmetic on attributes that old lacks or holds in another kind.
func (u Update) CheckAgainst(old Item) error {
	for _, action := range u.Actions {
		if action.Verb == VerbSum && old[action.Source].Kind() != KindInt {
			return invalid("attribute %q is not a number", action.Source)
		}
		if held := old[action.Name]; action.Verb == VerbAdd && held.Exists() && held.Kind() != action.Value.Kind() {
			return invalid("attribute %q holds another kind than is added to it", action.Name)
		}
	}
	return nil
}

// CheckConditions refuses what no expression can state: too many tests, or a choice among nothing.
func CheckConditions(conditions []Condition) error {
	count, err := countTests(conditions)
	if err == nil && count > MaxConditions {
		return invalid("a write has %d conditions, and the limit is %d", count, MaxConditions)
	}
	return err
}

func countTests(conditions []Condition) (count int, err error) {
	for _, condition := range conditions {
		if condition.Test == TestAny && len(condition.Choices) == 0 {
			return 0, invalid("Any needs a choice")
		}
		choices, err := countTests(condition.Choices)
		if err != nil {
			return 0, err
		}
		count += max(choices, 1)
	}
	return count, nil
}

func checkAttribute(name string, value Value) error {
	switch {
	case name == "" || name == AttrPK || name == AttrSK:
		return invalid("an attribute cannot be named %q", name)
	case name == AttrIndexPK:
		return checkKeyPart(name, value.Text(), MaxPartitionKeyBytes)
	case name == AttrIndexSK:
		return checkKeyPart(name, value.Text(), MaxSortKeyBytes)
	case !value.Exists(), value.Kind() == KindIntSet && len(value.IntSet()) == 0:
		return invalid("attribute %q has no value", name)
	case !utf8.ValidString(value.Text()):
		return invalid("attribute %q is not UTF-8", name)
	}
	return nil
}

// Stamp checks an item and returns it as Put stores it.
func Stamp(key Key, item Item) (Item, error) {
	for name, value := range item {
		if err := checkAttribute(name, value); err != nil {
			return nil, err
		}
	}
	stamped := make(Item, len(item)+1)
	maps.Copy(stamped, item)
	stamped[AttrFormat] = Int(Format)
	return stamped, CheckSize(key, stamped)
}

// CheckSize refuses an item past MaxItemBytes.
func CheckSize(key Key, item Item) error {
	if size := ItemBytes(key, item); size > MaxItemBytes {
		return fmt.Errorf("%w: %v has %d bytes", ErrTooLarge, key, size)
	}
	return nil
}

// CheckFormat refuses an item that this build must not read or change.
func CheckFormat(key Key, item Item) error {
	if format := item[AttrFormat].n; format > Format {
		return fmt.Errorf("%w: %v has format %d, and this build reads up to %d", ErrNewerFormat, key, format, Format)
	}
	return nil
}

// InBatches implements BatchGet. It hands read at most 100 distinct keys at a
// time, as DynamoDB requires, and read adds the items that exist to found.
func InBatches(keys []Key, read func(batch []Key, found map[Key]Item) error) ([]Item, error) {
	found := make(map[Key]Item, len(keys))
	distinct := make([]Key, 0, len(keys))
	for _, key := range keys {
		if err := key.Check(); err != nil {
			return nil, err
		}
		if _, repeated := found[key]; !repeated {
			found[key] = nil
			distinct = append(distinct, key)
		}
	}
	for batch := range slices.Chunk(distinct, maxBatchKeys) {
		if err := read(batch, found); err != nil {
			return nil, err
		}
	}
	items := make([]Item, len(keys))
	for i, key := range keys {
		items[i] = found[key]
		if err := CheckFormat(key, items[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
}
