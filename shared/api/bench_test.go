package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/server"
)

// BenchmarkPublish is the cost of the route in process, on a table in memory.
func BenchmarkPublish(b *testing.B) {
	for _, size := range []int{1, 100} {
		b.Run(fmt.Sprint("batch=", size), func(b *testing.B) {
			s := start(b, server.Options{})
			body := `{"messages":[` + repeated(`{"body":{"text":"`+strings.Repeat("x", 1000)+`"}}`, size) + `]}`
			b.ReportAllocs()
			for b.Loop() {
				require.Equal(b, http.StatusOK, serve(s, "queues/q/messages", body).Status)
			}
		})
	}
}
