// Package output prints results for people and for programs. Whatever text it
// is given, none of it can act on a terminal.
package output

import (
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"

	"github.com/sluice/sluice/shared/wire"
)

// Printer writes data to Stdout and remarks to Stderr.
type Printer struct {
	Stdout, Stderr io.Writer
	// JSON makes each result one JSON value.
	JSON bool
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Size is the terminal's, or zero if Stdout is not one.
func (p *Printer) Size() (width, height int) {
	if file, ok := p.Stdout.(*os.File); ok {
		width, height, _ = term.GetSize(int(file.Fd()))
	}
	return max(width, 0), max(height, 0)
}

// Result prints value as JSON, or else a sentence; see Line.
func (p *Printer) Result(value any, format string, args ...any) error {
	if p.JSON {
		return p.Value(value)
	}
	return p.Line(format, args...)
}

// Line prints for people. Line breaks in format are kept, and those in args are spelt out.
func (p *Printer) Line(format string, args ...any) error {
	_, err := fmt.Fprintln(p.Stdout, sprint(format, args...))
	return err
}

func sprint(format string, args ...any) string {
	safe := make([]any, len(args))
	for i, arg := range args {
		safe[i] = safeArgument{arg}
	}
	return fmt.Sprintf(format, safe...)
}

type safeArgument struct{ value any }

func (a safeArgument) Format(to fmt.State, verb rune) {
	_, _ = io.WriteString(to, Safe(fmt.Sprintf(fmt.FormatString(to, verb), a.value)))
}

// Note prints a remark, apart from the data.
func (p *Printer) Note(format string, args ...any) {
	_, _ = fmt.Fprintln(p.Stderr, sprint(format, args...))
}

// Value prints one line of JSON.
func (p *Printer) Value(value any) error {
	encoded, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	return p.writeJSON(append(encoded, '\n'))
}

func (p *Printer) writeJSON(encoded []byte) error {
	if IsTerminal(p.Stdout) {
		encoded = safeJSON(encoded)
	}
	_, err := p.Stdout.Write(encoded)
	return err
}

// Array streams encoded values as one JSON array. After an error it leaves the
// array open, so that a cut-off export cannot pass for a whole one.
func (p *Printer) Array(values iter.Seq2[[]byte, error]) error {
	const chunk = 64 << 10
	pending, separator := []byte("["), "\n"
	for value, err := range values {
		if err != nil {
			return err
		}
		pending, separator = append(append(pending, separator...), value...), ",\n"
		if len(pending) > chunk {
			if err := p.writeJSON(pending); err != nil {
				return err
			}
			pending = pending[:0]
		}
	}
	return p.writeJSON(append(pending, "\n]\n"...))
}

// Columns say how to show a list as a table.
type Columns[T any] struct {
	Header []string
	Row    func(T) []any
	// Empty is the remark for a list with nothing in it.
	Empty string
}

// List prints items as a JSON array or a table.
func List[T any](p *Printer, items []T, columns Columns[T]) error {
	if p.JSON {
		return p.Value(items)
	}
	if len(items) == 0 {
		p.Note("%s", columns.Empty)
		return nil
	}
	rows := make([][]any, len(items))
	for i, item := range items {
		rows[i] = columns.Row(item)
	}
	return p.Table(columns.Header, rows)
}

// Table prints aligned columns; see Render.
func (p *Printer) Table(header []string, rows [][]any) error {
	_, err := io.WriteString(p.Stdout, p.Render(header, rows))
	return err
}

// Render aligns columns, with numbers to the right.
func (p *Printer) Render(header []string, rows [][]any) string {
	writer := table.NewWriter()
	style := writer.Style()
	style.Options = table.OptionsNoBordersAndSeparators
	style.Box.PaddingLeft, style.Box.PaddingRight = "", "  "
	style.Format.Header = text.FormatDefault
	writer.SuppressTrailingSpaces()
	if p.colourful() {
		style.Color.Header = text.Colors{text.Bold}
	}
	if header != nil {
		titles := make(table.Row, len(header))
		for i, title := range header {
			titles[i] = Safe(title)
		}
		writer.AppendHeader(titles)
	}
	var configs []table.ColumnConfig
	for _, row := range rows {
		cells := make(table.Row, len(row))
		for i, value := range row {
			cells[i] = p.cell(value)
			if header != nil && isNumber(value) && !slices.ContainsFunc(configs, func(c table.ColumnConfig) bool { return c.Number == i+1 }) {
				configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
			}
		}
		writer.AppendRow(cells)
	}
	writer.SetColumnConfigs(configs)
	return writer.Render() + "\n"
}

// Fields prints value as JSON, or else each of its fields on a line.
func (p *Printer) Fields(value any) error {
	if p.JSON {
		return p.Value(value)
	}
	encoded, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	rows, err := flatten("", encoded)
	if err != nil {
		return err
	}
	return p.Table(nil, rows)
}

func (p *Printer) colourful() bool { return IsTerminal(p.Stdout) && os.Getenv("NO_COLOR") == "" }

// Clip shortens text for a cell on a terminal, where taken columns are used by others.
func (p *Printer) Clip(value string, taken int) string {
	width, _ := p.Size()
	if width == 0 {
		return value
	}
	width = max(width-taken, 24)
	return text.Snip(Safe(strings.ToValidUTF8(value[:min(len(value), 8*width)], "")), width, "…")
}
