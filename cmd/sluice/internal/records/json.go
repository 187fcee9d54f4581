package records

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice/sluice/shared/wire"
)

// isArray tells one array of records from lines that are each an array.
func isArray(text *bufio.Reader) bool {
	line, end := firstLine(text)
	if len(line) == 0 || line[0] != '[' {
		return false
	}
	if !wire.JSON(line).IsValid(wire.Lenient) {
		return true
	}
	more := func(seen []byte) bool { return len(skipSpace(seen[end:])) > 0 }
	return !more(peekUntil(text, more))
}

type jsonReader struct {
	source  *tracker
	decoder *jsontext.Decoder
	array   bool
}

func readJSON(text io.Reader, array bool, emit emitFunc) error {
	source := &tracker{source: text}
	r := jsonReader{source, jsontext.NewDecoder(source, wire.Lenient), array}
	if array {
		if _, err := r.decoder.ReadToken(); err != nil {
			return err
		}
	}
	for !array || r.decoder.PeekKind() != ']' {
		line, value, err := r.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := emit(line, value); err != nil {
			return err
		}
	}
	return r.endOfArray()
}

func (r jsonReader) next() (line int, value wire.JSON, err error) {
	value, err = r.decoder.ReadValue()
	if err != nil {
		return 0, nil, r.explain(err)
	}
	line, value = r.source.lineAt(r.decoder.InputOffset()-int64(len(value))), value.Clone()
	if rest := bytes.TrimLeft(r.decoder.UnreadBuffer(), " \t"); !r.array && len(rest) > 0 && !bytes.ContainsAny(rest[:1], "\r\n{") {
		return 0, nil, badLine(line, "not valid JSON: %.12q follows the value; JSON Lines has one value a line, with no commas between", rest)
	}
	// The layout of a file is not part of its messages, but an export's bodies are exact.
	if (r.array || bytes.IndexByte(value, '\n') >= 0) && !isExport(value) {
		err = value.Compact()
	}
	return line, value, err
}

func (r jsonReader) endOfArray() error {
	if _, err := r.decoder.ReadToken(); err != nil {
		return r.explain(err)
	}
	r.decoder.PeekKind()
	if len(skipSpace(r.decoder.UnreadBuffer())) > 0 {
		return badLine(r.nextLine(), "more follows the end of the array; if each array is one message, pass --format jsonl")
	}
	if _, err := r.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// nextLine is where the value that has not been read starts.
func (r jsonReader) nextLine() int {
	unread := r.decoder.UnreadBuffer()
	return r.source.lineAt(r.decoder.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, " \t\r\n,"))))
}

func (r jsonReader) explain(err error) error {
	line := r.nextLine()
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errTooLong):
		return badLine(line, "%v", errTooLong)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return badLine(line, "the input ends in the middle of a JSON value; it may have been cut off")
	case !malformed:
		return err
	}
	if at := r.source.lineAt(syntax.ByteOffset); at > line {
		return badLine(line, "not valid JSON: on line %d, %v", at, syntax.Err)
	}
	return badLine(line, "not valid JSON: %v", syntax.Err)
}

// maxUnsettledBytes is how far reading may run ahead of the last record: a
// full one, escaped, with a parser's buffer.
const maxUnsettledBytes = 16 << 20

// tracker turns offsets into line numbers, and stops a record with no end from filling memory.
type tracker struct {
	source        io.Reader
	read, settled int64
	// newlines has the offsets of those from settled on, and passed counts the others.
	newlines []int64
	passed   int
}

func (t *tracker) Read(into []byte) (int, error) {
	if t.read-t.settled > maxUnsettledBytes {
		return 0, errTooLong
	}
	n, err := t.source.Read(into)
	for start := 0; ; start++ {
		i := bytes.IndexByte(into[start:n], '\n')
		if i < 0 {
			break
		}
		start += i
		t.newlines = append(t.newlines, t.read+int64(start))
	}
	t.read += int64(n)
	return n, err
}

// lineAt takes offsets in rising order.
func (t *tracker) lineAt(offset int64) int {
	for len(t.newlines) > 0 && t.newlines[0] < offset {
		t.newlines, t.passed = t.newlines[1:], t.passed+1
	}
	t.settled = offset
	return t.passed + 1
}
