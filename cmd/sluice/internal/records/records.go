// Package records turns a stream of JSON Lines, a JSON array, CSV or lines of
// text into messages, in bounded memory.
package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/shared/wire"
)

// Format is how records are written.
type Format string

// The formats. JSON is an array or a sequence of values, whichever the input is.
const (
	JSON      Format = "json"
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
	Lines     Format = "lines"
)

// bufferBytes holds the largest record, so that looking ahead can pass one.
const bufferBytes = 2 * wire.MaxMessageBytes

// Options say how to read. The zero value works it out from the input.
type Options struct {
	// Name is the file's name, whose extension hints at the format.
	Name   string
	Format Format
	// Encoding is a name such as windows-1252. UTF-8 is the default, and a byte-order mark wins.
	Encoding string
	// Delimiter and HeaderLine settle a CSV file that is ambiguous.
	Delimiter  rune
	HeaderLine int
	// AllRows publishes even a first row that looks like units, a repeat of the header, and a last row that looks like totals.
	AllRows bool
	// Envelope says that each record is a whole message, {"body": ..., "key": ...}, and not just a body.
	Envelope bool
	// KeyField and DedupField name the columns or dotted paths that give key and dedupId.
	KeyField, DedupField string
	// Defaults has what applies to every message that does not say otherwise.
	Defaults wire.Outgoing
	// Notice hears of lines that were passed over, and of a header that had to be assumed.
	Notice func(text string)
}

// Record is a message and the line that it starts on.
type Record struct {
	Line    int
	Message wire.Outgoing
}

// Error names a bad record.
type Error struct {
	Line   int
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

func badLine(line int, format string, args ...any) error {
	return &Error{line, fmt.Sprintf(format, args...)}
}

// emitFunc takes a record's JSON, which it may keep. Its error ends the reading.
type emitFunc func(line int, value wire.JSON) error

var errStopped = errors.New("the reader of the records stopped")

// Read iterates over the records of input. It ends after the first error.
func Read(input io.Reader, options Options) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		err := read(input, &options, func(line int, value wire.JSON) error {
			message, err := options.message(value)
			if err != nil {
				return badLine(line, "%v", err)
			}
			if !yield(Record{line, message}, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(Record{}, err)
		}
	}
}

// Decode turns a file's bytes into UTF-8, by its byte-order mark or else the named encoding.
func Decode(input io.Reader, encoding string) (io.Reader, error) {
	fallback := transform.Transformer(transform.Nop)
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, fmt.Errorf("%q is not a known encoding; try windows-1252, shift_jis or utf-16le", encoding)
		}
		fallback = named.NewDecoder()
	}
	return transform.NewReader(bufio.NewReaderSize(input, 256<<10), unicode.BOMOverride(fallback)), nil
}

func read(input io.Reader, options *Options, emit emitFunc) error {
	decoded, err := Decode(input, options.Encoding)
	if err != nil {
		return err
	}
	text := bufio.NewReaderSize(&stickyError{Reader: decoded}, bufferBytes)
	format, named := chooseFormat(text, options)
	switch format {
	case JSON, JSONLines:
		return readJSON(text, format == JSON && isArray(text), emit)
	case CSV:
		return readCSV(text, options, named, emit)
	case Lines:
		return readLines(text, emit)
	}
	return fmt.Errorf("%q is not a format; choose json, jsonl, csv or lines", format)
}

// chooseFormat also reports whether the user or the file's name said so.
func chooseFormat(text *bufio.Reader, options *Options) (format Format, named bool) {
	if options.Format != "" {
		return Format(strings.ToLower(string(options.Format))), true
	}
	switch strings.ToLower(filepath.Ext(options.Name)) {
	case ".csv", ".tsv":
		return CSV, true
	case ".jsonl", ".ndjson":
		// A whole line is a record, even if it is the only one and an array.
		if line, _ := firstLine(text); wire.JSON(line).IsValid(wire.Lenient) {
			return JSONLines, true
		}
		return JSON, true
	case ".json":
		return JSON, true
	}
	line, _ := firstLine(text)
	if len(line) == 0 || line[0] == '{' || line[0] == '[' || wire.JSON(line).IsValid(wire.Lenient) {
		return JSON, false
	}
	return CSV, false
}

// peekUntil looks ahead until enough is true, reading no more than it must, as the input may be live.
func peekUntil(text *bufio.Reader, enough func(seen []byte) bool) []byte {
	for want := 1; ; want = text.Buffered() + 1 {
		_, err := text.Peek(want)
		seen, _ := text.Peek(text.Buffered())
		if err != nil || enough(seen) {
			return seen
		}
	}
}

// firstLine returns the first line that is not blank, and where it ends.
func firstLine(text *bufio.Reader) (line []byte, end int) {
	seen := peekUntil(text, func(seen []byte) bool { return bytes.IndexByte(skipSpace(seen), '\n') >= 0 })
	line, rest, _ := bytes.Cut(skipSpace(seen), []byte("\n"))
	return bytes.TrimSpace(line), len(seen) - len(rest)
}

func skipSpace(text []byte) []byte { return bytes.TrimLeft(text, " \t\r\n") }

// stickyError repeats an error that a look ahead has swallowed.
type stickyError struct {
	io.Reader
	err error
}

func (s *stickyError) Read(into []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(into)
	}
	return n, s.err
}

func readLines(text io.Reader, emit emitFunc) error {
	lines, number := bufio.NewScanner(text), 1
	for lines.Buffer(nil, bufferBytes); lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		value, err := quote(nil, lines.Text())
		if err != nil {
			return badLine(number, "%v", err)
		}
		if err := emit(number, value); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return badLine(number, "%v", errTooLong)
	}
	return lines.Err()
}
