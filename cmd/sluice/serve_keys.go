package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/shared/auth"
	"github.com/sluice/sluice/shared/crypt"
	"github.com/sluice/sluice/shared/durable"
)

const envAdminKey = "SLUICE_ADMIN_KEY"

func settingsPath(name string) (string, error) {
	folder, err := os.UserConfigDir()
	return filepath.Join(folder, "sluice", name), err
}

func adminKeyPath() (string, error) { return settingsPath("admin.key") }

// savedAdminKey is empty if no server of this user has made one.
func savedAdminKey() (string, error) {
	path, err := adminKeyPath()
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(content)), err
}

// localAdminKey is SLUICE_ADMIN_KEY, else the saved key, else a new one that it saves. It also says which.
func localAdminKey() (key, from string, err error) {
	if key = strings.TrimSpace(os.Getenv(envAdminKey)); key != "" {
		return key, envAdminKey, nil
	}
	path, err := adminKeyPath()
	if err == nil {
		err = durable.CreateOnce(path, auth.NewSecret()+"\n")
	}
	if err == nil {
		key, err = savedAdminKey()
	}
	if err != nil {
		return "", "", fmt.Errorf("keep an admin key: %w; or set %s", err, envAdminKey)
	}
	return key, path, nil
}

// lazyKeyFile is a key file that is made when something is first encrypted. By
// default it lies outside the data folder, so a copy of that folder reveals nothing.
type lazyKeyFile string

func (f lazyKeyFile) file() (crypt.KeyFile, error) {
	if f != "" {
		return crypt.KeyFile(f), nil
	}
	path, err := settingsPath("encryption.key")
	return crypt.KeyFile(path), err
}

func (f lazyKeyFile) Generate(ctx context.Context, binding string) (key, wrapped []byte, err error) {
	file, err := f.file()
	if err == nil {
		err = file.Create()
	}
	if err != nil {
		return nil, nil, err
	}
	return file.Generate(ctx, binding)
}

func (f lazyKeyFile) Unwrap(ctx context.Context, binding string, wrapped []byte) ([]byte, error) {
	file, err := f.file()
	if err != nil {
		return nil, err
	}
	return file.Unwrap(ctx, binding, wrapped)
}
