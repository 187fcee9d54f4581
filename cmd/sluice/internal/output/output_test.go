package output_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
	"github.com/sluice/sluice/shared/wire"
)

func TestTablesAlignAndKeepEachRowOnOneLine(t *testing.T) {
	var p output.Printer
	require.Equal(t, "NAME      N  NOTE\n日本  1,200  a\\nb\\u001b[0m\n          7\n",
		p.Render([]string{"NAME", "N", "NOTE"}, [][]any{{"日本", 1200, "a\nb\x1b[0m"}, {"", 7, ""}}))
	require.Equal(t, "count\n    7\n", p.Render([]string{"count"}, [][]any{{7}}))
	require.Equal(t, "a\n", p.Render([]string{"a"}, nil))
}

func TestOnlyTheFormatCanBreakALine(t *testing.T) {
	var out bytes.Buffer
	p := output.Printer{Stdout: &out}
	require.NoError(t, p.Line("%s\n%3d %v", "a\r\nb", 7, errors.New("\x1b")))
	require.Equal(t, "a\\u000d\\nb\n  7 \\u001b\n", out.String())
}

func TestAnArrayThatFailsIsNotValidJSON(t *testing.T) {
	var out bytes.Buffer
	p := output.Printer{Stdout: &out}
	failure := errors.New("lost")
	require.ErrorIs(t, p.Array(func(yield func([]byte, error) bool) {
		_ = yield(bytes.Repeat([]byte("1"), 100_000), nil) && yield(nil, failure)
	}), failure)
	require.NotZero(t, out.Len())
	require.False(t, wire.JSON(out.Bytes()).IsValid())
}
