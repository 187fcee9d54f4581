package kmskey_test

import (
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/crypt"
	"github.com/sluice/sluice/shared/crypt/kmskey"
	"github.com/sluice/sluice/shared/crypt/kmstest"
	"github.com/sluice/sluice/shared/problem"
)

func TestKMS(t *testing.T) {
	var service kmstest.Service
	server := httptest.NewServer(&service)
	t.Cleanup(server.Close)
	cipher := func(region, key string) *crypt.Cipher {
		config := aws.Config{Region: region, BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
		return crypt.New(kmskey.New(config, "arn:aws:kms:"+region+":111122223333:key/"+key), clock.System{})
	}
	sealed, err := cipher("us-east-1", "mrk-1").Seal(t.Context(), "orders", []byte("secret"))
	require.NoError(t, err)

	for name, other := range map[string]*crypt.Cipher{
		"another instance":      cipher("us-east-1", "mrk-1"),
		"after a change of key": cipher("us-east-1", "newer"),
		"in a replica's region": cipher("us-west-2", "mrk-1"),
	} {
		plain, err := other.Open(t.Context(), "orders", sealed)
		require.NoError(t, err, name)
		require.Equal(t, "secret", string(plain), name)
	}

	_, err = cipher("us-east-1", "mrk-1").Open(t.Context(), "refunds", sealed)
	require.ErrorIs(t, err, crypt.ErrDamaged)

	service.Disabled.Store(true)
	_, err = cipher("us-east-1", "mrk-1").Open(t.Context(), "orders", sealed)
	require.ErrorIs(t, err, problem.KeyUnavailable)
	require.ErrorContains(t, err, "DisabledException")
	_, err = cipher("us-east-1", "mrk-1").Seal(t.Context(), "orders", nil)
	require.ErrorIs(t, err, problem.KeyUnavailable)
}
