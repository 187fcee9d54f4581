package records

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	sampleRows = 100
	// maxTitleRows is how many rows may stand above a header.
	maxTitleRows = 12
)

var separatorLine = regexp.MustCompile(`^(?i)"?sep=([^\r\n])"?\r?\n`)

// layout is where a CSV file's table is and how it is written. headerLine is 0 for an empty file.
type layout struct {
	delimiter  rune
	headerLine int
	// titled says that text stands above the header, and padded that a space follows each delimiter.
	titled, padded bool
	// assumed says that the header could as well be a title or a record.
	assumed bool
}

// reading is a sample split by one delimiter.
type reading struct {
	delimiter rune
	rows      []row
	// width is that of the table, and support how many rows have it.
	width, support int
}

func findLayout(sample []byte, options *Options, named bool) (layout, error) {
	if bytes.HasPrefix(sample, []byte("PK\x03\x04")) || bytes.HasPrefix(sample, []byte("\x1f\x8b")) {
		return layout{}, errors.New("this is a workbook or a compressed file; save it as CSV, or unpack it")
	}
	delimiter, from := options.Delimiter, options.HeaderLine
	if declared := separatorLine.FindSubmatch(sample); declared != nil {
		delimiter, from = cmp.Or(delimiter, []rune(string(declared[1]))[0]), cmp.Or(from, 2)
	}
	table, err := bestReading(sample, delimiter, from)
	switch {
	case err != nil || len(table.rows) == 0 && options.HeaderLine == 0:
		return layout{}, err
	case len(table.rows) == 0:
		return layout{}, badLine(options.HeaderLine, "there is no header on this line")
	case table.width == 1 && !named && options.HeaderLine == 0:
		return layout{}, badLine(table.rows[0].line, "this is not JSON, and has no columns; pass --format lines if each line is a message, or --format csv if the first is a header")
	}
	at := 0
	if options.HeaderLine == 0 {
		if at, err = table.findHeader(); err != nil {
			return layout{}, err
		}
	}
	if !options.AllRows && table.isUnits(at+1) {
		return layout{}, badLine(table.rows[at+1].line, "the row under the header looks like units, not a record; delete it, or pass --all-rows")
	}
	names := table.rows[at]
	padded := table.delimiter != '\t' && names.used() > 1 &&
		!slices.ContainsFunc(names.cells[1:names.used()], func(name string) bool { return !strings.HasPrefix(name, " ") })
	return layout{table.delimiter, names.line, at > 0, padded, options.HeaderLine == 0 && !table.isCertain(at)}, nil
}

// bestReading picks the delimiter under which the most rows have one width.
func bestReading(sample []byte, given rune, from int) (reading, error) {
	if given != 0 {
		return split(sample, given, from), nil
	}
	var readings []reading
	for _, delimiter := range ",;\t|" {
		readings = append(readings, split(sample, delimiter, from))
	}
	better := func(a, b reading) int {
		return cmp.Or(cmp.Compare(b.support, a.support), cmp.Compare(b.width, a.width))
	}
	slices.SortStableFunc(readings, better)
	if best, second := readings[0], readings[1]; best.support > 0 && better(best, second) == 0 {
		return best, fmt.Errorf("the columns could be separated by %q or by %q; say which with --delimiter", best.delimiter, second.delimiter)
	}
	return readings[0], nil
}

func split(sample []byte, delimiter rune, from int) reading {
	result := reading{delimiter: delimiter, width: 1}
	reader := newCSVReader(bytes.NewReader(sample), delimiter, 0)
	reader.parser.LazyQuotes = true // A title may have any text. The table itself is read strictly.
	counts := map[int]int{}
	for r, err := reader.next(); err == nil && len(result.rows) < sampleRows; r, err = reader.next() {
		if r.line >= from {
			result.rows = append(result.rows, r)
			counts[len(r.cells)]++
		}
	}
	for width, count := range counts {
		if width > 1 && (count > result.support || count == result.support && width > result.width) {
			result.width, result.support = width, count
		}
	}
	// A delimiter that shows only here and there is text in a file of one column.
	start := slices.IndexFunc(result.rows, func(r row) bool { return len(r.cells) > 1 })
	if start > maxTitleRows || start > 0 && (result.support < 2 || 2*result.support <= len(result.rows)-start) {
		result.width, result.support = 1, 0
	}
	return result
}
