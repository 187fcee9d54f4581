package rule_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/wire"
)

func tallied(t *testing.T, view wire.View, bodies ...string) string {
	t.Helper()
	tally, err := rule.NewTally(view)
	require.NoError(t, err)
	for _, body := range bodies {
		require.NoError(t, tally.Add(subject(body)))
	}
	encoded, err := wire.Marshal(tally.Groups())
	require.NoError(t, err)
	require.InEpsilon(t, len(encoded), tally.Bytes(), 3)
	return string(encoded)
}

func TestTotalsAreExact(t *testing.T) {
	n := []string{"body.n"}
	got := tallied(t, wire.View{Filter: `!has(body.skip)`, GroupBy: []string{"body.t"}, Sum: n, Min: n, Max: n},
		`{"t":"a","n":9223372036854775807}`, `{"t":"a","n":9223372036854775806}`, `{"t":"a","n":"text"}`, `{"t":"a","n":1,"skip":1}`,
		`{"t":"b","n":0.1}`, `{"t":"b","n":0.2}`, `{}`)
	want := `[{"key":["a"],"count":3,"sum":[18446744073709551613],"min":[9223372036854775806],"max":[9223372036854775807]},` +
		`{"key":["b"],"count":2,"sum":[0.3],"min":[0.1],"max":[0.2]},{"key":[null],"count":1,"sum":[0],"min":[null],"max":[null]}]`
	require.Equal(t, want, got)
}

func TestEqualKeysShareAGroup(t *testing.T) {
	got := tallied(t, wire.View{GroupBy: []string{"body", "publishedAt"}},
		`100`, `100.0`, `1e2`, `{"b":[true,null],"a":"\u0078"}`, `{"a":"x", "b":[true, null]}`, `"100"`)
	const at = `"0001-01-01T00:00:00Z"`
	require.JSONEq(t, `[{"key":[100,`+at+`],"count":3},{"key":[{"a":"x","b":[true,null]},`+at+`],"count":2},{"key":["100",`+at+`],"count":1}]`, got)
	require.JSONEq(t, `[{"key":[],"count":2}]`, tallied(t, wire.View{}, `1`, `2`))
}

func TestViewRefusals(t *testing.T) {
	_, err := rule.NewTally(wire.View{Sum: []string{"1", "body."}})
	require.ErrorContains(t, err, "sum[1]")

	tally, err := rule.NewTally(wire.View{GroupBy: []string{"[body, body, body]"}})
	require.NoError(t, err)
	require.ErrorIs(t, tally.Add(subject(`"`+strings.Repeat("x", 500_000)+`"`)), problem.InvalidExpression)
	require.Empty(t, tally.Groups())
}

func BenchmarkTally1KB(b *testing.B) {
	var fields strings.Builder
	for i := range 20 {
		fmt.Fprintf(&fields, `"field%d":"%s",`, i, strings.Repeat("x", 36))
	}
	message := wire.Message{Body: wire.JSON(`{` + fields.String() + `"tenant":"acme","amount":19.99}`)}
	tally, err := rule.NewTally(wire.View{Filter: "body.amount > 5", GroupBy: []string{"body.tenant"}, Sum: []string{"body.amount"}})
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		if err := tally.Add(rule.NewSubject(&message)); err != nil {
			b.Fatal(err)
		}
	}
}
