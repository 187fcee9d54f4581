package memory_test

import (
	"testing"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/memory"
	"github.com/sluice/sluice/shared/table/tabletest"
)

func TestConformance(t *testing.T) {
	tabletest.Conformance(t, func(testing.TB) table.Table { return memory.New() })
}
