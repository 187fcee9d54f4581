package app_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFunctionImportsOnlyWhatItServes(t *testing.T) {
	const own = "github.com/sluice/sluice/"
	never := []string{"go.etcd.io/bbolt", "github.com/spf13/cobra", own + "shared/server", "github.com/aws/aws-sdk-go-v2/service/sqs"}
	console := []string{own + "shared/console", "github.com/aws/aws-sdk-go-v2/service/cloudwatch", "github.com/aws/aws-sdk-go-v2/service/sns"}
	hot := append([]string{own + "shared/sqsapi"}, console...)
	for function, unwanted := range map[string][]string{
		"publish": hot, "lease": hot, "ack": hot, "purge": hot, "retention": hot, "sqs": console, "admin": {own + "shared/sqsapi"},
	} {
		output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", own+"functions/"+function).Output()
		require.NoError(t, err)
		imports := strings.Fields(string(output))
		require.Contains(t, imports, own+"shared/queue")
		for _, name := range append(unwanted, never...) {
			require.False(t, slices.Contains(imports, name), "%s imports %s", function, name)
		}
	}
}
