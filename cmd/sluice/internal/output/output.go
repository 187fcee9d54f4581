// Package output prints results for people and for programs. Whatever text it
// is given, none of it can act on a terminal.
package output

import (
	"fmt"
	"io"
	"iter"
	"os"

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
