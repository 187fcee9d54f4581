package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/sluice/sluice/shared/app"
	"github.com/sluice/sluice/shared/clock"
	"github.com/sluice/sluice/shared/crypt"
	"github.com/sluice/sluice/shared/crypt/kmskey"
	"github.com/sluice/sluice/shared/monitor/cloud"
	"github.com/sluice/sluice/shared/monitor/notify"
	"github.com/sluice/sluice/shared/server"
	"github.com/sluice/sluice/shared/table"
	"github.com/sluice/sluice/shared/table/bolt"
	"github.com/sluice/sluice/shared/table/dynamo"
)

type localOptions struct {
	Listen, Data, Table string
	CreateTable         bool
	KeyFile             string
	RetentionDays       int
	Logger              *slog.Logger
}

// localServer is listening, and answers once Serve is called.
type localServer struct {
	*server.Server
	URL              string
	storage, keyFrom string
	listener         net.Listener
	closeTable       func() error
}

// localStore is a table with the source of its encryption keys.
type localStore struct {
	table       table.Table
	keys        crypt.KeySource
	description string
	close       func() error
	// topics is set where there is an AWS configuration.
	topics notify.Topics
}

func openLocal(ctx context.Context, options localOptions) (*localServer, error) {
	adminKey, keyFrom, err := localAdminKey()
	if err != nil {
		return nil, err
	}
	store, err := openStore(ctx, options)
	if err != nil {
		return nil, err
	}
	local := &localServer{keyFrom: keyFrom, storage: store.description, closeTable: store.close}
	local.Server, err = server.New(server.Options{
		Table: store.table, AdminKey: adminKey, RootSecret: os.Getenv("SLUICE_SIGNING_ROOT"),
		Cipher: crypt.New(store.keys, clock.System{}),
		Logger: options.Logger, RetentionDays: options.RetentionDays, Topics: store.topics,
	})
	if err != nil {
		return nil, errors.Join(err, store.close())
	}
	if local.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", options.Listen); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; choose another address with --listen", err), store.close())
	}
	local.URL = "http://" + local.listener.Addr().String()
	return local, nil
}

// Serve runs until ctx ends, then closes the table.
func (l *localServer) Serve(ctx context.Context) error {
	return errors.Join(l.Server.Serve(ctx, l.listener), l.closeTable())
}

func openStore(ctx context.Context, options localOptions) (store localStore, err error) {
	if options.Table != "" {
		return openDynamo(ctx, options)
	}
	folder := options.Data
	if folder == "" {
		if folder, err = settingsPath("data"); err != nil {
			return store, err
		}
	}
	embedded, err := bolt.Open(folder)
	if err != nil {
		return store, fmt.Errorf("open %s: %w", folder, err)
	}
	return localStore{embedded, lazyKeyFile(options.KeyFile), folder, embedded.Close, nil}, nil
}

func openDynamo(ctx context.Context, options localOptions) (localStore, error) {
	sdk, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return localStore{}, fmt.Errorf("load the AWS configuration: %w", err)
	}
	if sdk.Region == "" {
		return localStore{}, errors.New("--table needs a region; set AWS_REGION")
	}
	client := dynamodb.NewFromConfig(sdk)
	if options.CreateTable {
		if err := dynamo.Create(ctx, client, options.Table); err != nil {
			return localStore{}, err
		}
	}
	store := localStore{dynamo.New(client, options.Table), lazyKeyFile(options.KeyFile), "DynamoDB table " + options.Table, func() error { return nil }, cloud.NewTopics(sdk)}
	if keyID := os.Getenv(app.EnvKMSKey); keyID != "" {
		store.keys = kmskey.New(sdk, keyID)
	}
	// This also turns a wrong name or missing credentials into an error at the start.
	err = dynamo.Check(ctx, client, options.Table)
	if _, missing := errors.AsType[*types.ResourceNotFoundException](err); missing {
		return store, fmt.Errorf("there is no table %q in %s; add --create-table to make it", options.Table, sdk.Region)
	}
	return store, err
}
