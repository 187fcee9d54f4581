package site_test

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.yaml")

func TestTheDocumentedDescriptionIsTheOneServed(t *testing.T) {
	const path = "../../../docs/openapi.yaml"
	served := servertest.Start(t, server.Options{}).Send(t, "", "GET /openapi.yaml", "")
	require.Equal(t, 200, served.Status)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(served.Body), 0o644))
	}
	documented, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, served.Body, string(documented), "run: go test ./shared/api/site -update")
}
