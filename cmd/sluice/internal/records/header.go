package records

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	numeric = regexp.MustCompile(`^\s*[-+]?[0-9]+([.,][0-9]+)?\s*$`)
	// plainValue is what seldom names a column: a number, an amount, a date, an email address or a URL.
	plainValue = regexp.MustCompile(`^\s*([-+(\p{Sc}]*[0-9][-+0-9.,:/ TZ%()\p{Sc}]*|\S+@\S+\.\S+|\w+://\S+)\s*$`)
	// coded also takes in ids, such as A-17.
	coded = regexp.MustCompile(`[0-9@]|://`)
	// commonName fits "email", "First Name", "lastName" and "customer_id".
	commonName = regexp.MustCompile(`(?i)^\s*([a-z]+[ _-]|first|last|user)?(id|key|code|sku|name|e-?mail|phone|address|city|country|region|date|time|` +
		`amount|price|total|quantity|count|type|status|title|description|text|note|value|field|column|url|path|user|customer|product)\s*$`)
)

// findHeader returns the index of the first row that is not a title or a note above the table.
func (t reading) findHeader() (int, error) {
	last, at := min(maxTitleRows, len(t.rows)-1), 0
	for t.width > 1 && at < last && t.isTitle(at) {
		at++
	}
	// A title as wide as the table shows only in that a later row makes a better header.
	for i := at + 1; i < last && !t.rows[at].repeatedBy(t.rows[i]); i++ {
		switch lead := t.signsOfHeader(i) - countTrue(t.rows[at].familiar()); {
		case lead > 1 && t.rows[i].familiar() && !t.rows[at].familiar() && !slices.ContainsFunc(t.rows[at+1:i], row.hasValues):
			at = i
		case lead > 0:
			return 0, badLine(t.rows[i].line, "this or line %d could be the header; say which with --header-line", t.rows[at].line)
		}
	}
	if t.lacksNames(at) {
		return 0, badLine(t.rows[at].line, "this should be the header, but it has numbers, dates or addresses; add a header, or give its line with --header-line")
	}
	return at, nil
}

func (t reading) fullest() int {
	return slices.MaxFunc(t.rows, func(a, b row) int { return cmp.Compare(a.filled(), b.filled()) }).filled()
}

// isTitle judges a row by its being narrower than the table.
func (t reading) isTitle(i int) bool {
	r, fullest := t.rows[i], t.fullest()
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

// signsOfHeader counts the reasons to take a row that has others above and below it for the header.
func (t reading) signsOfHeader(i int) int {
	r := t.rows[i]
	if r.hasValues() || r.filled() < t.fullest() && !t.gapAfter(i-1) {
		return 0
	}
	named := r.familiar() && !commonName.MatchString(t.rows[i+1].cells[0])
	// One record below is too few to say what its column is like.
	unlike := t.labels(i, coded) && (named || i+2 < len(t.rows) || t.labels(i, numeric) && t.width == 1)
	setApart := t.gapAfter(i-1) && (t.labels(i, numeric) || named || t.width == 1 && !t.gapAfter(i))
	return countTrue(named, unlike, setApart)
}

// familiar reports whether a row has only the names that columns commonly have.
func (r row) familiar() bool { return countFunc(r.cells, commonName.MatchString) == r.filled() }

func (r row) hasValues() bool { return slices.ContainsFunc(r.cells, plainValue.MatchString) }

// lacksNames spots a file with no header, which would lose its first record.
func (t reading) lacksNames(i int) bool {
	r := t.rows[i]
	values := countFunc(r.cells, plainValue.MatchString)
	return values == r.filled() || values > 0 && !slices.ContainsFunc(r.cells, commonName.MatchString) && !t.labels(i, plainValue)
}

// isCertain is false where nothing but its place tells the header from a title or a record.
func (t reading) isCertain(i int) bool { return t.rows[i].familiar() || t.labels(i, plainValue) }

func (t reading) gapAfter(i int) bool {
	return t.rows[i+1].line > t.rows[i].line+1+strings.Count(strings.Join(t.rows[i].cells, ""), "\n")
}

// isUnits reports whether a row has no first cell, as the rows below have, and labels their numbers.
func (t reading) isUnits(i int) bool {
	noFirst := func(r row) bool { return blank(r.cells[0]) }
	return i+2 < len(t.rows) && noFirst(t.rows[i]) && !slices.ContainsFunc(t.rows[i+1:], noFirst) &&
		!slices.ContainsFunc(t.rows[i].cells, numeric.MatchString) && t.labels(i, numeric)
}

// labels reports whether a row has other text above a column whose every cell is of a kind.
func (t reading) labels(i int, kind *regexp.Regexp) bool {
	for column, label := range t.rows[i].cells {
		other := func(r row) bool { return column >= len(r.cells) || !kind.MatchString(r.cells[column]) }
		if !blank(label) && other(t.rows[i]) && !slices.ContainsFunc(t.rows[i+1:], other) {
			return true
		}
	}
	return false
}

func countFunc[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}

func countTrue(signs ...bool) int { return countFunc(signs, func(sign bool) bool { return sign }) }
