package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/kubetoll/kubetoll/ingest/spool"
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

// undrained describes a spool on this machine that nothing drains. The store cannot know of what a killed process left there.
func (s *spoolFlag) undrained(ctx context.Context, a *app) ([]string, error) {
	const patience = 5 * time.Second
	dir, err := s.resolve(a)
	if err != nil {
		return nil, nil // Without a data folder there is no spool.
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	backlog, err := spool.Await(ctx, dir)
	if backlog.Bytes == 0 {
		return nil, err
	}
	return []string{fmt.Sprintf("the spool in %s holds %s that no running process drains", dir, humanize.IBytes(uint64(backlog.Bytes)))}, nil
}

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
