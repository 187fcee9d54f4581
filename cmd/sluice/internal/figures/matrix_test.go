package figures_test

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
)

var distant = flag.Bool("distant", false, "give BenchmarkFeatures DynamoDB's latency and limits, and report chains of table calls")

// way is one interface. The features that it offers are the methods of what it opens.
type way struct {
	name    string
	methods any
	open    func(*scene) any
}

func newWay[Methods any](name string, open func(*scene) Methods) way {
	return way{name, *new(Methods), func(s *scene) any { return open(s) }}
}

var ways = []way{
	newWay("HTTP", func(s *scene) viaHTTP { return viaHTTP{s} }),
	newWay("Go", func(s *scene) viaClient { return viaClient{s} }),
	newWay("CLI", func(s *scene) viaCLI { return viaCLI{s, s.t.TempDir()} }),
	newWay("Console", signIn),
	newWay("SQS", connectSQS),
	newWay("Schedule", func(s *scene) viaSchedule { return viaSchedule{s} }),
}

// job is a feature's work, for the ways that have the methods which it needs.
type job struct {
	ways []way
	run  func(s *scene, opened any)
}

func through[Methods any](run func(*scene, Methods)) job {
	j := job{run: func(s *scene, opened any) { run(s, opened.(Methods)) }}
	for _, w := range ways {
		if _, offered := w.methods.(Methods); offered {
			j.ways = append(j.ways, w)
		}
	}
	return j
}

// not leaves out a way that has the methods, but cannot send these messages with them.
func (j job) not(name string) job {
	j.ways = slices.DeleteFunc(j.ways, func(w way) bool { return w.name == name })
	return j
}

// TestFeatures keeps the benchmark working, at a size that measures nothing.
func TestFeatures(t *testing.T) {
	for _, f := range features {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			start := prepare(t, f, min(f.usual/5, 12))
			for _, w := range f.ways {
				t.Run(w.name, func(t *testing.T) { start.measure(t, f, w) })
			}
		})
	}
}

// BenchmarkFeatures ends by printing the table of docs/performance.md.
func BenchmarkFeatures(b *testing.B) {
	var rows []string
	for _, f := range features {
		times := map[string][]string{}
		for _, size := range []int{f.usual, 10 * f.usual} {
			b.Run(fmt.Sprint(f.name, "/", size), func(b *testing.B) {
				start := prepare(b, f, size)
				for _, w := range f.ways {
					b.Run(w.name, func(b *testing.B) {
						var spent cost
						for b.Loop() {
							spent = start.measure(b, f, w)
						}
						spent.report(b)
						times[w.name] = append(times[w.name], milliseconds(spent.wall))
					})
				}
			})
		}
		if len(times) > 0 {
			rows = append(rows, row(f.name, humanize.Comma(int64(f.usual))+" "+f.unit, func(w way) string { return strings.Join(times[w.name], " / ") }))
		}
	}
	fmt.Print("\nMilliseconds at the usual size / at ten times it.\n\n",
		row("Feature", "Usual size", func(w way) string { return w.name }),
		strings.Repeat("|---", 2+len(ways)), "|\n", strings.Join(rows, ""), "\n")
}

func row(feature, size string, cell func(way) string) string {
	cells := []string{feature, size}
	for _, w := range ways {
		cells = append(cells, cell(w))
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

// milliseconds keeps two digits, as more would be noise.
func milliseconds(d time.Duration) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.2g", d.Seconds()*1000), 64)
	return humanize.Commaf(rounded)
}
