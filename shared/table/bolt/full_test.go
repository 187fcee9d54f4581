//go:build linux || darwin

package bolt_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/table"
)

// limitFiles makes this process's writes fail past a file size, as on a full disk.
func limitFiles(t *testing.T, bytes uint64) (lift func()) {
	t.Helper()
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: bytes, Max: usual.Max}))
	lift = func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }
	t.Cleanup(lift)
	return lift
}

func TestAFullDiskGivesErrorsAndLosesNothing(t *testing.T) {
	for name, limit := range map[string]uint64{"in the journal": 1 << 20, "in the data file": 20 << 20} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			tbl := open(t, dir)
			lift := limitFiles(t, limit)
			answered := 0
			for tbl.Put(t.Context(), numbered(answered), filled(300_000)) == nil {
				answered++
				require.Less(t, answered, 500, "the limit was never met")
			}
			require.ErrorContains(t, tbl.Put(table.Staged(t.Context()), numbered(-1), nil), syscall.EFBIG.Error())
			require.True(t, has(t, tbl, numbered(answered-1)), "reads go on")

			lift()
			crashed := crashCopy(t, dir)
			require.NoError(t, tbl.Put(t.Context(), numbered(-2), nil), "writes resume by themselves")
			require.NoError(t, tbl.Close())
			for _, after := range []table.Table{crashed, open(t, dir)} {
				for n := range answered {
					require.True(t, has(t, after, numbered(n)))
				}
			}
		})
	}
}
