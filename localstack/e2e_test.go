package localstack_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/localstack/e2etest"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/crypt"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/server/servertest"
)

// It takes a flag, so that a SLUICE_URL left in the shell never sends `make test` to a real deployment.
var deployed = flag.Bool("deployed", false, "test the deployment at SLUICE_URL, with SLUICE_KEY and optionally SLUICE_SQS_URL")

func TestEndToEnd(t *testing.T) {
	if *deployed {
		target := e2etest.Target{URL: os.Getenv("SLUICE_URL"), Key: os.Getenv("SLUICE_KEY"), SQSURL: os.Getenv("SLUICE_SQS_URL")}
		require.True(t, target.URL != "" && target.Key != "", "set SLUICE_URL and SLUICE_KEY; the stack's Connect output does both")
		e2etest.Run(t, target)
		return
	}
	keys := crypt.KeyFile(filepath.Join(t.TempDir(), "keys"))
	require.NoError(t, keys.Create())
	local := servertest.Start(t, server.Options{Table: newLaggingTable(), Cipher: crypt.New(keys, clock.System{})})
	e2etest.Run(t, e2etest.Target{
		URL: local.URL, Key: local.AdminKey, SQSURL: local.URL + "/sqs", Tick: func() error { return local.Tick(t.Context()) },
	})
}
