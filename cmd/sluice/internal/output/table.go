package output

import (
	"io"
	"os"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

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

// Render aligns columns, with numbers to the right. The header may be nil.
func (p *Printer) Render(header []string, rows [][]any) string {
	if header != nil {
		titles := make([]any, len(header))
		for i, title := range header {
			titles[i] = title
		}
		rows = append([][]any{titles}, rows...)
	}
	var out strings.Builder
	for i, line := range p.align(rows) {
		if line = strings.TrimRight(line, " "); i == 0 && header != nil && p.colourful() {
			line = text.Bold.Sprint(line)
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

func (p *Printer) align(rows [][]any) []string {
	if len(rows) == 0 {
		return nil
	}
	padded := len(rows[0]) - 1 // One long body in the last column must not pad every line.
	columns := make([]table.ColumnConfig, len(rows[0]))
	for _, row := range rows {
		for i, value := range row {
			if isNumber(value) {
				columns[i], padded = table.ColumnConfig{Number: i + 1, Align: text.AlignRight}, max(padded, i+1)
			}
		}
	}
	writer := table.NewWriter()
	writer.Style().Options = table.OptionsNoBordersAndSeparators
	writer.Style().Box.PaddingLeft, writer.Style().Box.PaddingRight = "", "  "
	writer.SetColumnConfigs(columns)
	for _, row := range rows {
		cells := make(table.Row, max(padded, 1))
		for i := range cells {
			cells[i] = p.cell(row[i])
		}
		writer.AppendRow(cells)
	}
	lines := strings.Split(writer.Render(), "\n")
	for i, row := range rows {
		if last := len(row) - 1; last == padded && last > 0 {
			lines[i] += p.cell(row[last])
		}
	}
	return lines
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
