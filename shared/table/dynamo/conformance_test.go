package dynamo_test

import (
	"testing"

	"github.com/sluice/sluice/shared/table/tabletest"
)

func TestConformance(t *testing.T) {
	tabletest.Conformance(t, tabletest.Dynamo)
}
