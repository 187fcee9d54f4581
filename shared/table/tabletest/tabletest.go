// Package tabletest gives tests fresh tables, and holds the suite that every
// implementation of table.Table must pass.
package tabletest

import (
	"context"
	"crypto/rand"
	"os"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/bolt"
	"github.com/sluice/sluice/shared/table/dynamo"
	"github.com/sluice/sluice/shared/table/tabletest/dynalite"
)

// Region and Credential, as both key id and secret, are what tests sign with.
const (
	Region     = "us-east-1"
	Credential = "test"
)

// Each runs a test on a fresh table of each kind that users run.
func Each(t *testing.T, test func(t *testing.T, tbl table.Table)) {
	t.Helper()
	t.Run("bolt", func(t *testing.T) { test(t, Bolt(t)) })
	t.Run("dynamo", func(t *testing.T) { test(t, Dynamo(t)) })
}

// Bolt returns an empty embedded table that lasts as long as the test.
func Bolt(t testing.TB) table.Table {
	t.Helper()
	tbl, err := bolt.Open(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, tbl.Close()) })
	return tbl
}

// Dynamo returns an empty table on the emulator that lasts as long as the test.
func Dynamo(t testing.TB) table.Table {
	t.Helper()
	return dynamo.New(DynamoClient(DynamoEndpoint(t)), DynamoTable(t))
}

// DynamoTable creates a table that lasts as long as the test, and returns its name.
func DynamoTable(t testing.TB) string {
	t.Helper()
	client, name := DynamoClient(DynamoEndpoint(t)), "sluice-"+rand.Text()
	require.NoError(t, dynamo.Create(t.Context(), client, name))
	t.Cleanup(func() {
		_, err := client.DeleteTable(context.Background(), &dynamodb.DeleteTableInput{TableName: &name})
		require.NoError(t, err)
	})
	return name
}

// DynamoClient returns a client of an emulator. It reads nothing from the environment.
func DynamoClient(endpoint string) *dynamodb.Client {
	return dynamodb.New(dynamodb.Options{
		BaseEndpoint: &endpoint,
		Region:       Region,
		Credentials:  credentials.NewStaticCredentialsProvider(Credential, Credential, ""),
	})
}

var ownEmulator = sync.OnceValues(func() (*dynalite.Server, error) { return dynalite.Start(context.Background()) })

// DynamoEndpoint returns the URL of the emulator that `make test` runs, or else
// of one that ends with the test binary.
func DynamoEndpoint(t testing.TB) string {
	t.Helper()
	if endpoint := os.Getenv(dynalite.EndpointVariable); endpoint != "" {
		return endpoint
	}
	server, err := ownEmulator()
	require.NoError(t, err)
	return server.URL
}

// AWSEnvironment returns the variables that send all of a child process's AWS
// calls to an endpoint, and keep it from the developer's own configuration.
func AWSEnvironment(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint,
		"AWS_REGION=" + Region,
		"AWS_ACCESS_KEY_ID=" + Credential,
		"AWS_SECRET_ACCESS_KEY=" + Credential,
		"AWS_SESSION_TOKEN=",
		"AWS_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}
