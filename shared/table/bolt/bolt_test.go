package bolt_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/bolt"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/table/tabletest"
)

func open(t *testing.T, dir string) *bolt.Table {
	t.Helper()
	tbl, err := bolt.Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { _ = tbl.Close() })
	return tbl
}

// crashCopy opens what would be left of an idle table if its process died now.
func crashCopy(t *testing.T, dir string) *bolt.Table {
	t.Helper()
	left := t.TempDir()
	require.NoError(t, os.CopyFS(left, os.DirFS(dir)))
	return open(t, left)
}

func has(t *testing.T, tbl table.Table, key table.Key) bool {
	t.Helper()
	item, err := tbl.Get(t.Context(), key, table.Strong)
	require.NoError(t, err)
	return item != nil
}

func numbered(n int) table.Key { return table.Key{PK: "p", SK: strconv.Itoa(n)} }

func filled(size int) table.Item { return table.Item{"b": table.Bytes(make([]byte, size))} }

func TestASecondOpenIsRefused(t *testing.T) {
	dir := t.TempDir()
	open(t, dir)
	_, err := bolt.Open(dir)
	require.ErrorIs(t, err, bolt.ErrInUse)
	require.ErrorContains(t, err, dir)
}

func TestItMatchesMemoryAcrossCheckpointsAndRestarts(t *testing.T) {
	ctx, dir, random := table.Staged(t.Context()), t.TempDir(), rand.New(rand.NewPCG(1, 2))
	tbl, model := open(t, dir), memory.New()
	for step := range 1500 {
		key := numbered(random.IntN(120))
		if random.IntN(3) == 0 {
			require.NoError(t, errors.Join(tbl.Delete(ctx, key), model.Delete(ctx, key)))
		} else {
			item := filled([]int{10, 150_000}[random.IntN(2)])
			item["step"] = table.IntSet(int64(step), -1)
			item[table.AttrIndexPK], item[table.AttrIndexSK] = table.String("p"), table.String(numbered(random.IntN(120)).SK)
			require.NoError(t, errors.Join(tbl.Put(ctx, key, item), model.Put(ctx, key, item)))
		}
		if step == 900 {
			require.NoError(t, tbl.Close())
			tbl = open(t, dir)
		}
		if step%10 == 0 {
			requireSameReplies(t, model, tbl, table.Span{Partition: "p", From: numbered(random.IntN(10)).SK, Descending: step%20 == 0})
		}
	}
}

func requireSameReplies(t *testing.T, model, tbl table.Table, span table.Span) {
	t.Helper()
	wantRows, modelErr := model.Query(t.Context(), span)
	rows, err := tbl.Query(t.Context(), span)
	require.NoError(t, errors.Join(modelErr, err))
	require.Equal(t, wantRows, rows)
	wantEntries, modelErr := model.QueryIndex(t.Context(), span)
	entries, err := tbl.QueryIndex(t.Context(), span)
	require.NoError(t, errors.Join(modelErr, err))
	require.Equal(t, wantEntries, entries)
}

func TestAStagedWriteIsOnDiskBeforeAnythingRestsOnIt(t *testing.T) {
	ctx, key := t.Context(), numbered(1)
	for name, rely := range map[string]func(table.Table) error{
		"a later write": func(tbl table.Table) error { return tbl.Put(ctx, numbered(2), nil) },
		"a get":         func(tbl table.Table) error { _, err := tbl.Get(ctx, key, table.Eventual); return err },
		"a query":       func(tbl table.Table) error { _, err := tbl.Query(ctx, table.Span{Partition: "p"}); return err },
		"a refusal": func(tbl table.Table) error {
			return table.IgnoreRefusal(tbl.Put(table.Staged(ctx), key, nil, table.NoItem()))
		},
	} {
		dir := t.TempDir()
		tbl := open(t, dir)
		require.NoError(t, tbl.Put(table.Staged(ctx), key, nil))
		require.False(t, has(t, crashCopy(t, dir), key), "a staged write does not wait for the disk")
		require.NoError(t, rely(tbl))
		require.True(t, has(t, crashCopy(t, dir), key), name)
	}
}

func TestRecoveryStopsAtATornRecord(t *testing.T) {
	dir := t.TempDir()
	tbl := open(t, dir)
	for n, text := range []string{"whole", "torn!", "later"} {
		require.NoError(t, tbl.Put(t.Context(), numbered(n), table.Item{"text": table.String(text)}))
	}
	require.NoError(t, tbl.Close())
	for _, name := range []string{"journal.0", "journal.1"} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), bytes.ReplaceAll(content, []byte("torn!"), make([]byte, 5)), 0o600))
	}
	tbl = open(t, dir)
	require.Equal(t, []bool{true, false, false}, []bool{has(t, tbl, numbered(0)), has(t, tbl, numbered(1)), has(t, tbl, numbered(2))})
}

const writerVariable = "SLUICE_TEST_WRITE_TO"

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerVariable); dir != "" {
		writeUntilKilled(dir)
	}
	os.Exit(m.Run())
}

// writeUntilKilled prints the key of each answered write.
func writeUntilKilled(dir string) {
	tbl, err := bolt.Open(dir)
	if err != nil {
		panic(err)
	}
	for range 8 {
		go func() {
			for {
				n := rand.Int()
				if err := tbl.Put(context.Background(), numbered(n), filled(n%60_000)); err != nil {
					panic(err)
				}
				fmt.Println(n)
			}
		}()
	}
	select {}
}

func TestAKilledProcessLosesNoAnsweredWrite(t *testing.T) {
	dir := t.TempDir()
	var answered []int
	// A journal holds about 560 of these writes, so the kills fall around checkpoints.
	for _, writes := range []int{50, 570, 1150} {
		writer := exec.CommandContext(t.Context(), os.Args[0])
		writer.Env = append(os.Environ(), writerVariable+"="+dir)
		output, err := writer.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, writer.Start())
		for lines := bufio.NewScanner(output); lines.Scan(); {
			n, err := strconv.Atoi(strings.TrimSpace(lines.Text()))
			require.NoError(t, err)
			answered = append(answered, n)
			if writes--; writes == 0 {
				require.NoError(t, writer.Process.Kill())
			}
		}
		require.Error(t, writer.Wait())
		require.LessOrEqual(t, writes, 0)
	}
	tbl := open(t, dir)
	for _, n := range answered {
		require.True(t, has(t, tbl, numbered(n)))
	}
}

// BenchmarkPublish writes as a publish does: a staged segment, then a page.
func BenchmarkPublish(b *testing.B) {
	for _, size := range []int{1_000, 30_000} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			tbl, segment, page := tabletest.Bolt(b), filled(size), filled(1000)
			var count atomic.Int64
			b.SetBytes(int64(size))
			b.SetParallelism(8)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					require.NoError(b, tbl.Put(table.Staged(b.Context()), numbered(rand.Int()), segment))
					require.NoError(b, tbl.Put(b.Context(), numbered(int(count.Add(1)/48)), page))
				}
			})
		})
	}
}

func TestAFileOfANewerLayoutIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, open(t, dir).Close())
	path := filepath.Join(dir, "sluice.db")
	db, err := bbolt.Open(path, 0o600, nil)
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bbolt.Tx) error { return tx.Bucket([]byte("layout")).SetSequence(2) }))
	require.NoError(t, db.Close())

	before, err := os.ReadFile(path)
	require.NoError(t, err)
	_, err = bolt.Open(dir)
	require.ErrorIs(t, err, table.ErrNewerFormat)
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, before, after)
}
