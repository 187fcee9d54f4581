package bench

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/cmd/sluice/internal/output"
)

var costHeader = []string{"CALLS", "READ UNITS", "WRITE UNITS", "INDEX UNITS"}

func decimals(value float64, places int) output.Number {
	return output.Number(fmt.Sprintf("%.*f", places, value))
}

func (c Cost) after(cells ...any) []any {
	return append(cells, decimals(c.Calls, 3), decimals(c.ReadUnits, 3), decimals(c.WriteUnits, 3), decimals(c.IndexWriteUnits, 3))
}

// Print shows one result by operation, or several with a row for each feature.
func Print(out *output.Printer, results []Result) error {
	switch {
	case out.JSON && len(results) == 1:
		return out.Value(results[0])
	case out.JSON:
		return out.Value(results)
	}
	first := results[0]
	title := out.Line("%s of %s, %s, batches of %d, a backlog of %d: none lost or doubled.\nCalls and units are per message.\n",
		output.Count(first.Messages, "message"), output.Count(first.Size, "byte"), output.Count(first.Clients, "client"), first.Batch, first.Backlog)
	if len(results) == 1 {
		return errors.Join(title, printOperations(out, first))
	}
	rows := make([][]any, len(results))
	for i, r := range results {
		if rows[i] = r.Total.after(r.Feature, int(r.MessagesPerSecond)); r.Erase != nil {
			rows[i] = append(rows[i], decimals(r.Erase.WriteUnits+r.Erase.IndexWriteUnits, 3))
		}
	}
	header := append([]string{"FEATURE", "MESSAGES/S"}, costHeader...)
	if first.Erase != nil {
		header = append(header, "ERASING WRITES")
	}
	return errors.Join(title, out.Table(header, rows))
}

func printOperations(out *output.Printer, r Result) error {
	row := func(name string, o Operation) []any {
		return o.after(name, o.Requests, decimals(o.P50, 2), decimals(o.P99, 2))
	}
	rows := [][]any{row("publish", r.Publish), row("lease", r.Lease), row("ack", r.Ack), r.Total.after("total", "", "", "")}
	if r.Erase != nil {
		rows = append(rows, r.Erase.after("erasing, later", "", "", ""))
	}
	err := errors.Join(
		out.Table(append([]string{r.Feature, "REQUESTS", "P50 MS", "P99 MS"}, costHeader...), rows),
		out.Line("\n%s a second, over %.2f s.", output.Count(int(r.MessagesPerSecond), "message"), r.Seconds))
	if r.Transit != nil {
		err = errors.Join(err, out.Line("Publish to lease: p50 %.2f ms, p99 %.2f ms.", r.Transit.P50, r.Transit.P99))
	}
	return err
}
