package records_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/cmd/sluice/internal/records"
	"github.com/sluice/sluice/cmd/sluice/internal/sample"
	"github.com/sluice/sluice/shared/client"
	"github.com/sluice/sluice/shared/wire"
)

func bodies(input io.Reader, options records.Options) ([]string, error) {
	all, err := client.Collect(records.Read(input, options))
	texts := []string{}
	for _, record := range all {
		texts = append(texts, string(record.Message.Body))
	}
	return texts, err
}

func TestCSVAsPeopleSaveItGivesTheSameMessages(t *testing.T) {
	const clean = "id,name,amount\n007,\"Zoë, \"\"Z\"\"\",1.50\n8,Bob,3\n"
	want := []string{`{"id":"007","name":"Zoë, \"Z\"","amount":"1.50"}`, `{"id":"8","name":"Bob","amount":"3"}`}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":              clean,
		"byte-order mark":    "\ufeff" + clean,
		"UTF-16":             utf16,
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"no final line end":  strings.TrimSpace(clean),
		"semicolons":         "id;name;amount\n007;\"Zoë, \"\"Z\"\"\";1.50\n8;Bob;3\n",
		"tabs":               "id\tname\tamount\n007\t\"Zoë, \"\"Z\"\"\"\t1.50\n8\tBob\t3\n",
		"sep line":           "sep=;\r\nid;name;amount\n007;\"Zoë, \"\"Z\"\"\";1.50\n8;Bob;3\n",
		"blank rows":         "\n,,\nid,name,amount\n\n007,\"Zoë, \"\"Z\"\"\",1.50\n  \n,,\n8,Bob,3\n,,\n\n",
		"title":              "The \"big\" report\n" + clean,
		"padded title":       "Report,,\r\n,,\r\n" + clean,
		"title with a comma": "Orders, January\n\n" + clean,
		"export details":     "Exported:,2030-01-31\nBy:,Bob\n" + clean,
		"trailing separator": strings.ReplaceAll(clean, "\n", ",\n"),
		"two files joined":   strings.Replace(clean, "8,Bob", "\ufeffid,name,amount\n8,Bob", 1),
		"spaces":             "id , name , amount\n007, \"Zoë, \"\"Z\"\"\", 1.50\n8, Bob, 3\n",
	} {
		t.Run(name, func(t *testing.T) {
			for _, file := range []string{"orders.CSV", ""} {
				got, err := bodies(strings.NewReader(text), records.Options{Name: file})
				require.NoError(t, err)
				require.Equal(t, want, got)
			}
		})
	}
}

func TestEachFormatIsReadWithoutBeingNamed(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		options records.Options
		want    []string
	}{
		"JSON Lines keep their bytes":   {text: "\ufeff{\"a\": 12345678901234567890}\r\n\r\n\"\\u00e9\"\n3", want: []string{`{"a": 12345678901234567890}`, `"\u00e9"`, "3"}},
		"an indented array":             {text: "[\r\n {\r\n  \"a\": \"\\u00e9 \"\r\n },\r\n 2\r\n]\r\n", want: []string{`{"a":"\u00e9 "}`, "2"}},
		"an array on one line":          {text: "[1, [2]]\n\n", want: []string{"1", "[2]"}},
		"lines that are arrays":         {text: "[1,2]\n[3]\n", want: []string{"[1,2]", "[3]"}},
		"one line that is an array":     {"[1,2]\n", records.Options{Format: records.JSONLines}, []string{"[1,2]"}},
		"an array in a .jsonl file":     {"[1,2]\n", records.Options{Name: "a.jsonl"}, []string{"[1,2]"}},
		"an export named .jsonl":        {"[\n1,\n2\n]\n", records.Options{Name: "a.jsonl"}, []string{"1", "2"}},
		"one column, double spaced":     {"note\n\nx\n\ny\n", records.Options{Name: "a.csv"}, []string{`{"note":"x"}`, `{"note":"y"}`}},
		"indented values":               {text: "{\n \"a\": 1\n}\n{\"a\":2}{\"a\":3}", want: []string{`{"a":1}`, `{"a":2}`, `{"a":3}`}},
		"nothing":                       {text: " \n", want: []string{}},
		"text":                          {"a, b\r\n\n\"c\"\n", records.Options{Format: records.Lines}, []string{`"a, b"`, `"\"c\""`}},
		"decimal commas":                {text: "a;b\nx;1,5\ny;2,5\n", want: []string{`{"a":"x","b":"1,5"}`, `{"a":"y","b":"2,5"}`}},
		"one column with a semicolon":   {"note\nx\ny;z\n", records.Options{Name: "a.csv"}, []string{`{"note":"x"}`, `{"note":"y;z"}`}},
		"a line break in a value":       {text: "a,b\r\n\"x\r\ny\",z\r\n", want: []string{`{"a":"x\ny","b":"z"}`}},
		"a named encoding":              {"a,b\ncaf\xe9,\x80\n", records.Options{Encoding: "windows-1252"}, []string{`{"a":"café","b":"€"}`}},
		"a named header":                {"x,,y\n2029,2030,c\n1,2,3\n", records.Options{HeaderLine: 2}, []string{`{"2029":"1","2030":"2","c":"3"}`}},
		"totals that are wanted":        {"a,b\nx,1\nTotal,1\n", records.Options{AllRows: true}, []string{`{"a":"x","b":"1"}`, `{"a":"Total","b":"1"}`}},
		"an empty row before text rows": {text: "a,b\nx,y\n\nz,w\nu,v\n", want: []string{`{"a":"x","b":"y"}`, `{"a":"z","b":"w"}`, `{"a":"u","b":"v"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := bodies(strings.NewReader(c.text), c.options)
			require.NoError(t, err)
			require.Equal(t, c.want, got)
		})
	}
}

type endless byte

func (e endless) Read(into []byte) (int, error) {
	for i := range into {
		into[i] = byte(e)
	}
	return len(into), nil
}

func TestABadRecordIsNamedByLineAfterTheGoodOnes(t *testing.T) {
	deep := strings.Repeat("[", wire.MaxNesting+1) + strings.Repeat("]", wire.MaxNesting+1)
	for name, c := range map[string]struct {
		text    string
		options records.Options
		good    int
		want    string
	}{
		"broken JSON":            {text: "{}\n\n{\"a\":}\n{}\n", good: 1, want: "line 3: not valid JSON"},
		"an unclosed object":     {text: "{}\n{\"a\":1\n{}\n", good: 1, want: "line 2: not valid JSON: on line 3"},
		"words after a number":   {text: "1\n12 apples\n", good: 1, want: "line 2: not valid JSON"},
		"a cut-off array":        {text: "[\n1,\n2,\n", good: 2, want: "line 4: the input ends in the middle"},
		"text after an array":    {text: "[\n1\n]\n[2]", good: 1, want: "line 4: more follows"},
		"deep nesting":           {text: "1\n" + deep, good: 1, want: "line 2: the body is nested deeper"},
		"a large record":         {text: "1\n\"" + strings.Repeat("x", wire.MaxMessageBytes-1) + `"`, good: 1, want: "line 2: the message has 1048577 bytes"},
		"JSON in Latin-1":        {text: "1\n\"caf\xe9\"\n", good: 1, want: "line 2: the text is not UTF-8"},
		"CSV in Latin-1":         {text: "a,b\nx,y\ncaf\xe9,z\n", good: 1, want: "line 3: the text is not UTF-8"},
		"a short row":            {text: "Title\n\na,b\n\"x\n\",y\nz\n", good: 1, want: "line 6: the row has 1 fields"},
		"a header that is short": {text: "a,b\nx,y,z\nu,v,w\n", want: "line 2: the row has 3 fields"},
		"an unclosed quote":      {text: "a,b\nx,y\n\"z,w\nu,v\n", good: 1, want: "line 3: not valid CSV"},
		"an unnamed column":      {text: ",a,b\nq,x,y\n", want: "line 2: column 1 has a value, but no name"},
		"a repeated name":        {text: "a,a\nx,y\n", want: `line 1: the header has two columns named "a"`},
		"no header":              {text: "1,2\n3,4\n", want: "line 1: this should be the header"},
		"two delimiters":         {text: "a;b,c\nx;y,z\n", want: "say which with --delimiter"},
		"totals":                 {text: "a,b\nx,1\nTotal,1\n", good: 1, want: "line 3: the last row looks like totals"},
		"units":                  {text: "a,b\n,kg\nx,1\ny,2\n", want: "line 2: the row under the header looks like units"},
		"plain text":             {text: "hello\nworld\n", want: "--format lines"},
		"a workbook":             {text: "PK\x03\x04", want: "save it as CSV"},
		"a missing key":          {"{\"k\":1}\n{}\n", records.Options{KeyField: "k"}, 1, `line 2: the record has no field "k"`},
		"a misspelt envelope":    {`{"body":1,"prio":2}`, records.Options{Envelope: true}, 0, "line 1: prio is not a known field"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := bodies(strings.NewReader(c.text), c.options)
			require.ErrorContains(t, err, c.want)
			require.Len(t, got, c.good)
		})
	}
}

func TestARecordWithNoEndIsRefusedInBoundedMemory(t *testing.T) {
	for start, want := range map[string]string{"1\n\"": "line 2: ", "a,b\nx,y\nz,\"": "line 3: "} {
		_, err := bodies(io.MultiReader(strings.NewReader(start), endless('x')), records.Options{})
		require.ErrorContains(t, err, want+"the record is larger than the limit")
	}
}

func TestAFailedReadIsNotTakenForTheEnd(t *testing.T) {
	broken := errors.New("disk on fire")
	for _, start := range []string{"", "1\n", "[1]\n", "a,b\nx,y\n"} {
		_, err := bodies(io.MultiReader(strings.NewReader(start), iotest.ErrReader(broken)), records.Options{})
		require.ErrorIs(t, err, broken, start)
	}
}

func TestKeysComeFromFields(t *testing.T) {
	for _, c := range []struct{ text, field, want string }{
		{`{"x":{"y":1},"a":{"b":"k\u00e9y"}}`, "a.b", "kéy"},
		{`{"a.b":12345678901234567890}`, "a.b", "12345678901234567890"},
		{"ID,Country\n1,DE\n", "country", "DE"},
	} {
		all, err := client.Collect(records.Read(strings.NewReader(c.text), records.Options{KeyField: c.field}))
		require.NoError(t, err)
		require.Equal(t, c.want, all[0].Message.Key)
	}
}

func TestAnExportReadsBackExactly(t *testing.T) {
	body := wire.JSON("{ \"b\":\n 1.0, \"b\": \"\\ud800\" }")
	first, err := records.Export(wire.Message{ID: "1", Body: body, Key: "k", Priority: 3, DedupID: "d", Attributes: map[string]string{"a": "b"}})
	require.NoError(t, err)
	second, err := records.Export(wire.Message{ID: "2", Data: []byte{0, 255}, Attributes: map[string]string{"c": "d"}})
	require.NoError(t, err)
	all, err := client.Collect(records.Read(strings.NewReader("[\n"+string(first)+",\n"+string(second)+"\n]\n"), records.Options{}))
	require.NoError(t, err)
	require.Equal(t, []records.Record{
		{Line: 2, Message: wire.Outgoing{Body: body, Key: "k", Priority: new(3), Attributes: map[string]string{"a": "b"}}},
		{Line: 4, Message: wire.Outgoing{Data: []byte{0, 255}, Attributes: map[string]string{"c": "d"}}},
	}, all)
}

func BenchmarkJSONLines(b *testing.B) {
	var text strings.Builder
	for seq := range 10_000 {
		text.Write(append(sample.Order(seq, 1000), '\n'))
	}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		for _, err := range records.Read(strings.NewReader(text.String()), records.Options{KeyField: "customer"}) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
