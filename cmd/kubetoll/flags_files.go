package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
)

// credentialsFlag is the folder of the certificate and the token hashes.
type credentialsFlag string

func (c *credentialsFlag) register(flags *pflag.FlagSet) {
	flags.StringVar((*string)(c), "credentials", "", "`folder` of the certificate and the token hashes (default: credentials in --data)")
}

func (c *credentialsFlag) resolve(a *app) (string, error) {
	return a.folderOr(string(*c), "credentials")
}

// spoolFlag is the spool's folder.
type spoolFlag string

func (s *spoolFlag) register(flags *pflag.FlagSet) {
	flags.StringVar((*string)(s), "spool", "", "`folder` where acknowledged requests wait (default: spool in --data)")
}

func (s *spoolFlag) resolve(a *app) (string, error) { return a.folderOr(string(*s), "spool") }

// folderOr returns given, or else the named folder in the data folder.
func (a *app) folderOr(given, name string) (string, error) {
	if given != "" {
		return given, nil
	}
	data, err := a.dataDir()
	return filepath.Join(data, name), err
}

func addCertificateFlags(flags *pflag.FlagSet, pair *credentials.KeyPair) {
	flags.StringVar(&pair.Cert, "tls-cert", "", "`file` of your own certificate, in place of the one in --credentials")
	flags.StringVar(&pair.Key, "tls-key", "", "`file` of the key of --tls-cert")
}

func checkPair(pair credentials.KeyPair, certFlag, keyFlag string) error {
	if (pair.Cert == "") != (pair.Key == "") {
		return model.Mistakef("give %s and %s together", certFlag, keyFlag)
	}
	return nil
}

// checkOut refuses a file whose folder is missing, before the work of filling it.
func checkOut(path string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
