// Package mutants_test shows that the simulation can fail: it builds it against an
// engine with one remedy taken out, and requires that a seed catches that.
package mutants_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/simulation"
)

var seeds = flag.String("seeds", "", "how many seeds may try to catch each mutant; without it none is built")

// edit replaces text that occurs once in a file under shared.
type edit struct{ file, old, new string }

type mutant struct {
	// name starts with the number of its race in docs/architecture.md.
	name  string
	edits []edit
}

var mutants = []mutant{
	{"1 a remade page takes appends", []edit{
		{"page/append.go", "table.Equal(attrNonce, table.Int(w.tail.nonce)),", ""},
	}},
	{"2 a publish trusts the remembered head", []edit{
		{"queue/guess.go", "fresh, err = p.get(ctx, ref); return err", "fresh = guess; return err"},
	}},
	{"2 a lease trusts the remembered head", []edit{
		{"queue/survey.go", "if s.dest.Head.Epoch == guess.Head.Epoch {", "if s.dest.Head.Epoch == guess.Head.Epoch {\nreturn s, nil\n}\nif s.dest = guess; true {"},
	}},
	{"3 an append jumps to the tail", []edit{
		{"page/append.go", "if w.Private {", "if true {"},
	}},
	{"3 a refused append is not inspected", []edit{
		{"page/append.go", "if _, found := p.landing(w.Ref); found {", "if _, found := p.landing(w.Ref); found && (w.applied || !p.Sealed()) {"},
		{"page/append.go", "w.contended = true", "w.contended, w.applied = true, result.applied()"},
		{"page/append.go", "contended bool", "contended, applied bool"},
	}},
	{"4 a retry follows its own plan", []edit{
		{"queue/publish.go", "lanes, repeats := p.runs(r)\n\t\treturn p.commitRuns(ctx, root.Name(),", "r, _ = p.admit(ctx)\nlanes, repeats := p.runs(r)\nreturn p.commitRuns(ctx, root.Name(),"},
	}},
	{"4 the window moves without a compare-and-set", []edit{
		{"segment/record.go", "Conditions: record.unchanged(),", ""},
	}},
	{"5 the collector does not seal the window", []edit{
		{"page/window.go", "!found && p != nil && !p.Sealed() {", "!found && p != nil && !p.Sealed() && a.InTime != nil {"},
	}},
	{"5 a page is erased before its segments", []edit{
		{"page/erase.go", "entries, now := p.Entries(), s.clock.Now()", "entries, now := p.Entries(), s.clock.Now()\n_ = s.table.Delete(ctx, p.Key())"},
	}},
	{"6 a claim sent twice takes twice", []edit{
		{"page/claim.go", "table.Absent(name), table.Absent(string(holdPrefix)+id.String()),", ""},
	}},
	{"6 a takeover ignores what was acked", []edit{
		{"page/hold.go", ", table.Size(leftName(h.ID), h.left)}", "}"},
	}},
	{"6 an ack ignores the token", []edit{
		{"queue/settle.go", " || place.Hold.Owner != g.owner", ""},
	}},
	{"7 a bound is raised without the revision", []edit{
		{"page/index.go", "update.If(table.Equal(attrRevision, p.item[attrRevision]))", "if p.Lane.Kind == Keyed {\nupdate.If(table.Equal(attrRevision, p.item[attrRevision]))\n}"},
	}},
	{"7 a hold does not require the bound", []edit{
		{"page/index.go", "update.If(inPartition, table.AtMost(table.AttrIndexSK, table.String(wanted.sortKey)))", "_ = inPartition"},
	}},
	{"8 a page keeps all its holds", []edit{
		{"page/sheet.go", "case p.crowded():", "case false:"},
	}},
	{"9 a receipt outlives the start of a move", []edit{
		{"queue/move.go", "terms.State, terms.Owner, terms.Due, terms.Move = page.Moving, 0,", "terms.State, _, terms.Due, terms.Move = page.Moving, 0,"},
		{"queue/settle.go", "place.Hold.State != page.Leased || place.Hold.Owner != g.owner", "place.Hold.State != page.Moving && (place.Hold.State != page.Leased || place.Hold.Owner != g.owner)"},
	}},
	{"9 a move has no fixed id", []edit{
		{"queue/move.go", `"/" + hold.ID.String()`, `"/" + e.pages.NewToken().String()`},
	}},
	{"10 a retry is admitted again", []edit{
		{"queue/publish.go", `refused && p.key != ""`, `refused && false`},
	}},
}

// overlay writes the mutated files elsewhere, and returns the file that tells go build of them.
func (m mutant) overlay(t *testing.T) string {
	t.Helper()
	folder, replace := t.TempDir(), map[string]string{}
	for _, e := range m.edits {
		original, err := filepath.Abs(filepath.Join("../..", e.file))
		require.NoError(t, err)
		from := original
		if replace[original] != "" {
			from = replace[original]
		}
		source, err := os.ReadFile(from)
		require.NoError(t, err)
		require.Equal(t, 1, strings.Count(string(source), e.old), "%s should have %q once; bring the mutant up to date", e.file, e.old)
		replace[original] = filepath.Join(folder, strings.ReplaceAll(e.file, "/", "_"))
		require.NoError(t, os.WriteFile(replace[original], []byte(strings.Replace(string(source), e.old, e.new, 1)), 0o600))
	}
	encoded, err := json.Marshal(struct{ Replace map[string]string }{replace})
	require.NoError(t, err)
	path := filepath.Join(folder, "overlay.json")
	require.NoError(t, os.WriteFile(path, encoded, 0o600))
	return path
}

var caught = regexp.MustCompile(`seed (\d+): (promise|no garbage).*`)

// Without -seeds, this only checks that each edit still fits the engine.
func TestEachMutantIsCaught(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			overlay := m.overlay(t)
			if *seeds == "" {
				return
			}
			output, _ := exec.CommandContext(t.Context(), "go", "test", "-overlay="+overlay, "-vet=off", "-timeout=0", "..",
				"-run=TestThePromisesHoldUnderFaults", "-seeds="+*seeds).CombinedOutput()
			require.True(t, caught.Match(output), "it survived, or did not build:\n%s", output)
			found := caught.FindStringSubmatch(string(output))
			seed, err := strconv.ParseUint(found[1], 10, 64)
			require.NoError(t, err)
			require.Empty(t, simulation.Run(seed, nil).Violations, "seed %d fails without the mutant too", seed)
			t.Log(found[0])
		})
	}
}
