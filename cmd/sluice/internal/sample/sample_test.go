package sample_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/cmd/sluice/internal/sample"
)

func TestOrdersAreJSONOfTheSizeAskedFor(t *testing.T) {
	for size := 1; size < 1500; size++ {
		order := sample.Order(size*7, size)
		require.True(t, json.Valid(order), "%s", order)
		if size > 250 {
			require.Len(t, order, size)
		}
		for _, record := range [][]byte{order, sample.Noise(size*7, size)} {
			seq, ok := sample.Seq(record)
			require.True(t, ok)
			require.Equal(t, size*7, seq)
		}
	}
}
