package records

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// sampleBytes is how much of a file its layout is judged by.
const sampleBytes = 64 << 10

var totalsLabel = regexp.MustCompile(`(?i)^\s*(grand )?(totals?|sum):?\s*$`)

// row is a line of cells, at least one of which is filled.
type row struct {
	line  int
	cells []string
}

func blank(cell string) bool { return strings.TrimSpace(cell) == "" }

func (r row) filled() int { return len(r.cells) - countFunc(r.cells, blank) }

// used is the row's width without empty cells at its end.
func (r row) used() int {
	n := len(r.cells)
	for n > 0 && blank(r.cells[n-1]) {
		n--
	}
	return n
}

// repeatedBy spots the header of the next of several files that were joined.
func (r row) repeatedBy(other row) bool {
	bare := func(cell string) string { return strings.TrimSpace(strings.TrimPrefix(cell, "\ufeff")) }
	return r.used() > 1 && slices.EqualFunc(r.cells[:r.used()], other.cells[:other.used()], func(a, b string) bool { return bare(a) == bare(b) })
}

type csvReader struct {
	parser *csv.Reader
	source *tracker
	// skipped is how many lines came before the parser's first.
	skipped int
}

func newCSVReader(text io.Reader, delimiter rune, skipped int) *csvReader {
	source := &tracker{source: text}
	parser := csv.NewReader(source)
	parser.Comma, parser.FieldsPerRecord = delimiter, -1
	return &csvReader{parser, source, skipped}
}

// next passes over blank rows.
func (r *csvReader) next() (row, error) {
	for {
		line := r.skipped + r.source.lineAt(r.parser.InputOffset())
		cells, err := r.parser.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok && r.source.read-r.source.settled <= maxUnsettledBytes {
			return row{}, badLine(r.skipped+syntax.StartLine, `not valid CSV: %v; put the whole value in quotes, and write a quote inside it as ""`, syntax.Err)
		} else if ok || errors.Is(err, errTooLong) {
			return row{}, badLine(line, "%v", errTooLong)
		}
		if err != nil {
			return row{}, err
		}
		if line, _ = r.parser.FieldPos(0); slices.ContainsFunc(cells, func(cell string) bool { return !blank(cell) }) {
			return row{r.skipped + line, cells}, nil
		}
	}
}

func readCSV(text *bufio.Reader, options *Options, named bool, emit emitFunc) error {
	sample, _ := text.Peek(sampleBytes)
	if bytes.IndexByte(sample, '\n') < 0 && bytes.IndexByte(sample, '\r') >= 0 {
		text = bufio.NewReaderSize(macLineEnds{text}, sampleBytes)
		sample, _ = text.Peek(sampleBytes)
	}
	found, err := findLayout(sample, options, named)
	if err != nil || found.headerLine == 0 {
		return err
	}
	for range found.headerLine - 1 {
		if _, err := text.ReadSlice('\n'); err != nil {
			return badLine(found.headerLine, "there is no header on this line")
		}
	}
	reader := newCSVReader(text, found.delimiter, found.headerLine-1)
	reader.parser.TrimLeadingSpace = found.padded
	table, err := readHeader(reader)
	if err != nil {
		return err
	}
	switch {
	case options.Notice == nil:
	case found.titled:
		options.Notice(fmt.Sprintf("Line %d is the header; the lines above it were passed over.", table.line))
	case found.assumed:
		options.Notice(fmt.Sprintf("Line %d is taken as the header: %.80s. --header-line names another.", table.line, strings.Join(table.cells, ", ")))
	}
	options.KeyField, options.DedupField = table.spelling(options.KeyField), table.spelling(options.DedupField)
	return table.readRows(reader, options.AllRows, emit)
}

// header has the columns' names; that of a column with none is empty.
type header struct {
	row
	quoted [][]byte
}

func readHeader(reader *csvReader) (header, error) {
	names, err := reader.next()
	if errors.Is(err, io.EOF) {
		return header{}, badLine(reader.skipped+1, "there is no header on this line")
	}
	if err != nil {
		return header{}, err
	}
	names.cells = names.cells[:names.used()]
	h, seen := header{names, make([][]byte, len(names.cells))}, map[string]bool{}
	for i := range h.cells {
		name := strings.TrimSpace(h.cells[i])
		if seen[name] && name != "" {
			return h, badLine(h.line, "the header has two columns named %.60q; rename one, or give the header's line with --header-line", name)
		}
		h.cells[i], seen[name] = name, true
		if h.quoted[i], err = quote(nil, name); err != nil {
			return h, badLine(h.line, "%v", err)
		}
	}
	return h, nil
}

// spelling returns the header's own spelling of a column's name.
func (h header) spelling(name string) string {
	i := slices.IndexFunc(h.cells, func(column string) bool { return strings.EqualFold(column, name) })
	if i < 0 || slices.Contains(h.cells, name) {
		return name
	}
	return h.cells[i]
}

func (h header) readRows(reader *csvReader, allRows bool, emit emitFunc) error {
	current, err := reader.next()
	for count := 0; err == nil; count++ {
		var following row
		following, err = reader.next()
		for err == nil && !allRows && h.repeatedBy(following) {
			following, err = reader.next()
		}
		if count > 0 && errors.Is(err, io.EOF) && !allRows && totalsLabel.MatchString(current.cells[0]) {
			return badLine(current.line, "the last row looks like totals, not a record; delete it, or pass --all-rows")
		}
		object, failure := h.object(current)
		if failure != nil {
			return badLine(current.line, "%v", failure)
		}
		if failure := emit(current.line, object); failure != nil {
			return failure
		}
		current = following
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (h header) object(r row) (object []byte, err error) {
	if len(r.cells) < len(h.cells) || r.used() > len(h.cells) {
		return nil, fmt.Errorf("the row has %d fields, but the header on line %d has %d; fix the row, or if that is not the header pass --header-line or --delimiter",
			len(r.cells), h.line, len(h.cells))
	}
	size := len("{}")
	for i := range h.cells {
		size += len(h.quoted[i]) + len(r.cells[i]) + len(`:"",`)
	}
	object = append(make([]byte, 0, size), '{')
	for i, name := range h.cells {
		if name == "" {
			if blank(r.cells[i]) {
				continue
			}
			return nil, fmt.Errorf("column %d has a value, but no name in the header on line %d; name it, or if that is not the header pass --header-line", i+1, h.line)
		}
		if object, err = quote(append(append(object, h.quoted[i]...), ':'), r.cells[i]); err != nil {
			return nil, err
		}
		object = append(object, ',')
	}
	object[len(object)-1] = '}'
	return object, nil
}

// macLineEnds reads the files of Excel's "CSV (Macintosh)".
type macLineEnds struct{ source io.Reader }

func (m macLineEnds) Read(into []byte) (int, error) {
	n, err := m.source.Read(into)
	copy(into, bytes.ReplaceAll(into[:n], []byte("\r"), []byte("\n")))
	return n, err
}
