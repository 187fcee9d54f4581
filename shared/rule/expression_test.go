package rule_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/problem"
	"github.com/sluice/sluice/shared/rule"
	"github.com/sluice/sluice/shared/wire"
)

func subject(body string) *rule.Subject {
	return rule.NewSubject(&wire.Message{Body: wire.JSON(body)})
}

func matches(t *testing.T, source string, s *rule.Subject) bool {
	t.Helper()
	filter, err := rule.CompileFilter("filter", source)
	require.NoError(t, err, source)
	matched, err := filter.Matches(s)
	require.NoError(t, err, source)
	return matched
}

func TestFilters(t *testing.T) {
	message := rule.NewSubject(&wire.Message{
		ID: "m1", Key: "k", Priority: 3, Deliveries: 2, Attributes: map[string]string{"region": "eu"},
		PublishedAt: time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC),
		Dead:        &wire.Dead{Reason: wire.MaxCancels, Detail: "timeout", Queue: "orders"},
		Body: wire.JSON(` { "n": 7 , "price": 19.99, "whole": 2.0, "odd": 9007199254740993, "u": 18446744073709551615,
			"huge": 123456789012345678901234567890, "next": 123456789012345678901234567891, "over": 1e999,
			"a.b": 1, "a": {"b": 2}, "*": 3, "#": 4, "@this": 5, "\u0065sc": "caf\u00e9", "twice": 1, "twice": 2, "none": null,
			"orders": [{"items": [{"tags": ["x", "y"]}]}], "yes": true} `),
	})
	for _, source := range []string{
		``, `body.yes`, `body.n == 7`, `body.n == 7.0`, `body.n > 6.5`, `body.whole == 2`, `body.whole in [1, 2]`, `body.n in [7.0]`,
		`body.price * 3 == 59.97`, `body.n * 1.5 == 10.5`, `body.n * 2.0 == 14`, `0.1 + 0.2 == 0.3`, `body.n / 2 == 3`, `body.n / 2.0 == 3.5`,
		`body.whole % 2 == 0`, `priority * 0.5 == 1.5`, `deliveries == 2.0`, `size(body.orders) * 1.5 > 1`, `-body.n < 0`,
		`body.odd == 9007199254740993`, `body.odd > 9007199254740992.0`, `body.odd != 9007199254740992.0`, `body.odd + 1 == 9007199254740994`,
		`body.u == 18446744073709551615u`, `body.u + 1 > body.u`, `body.odd * body.odd > body.u`, `body.next - body.huge == 1`, `body.next != body.huge`,
		`body["a.b"] == 1`, `body.a.b == 2`, `body["*"] == 3`, `body["#"] == 4`, `body["@this"] == 5`, `body.esc == "café"`, `body.twice == 2`,
		`body.none == null`, `has(body.a.b)`, `!has(body.missing)`, `"n" in body`, `body.a == {"b": 2}`, `{"b": 2} == body.a`, `body.?missing.orValue(1) == 1`,
		`body.orders.exists(o, o.items.exists(i, i.tags.exists(t, t == "y")))`, `body.a.all(name, name == "b")`, `body.orders.map(o, 1) + [2] == [1, 2]`,
		`body.esc.matches("^caf")`, `body.esc + "!" == "café!"`, `body.missing == 1 || body.n == 7`,
		`attributes.region == "eu" && id == "m1" && key == "k"`, `publishedAt + duration("1h") > timestamp("2026-05-01T00:30:00Z")`,
		`dead.reason == "max_cancels" && dead.detail.contains("time") && dead.queue == "orders"`,
	} {
		require.True(t, matches(t, source, message), source)
	}
	for _, source := range []string{
		`body.missing == 1`, `body.missing != 1`, `!(body.missing > 1)`, `body.n.deeper == 1`, `body.n > "a"`, `body.n`, `body.n / 0 == 1`, `body.n / 0.0 > 1`,
		`body.odd == 9007199254740992`, `body.odd in [9007199254740992]`, `body.over > 1`, `body["a*"] == 1`, `attributes.missing != "x"`, `body.none > 0`,
	} {
		require.False(t, matches(t, source, message), source)
	}
}

func TestMessagesWithoutBodyOrDeath(t *testing.T) {
	require.False(t, matches(t, `dead.reason != "x"`, subject(`1`)))
	require.False(t, matches(t, `attributes.a != "x"`, subject(`1`)))
	require.True(t, matches(t, `body == 1`, subject(" 1\n")))
	require.True(t, matches(t, `body.n == 1`, rule.NewSubject(&wire.Message{Data: []byte(`{"n":1}`)})))
	require.False(t, matches(t, `body.n == 1`, rule.NewSubject(&wire.Message{Data: []byte(`{"n":1`)})))
}

func TestLargeObjectsAreIndexed(t *testing.T) {
	var body strings.Builder
	for i := range 100 {
		fmt.Fprintf(&body, `"f%d":%d,`, i, i)
	}
	require.True(t, matches(t, `body.f50 == 50 && body.f0 == -1 && size(body) == 100 && !has(body.g)`, subject(`{`+body.String()+`"f0":-1}`)))
}

func TestRefusalsNameTheFieldAndPosition(t *testing.T) {
	padded := func(size int) string { return `id == "` + strings.Repeat("x", size-8) + `"` }
	_, err := rule.CompileFilter("filter", padded(1024))
	require.NoError(t, err)
	for source, want := range map[string]string{
		padded(1025):        "at byte 1025",
		`body.n >`:          "line 1, column 9",
		"true &&\n  bdoy.n": "line 2, column 3",
		`id == 1`:           "line 1, column 4",
		`id.matches("(")`:   "line 1, column 12",
		`"text"`:            "true or false",
		`body.n + 1`:        "true or false",
		`priority`:          "true or false",
		`body.a.all(x, body.a.all(y, body.a.all(z, x+y+z > 0)))`:     "column 39: these nested loops",
		strings.Repeat("(", 200) + "true" + strings.Repeat(")", 200): "recursion",
	} {
		_, err := rule.CompileFilter("filter", source)
		require.ErrorIs(t, err, problem.InvalidExpression, source)
		require.ErrorContains(t, err, want)
		refusal, _ := problem.As(err)
		require.Equal(t, "filter", refusal.Field)
	}
}

func TestCostIsLimitedWhileRunning(t *testing.T) {
	large := subject(`{"s":"` + strings.Repeat("x", 100_000) + `","a":[` + strings.Repeat("1,", 5000) + `1]}`)
	require.True(t, matches(t, `body.a.map(x, x + 1).all(x, x == 2)`, large))
	for _, source := range []string{
		`body.a.all(x, body.a.all(y, x == y))`,
		`body.a.all(x, !body.s.contains("y"))`,
		`[body.s]` + strings.Repeat(`.map(x,x+x)`, 25) + `[0] == ""`,
		`[1]` + strings.Repeat(`.map(x,[x,x,x,x])`, 25) + `.all(x, x == x)`,
		`[1]` + strings.Repeat(`.map(x,[x,x,x,x])`, 25) + `.all(x, x in [x])`,
	} {
		filter, err := rule.CompileFilter("filter", source)
		require.NoError(t, err)
		_, err = filter.Matches(large)
		require.ErrorIs(t, err, problem.InvalidExpression, source)
	}
}

func TestPriority(t *testing.T) {
	expression, err := rule.Compile("priority", `body.p`)
	require.NoError(t, err)
	for value, want := range map[string]int{
		`7`: 7, `7.9`: 7, `-1`: 0, `255`: 255, `256`: 255, `1e30`: 255, `99999999999999999999999`: 255, `"7"`: 0, `null`: 0, `true`: 0,
	} {
		require.Equal(t, want, expression.Priority(subject(`{"p":`+value+`}`)), value)
	}
	require.Zero(t, expression.Priority(subject(`{}`)))
}

func TestSelectKeepsValuesByteForByte(t *testing.T) {
	body := wire.JSON(`{"a": 1.50, "b": {"c": [1,  2], "d": "\u00e9"}, "e": {"f": 1}, "*": 9007199254740993, "g": 1}`)
	for paths, want := range map[string]string{
		"b.d,a":       `{"a":1.50,"b":{"d":"\u00e9"}}`,
		"b.c,b":       `{"b":{"c": [1,  2], "d": "\u00e9"}}`,
		"e,e.x":       `{"e":{"f": 1}}`,
		"*":           `{"*":9007199254740993}`,
		"x,e.x,a.y,g": `{"g":1}`,
	} {
		projection, err := rule.CompileSelect(strings.Split(paths, ","))
		require.NoError(t, err)
		require.Equal(t, want, string(projection.Apply(body)))
		require.Equal(t, `{}`, string(projection.Apply(wire.JSON(`[1]`))))
	}
	all, err := rule.CompileSelect(nil)
	require.NoError(t, err)
	require.Equal(t, body, all.Apply(body))
	_, err = rule.CompileSelect([]string{"a", "b..c"})
	require.ErrorContains(t, err, "select[1]")
}

func TestSelectTakesPathsAsAnExpressionWritesThem(t *testing.T) {
	projection, err := rule.CompileSelect([]string{"body.id", "total"})
	require.NoError(t, err)
	require.JSONEq(t, `{"id":1,"total":2}`, string(projection.Apply(wire.JSON(`{"id":1,"total":2,"note":3}`))))
	require.JSONEq(t, `{"body":{"id":4}}`, string(projection.Apply(wire.JSON(`{"id":1,"body":{"id":4,"note":5}}`))))
}
