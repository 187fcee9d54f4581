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

var (
	separatorLine = regexp.MustCompile(`^(?i)"?sep=([^\r\n])"?\r?\n`)
	numeric       = regexp.MustCompile(`^\s*[-+]?[0-9]+([.,][0-9]+)?\s*$`)
)

// layout is where a CSV file's table is and how it is written. headerLine is 0 for an empty file.
type layout struct {
	delimiter  rune
	headerLine int
	// titled says that text stands above the header, and padded that a space follows each delimiter.
	titled, padded bool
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
	return layout{table.delimiter, names.line, at > 0, padded}, nil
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

// findHeader returns the index of the first row that is not a title or a note above the table.
func (t reading) findHeader() (int, error) {
	fullest := slices.MaxFunc(t.rows, func(a, b row) int { return cmp.Compare(a.filled(), b.filled()) }).filled()
	at := 0
	for t.width > 1 && at < min(maxTitleRows, len(t.rows)-1) && t.isTitle(at, fullest) {
		at++
	}
	names := t.rows[at]
	if numbers := countFunc(names.cells, numeric.MatchString); numbers == names.filled() || numbers > 0 && at > 0 {
		return 0, badLine(names.line, "this should be the header, but it has numbers; add a header, or give its line with --header-line")
	}
	for i := at + 1; i < min(maxTitleRows, len(t.rows)-1); i++ {
		if t.gapAfter(i-1) && t.labelsNumbers(i) || i == 1 && t.mayHeadOneColumn(i) {
			return 0, badLine(t.rows[i].line, "this or line %d could be the header; say which with --header-line", names.line)
		}
	}
	return at, nil
}

func (t reading) isTitle(i, fullest int) bool {
	r := t.rows[i]
	first := strings.TrimSpace(r.cells[0])
	switch {
	case fullest > 1 && r.filled() == 1 && first != "":
		return true
	case r.filled() <= 2 && strings.HasSuffix(first, ":") && !strings.HasSuffix(r.cells[r.used()-1], ":"):
		return true // "Exported:", "2030-01-31"
	}
	// Details of an export: narrow rows, then an empty one.
	for ; i < len(t.rows)-1 && t.rows[i].filled() < fullest && t.rows[i].used() < fullest; i++ {
		if t.gapAfter(i) {
			return true
		}
	}
	return false
}

// mayHeadOneColumn is for a file whose title is as wide as its table. A name
// stands above numbers, or has an empty row above it and none below.
func (t reading) mayHeadOneColumn(i int) bool {
	if t.width > 1 || numeric.MatchString(t.rows[i].cells[0]) {
		return false
	}
	return t.labelsNumbers(i) || t.gapAfter(i-1) && !t.gapAfter(i)
}

func (t reading) gapAfter(i int) bool {
	return t.rows[i+1].line > t.rows[i].line+1+strings.Count(strings.Join(t.rows[i].cells, ""), "\n")
}

// isUnits reports whether a row has no first cell, as the rows below have, and labels their numbers.
func (t reading) isUnits(i int) bool {
	noFirst := func(r row) bool { return blank(r.cells[0]) }
	return i+2 < len(t.rows) && noFirst(t.rows[i]) && !slices.ContainsFunc(t.rows[i+1:], noFirst) && t.labelsNumbers(i)
}

// labelsNumbers reports whether a row has no numbers, and has text above a column that is all numbers.
func (t reading) labelsNumbers(i int) bool {
	labels := t.rows[i].cells
	if slices.ContainsFunc(labels, numeric.MatchString) {
		return false
	}
	for column, label := range labels {
		notNumber := func(r row) bool { return column >= len(r.cells) || !numeric.MatchString(r.cells[column]) }
		if !blank(label) && !slices.ContainsFunc(t.rows[i+1:], notNumber) {
			return true
		}
	}
	return false
}

func countFunc(cells []string, match func(string) bool) (n int) {
	for _, cell := range cells {
		if match(cell) {
			n++
		}
	}
	return n
}
