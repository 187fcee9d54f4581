package table

import (
	"strconv"
	"strings"
	"time"
)

const timeKeyLength = 9

// TimeKey is a short sort key that orders times from 1970 on, to the millisecond.
func TimeKey(t time.Time) string {
	digits := strconv.FormatInt(max(t.UnixMilli(), 0), 36)
	return strings.Repeat("0", max(timeKeyLength-len(digits), 0)) + digits
}

// ParseTimeKey reads the time that a sort key starts with.
func ParseTimeKey(key string) (time.Time, bool) {
	ms, err := strconv.ParseInt(key[:min(timeKeyLength, len(key))], 36, 64)
	return time.UnixMilli(ms).UTC(), err == nil
}
