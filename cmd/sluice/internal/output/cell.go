package output

import (
	"bytes"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/sluice/sluice/shared/wire"
)

// Safe spells out the characters that a terminal would obey and not show.
func Safe(value string) string { return escape(value, active) }

// safeJSON escapes the active characters that JSON allows in a string, so the value is the same.
func safeJSON(encoded []byte) []byte {
	withoutReturns := strings.ReplaceAll(string(encoded), "\r", "")
	return []byte(escape(withoutReturns, func(r rune) bool { return r >= ' ' && active(r) }))
}

func active(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

func escape(value string, needed func(rune) bool) string {
	var out strings.Builder
	for _, r := range value {
		switch {
		case !needed(r):
			out.WriteRune(r)
		case r == '\n':
			out.WriteString(`\n`)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// SpreadsheetText keeps a spreadsheet from running a CSV cell as a formula.
func SpreadsheetText(value string) string {
	value = Safe(value)
	if trimmed := strings.TrimSpace(value); trimmed != "" && strings.ContainsRune("=+-@＝＋－＠", []rune(trimmed)[0]) {
		return "'" + value
	}
	return value
}

// Plain shows a JSON string without its quotes, and any other value as it is.
func Plain(value wire.JSON) string {
	if value.Kind() == '"' {
		if unquoted, err := jsontext.AppendUnquote(nil, value); err == nil {
			return string(unquoted)
		}
	}
	return string(value)
}

// Count writes "1 message" or "1,200 messages".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Number is a number that is formatted already. A table puts it to the right.
type Number string

var levelColours = map[wire.Level]text.Color{wire.LevelOK: text.FgGreen, wire.LevelWarning: text.FgYellow, wire.LevelAlert: text.FgRed}

func (p *Printer) cell(value any) string {
	switch v := value.(type) {
	case int:
		return humanize.Comma(int64(v))
	case int64:
		return humanize.Comma(v)
	case float64:
		return fmt.Sprintf("%.1f", v)
	case time.Duration:
		return v.Round(time.Second).String()
	case time.Time:
		if v.IsZero() {
			return ""
		}
		return v.Local().Format(time.DateTime)
	case wire.Level:
		if colour, known := levelColours[v]; known && p.colourful() {
			return colour.Sprint(v)
		}
	}
	return Safe(fmt.Sprint(value))
}

func isNumber(value any) bool {
	switch value.(type) {
	case int, int64, float64, time.Duration, Number:
		return true
	}
	return false
}

// flatten lists an object's fields by dotted path. A message's body stays whole.
func flatten(prefix string, object wire.JSON) ([][]any, error) {
	decoder := jsontext.NewDecoder(bytes.NewReader(object), wire.Lenient)
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	var rows [][]any
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		name := prefix + token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		nested := [][]any{{name, Plain(value)}}
		if value.Kind() == '{' && name != "body" {
			if nested, err = flatten(name+".", value); err != nil {
				return nil, err
			}
		}
		rows = append(rows, nested...)
	}
	return rows, nil
}
