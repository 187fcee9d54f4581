package records_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/records"
)

func readCSV(text string, headerLine int) (got, notices []string, err error) {
	notice := func(text string) { notices = append(notices, text) }
	got, err = bodies(strings.NewReader(text), records.Options{Name: "a.csv", HeaderLine: headerLine, Notice: notice})
	return got, notices, err
}

func TestATitleAsWideAsItsTableIsPassedOver(t *testing.T) {
	for _, c := range []struct{ title, table string }{
		{"Subscribers\n", "email\na@x.org\nb@x.org\n"},
		{"Subscribers\n", "Email\na@x.org\n"},
		{"# Exported: 2030-01-31\n# Source: shop\n", "order_id\nA-1\nA-2\n"},
		{"Guests\n\n", "Name\nAnn\nBob\n"},
		{"Customers, January\n", "name,email\nAnn,a@x.org\nBob,b@x.org\n"},
		{"Orders, January\n", "id,amount\n1,2.50\n2,3\n"},
		{"By,Bob\n\n", "First Name,City\nAnn,Rome\nBob,Oslo\n"},
		{"Customers,\n", "who,where\nAnn,Rome\nBob,Oslo\n"},
	} {
		want, _, err := readCSV(c.table, 0)
		require.NoError(t, err, c.table)
		got, notices, err := readCSV(c.title+c.table, 0)
		require.NoError(t, err, c.title)
		require.Equal(t, want, got)
		require.Len(t, notices, 1)
		require.Contains(t, notices[0], "the lines above it were passed over")
	}
}

func TestADoubtfulHeaderStopsTheRunUntilItIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"Guests\nName\nAnn\nBob\n":                            "line 2: this or line 1 could be the header",
		"Customers, January\nname,city\nAnn,Rome\nBob,Oslo\n": "line 2: this or line 1 could be the header",
		"Kunden;Januar\nWer;Wann\nAnn;1.2.30\nBob;3.2.30\n":   "line 2: this or line 1 could be the header",
		"Liste\nNummer\n1\n":                                  "line 2: this or line 1 could be the header",
		"Liste\n\nWer\nAnn\nBob\n":                            "line 3: this or line 1 could be the header",
		"By,Bob\n\nwho,n\nx,1\ny,2\n":                         "line 3: this or line 1 could be the header",
		"who,n\nAnn,1\n\nid,amount\n1,2\n3,4\n":               "line 4: this or line 1 could be the header",
		"a@x.org\nb@x.org\n":                                  "line 1: this should be the header",
		"Ann,2030-01-31\nBob,2030-02-01\n":                    "line 1: this should be the header",
	} {
		got, _, err := readCSV(text, 0)
		require.ErrorContains(t, err, want, text)
		require.Empty(t, got)
		got, notices, err := readCSV(text, int(want[len("line ")]-'0'))
		require.NoError(t, err)
		require.NotEmpty(t, got)
		require.Empty(t, notices)
	}
}

func TestARecordIsNotTakenForTheHeader(t *testing.T) {
	for _, text := range []string{
		"name,amount\nAnn,none\nBob,1\nCy,2\n",
		"First Name,Last Name\nAnn,Price\nBob,Lee\n",
		"field,type\nname,text\nid,number\ncity,text\n",
		"email\n\na@x.org\nb@x.org\n",
		"region,2029,2030\nnorth,1,2\nsouth,3,4\n",
		"q1,q2\n1,2\n3,4\n",
		"who,where\nAnn,Rome\nBob,Oslo\nCy,Area 51\n",
		"who,where\nDavid,Madrid\nBob,Oslo\n",
	} {
		got, _, err := readCSV(text, 0)
		require.NoError(t, err, text)
		require.Len(t, got, len(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }))-1, text)
	}
}

func TestShortFilesThatWereJoinedLoseNoRecord(t *testing.T) {
	got, _, err := readCSV("id,amount\n1,2\n\nid,amount\n3,4\n5,6\n", 0)
	require.NoError(t, err)
	require.Len(t, got, 3)
}

func TestAHeaderThatNothingConfirmsIsShown(t *testing.T) {
	_, notices, err := readCSV("Gäste\nWer\nAnn\nBob\n", 0)
	require.NoError(t, err)
	require.Equal(t, []string{"Line 1 is taken as the header: Gäste. --header-line names another."}, notices)
	for _, text := range []string{"name,city\nAnn,Rome\n", "wer,wann\nAnn,2030-01-31\n"} {
		_, notices, err = readCSV(text, 0)
		require.NoError(t, err)
		require.Empty(t, notices)
	}
}
