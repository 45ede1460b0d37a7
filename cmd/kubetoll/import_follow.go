package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/kubetoll/kubetoll/ingest/logfile"
	"github.com/kubetoll/kubetoll/internal/daemon"
	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services"
	"github.com/kubetoll/kubetoll/internal/services/intake"
)

func (c *importCommand) runFollow(ctx context.Context, paths []string) error {
	if err := c.checkFollow(paths); err != nil {
		return err
	}
	if c.to != "" {
		receiver, err := logfile.NewReceiver(c.to)
		if err != nil {
			return fmt.Errorf("--to: %w", err)
		}
		return c.followInto(receiver.URL(), paths, func(options logfile.FollowOptions) (logfile.Summary, error) {
			options.Destination = receiver.Deliver
			return logfile.Follow(ctx, paths, options)
		})
	}
	return c.withServices(ctx, openMode{saveConfig: true, supervise: true}, func(svc *services.Set) error {
		if err := c.chooseOneOf(svc, nil); err != nil {
			return err
		}
		c.warnOfUnconfigured(svc, c.cluster)
		return c.followInto("the cluster "+c.cluster, paths, func(options logfile.FollowOptions) (logfile.Summary, error) {
			return daemon.FollowLogs(ctx, svc.Writer, svc.Usage, paths, options)
		})
	})
}

func (c *importCommand) checkFollow(paths []string) error {
	switch {
	case c.evidence.Given():
		return model.Mistakef("--follow reads only logs: import metrics and traces apart, or let serve collect them")
	case c.to != "" && c.cluster != "":
		return model.Mistakef("--to names the cluster itself, so leave out --cluster")
	case strings.Contains(c.to, "://"):
		return model.Mistakef("--to takes the file webhook.kubeconfig, which holds the URL, the token and the certificate authority; webhook-config writes it")
	}
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
			return model.Mistakef("--follow takes the log file itself, and finds its rotated files beside it; %s is no file", path)
		}
	}
	return nil
}

func (c *importCommand) followInto(destination string, paths []string, follow func(logfile.FollowOptions) (logfile.Summary, error)) error {
	positionFile, err := c.folderOr(c.positionFile, "follow")
	if err == nil && c.positionFile == "" {
		positionFile, err = intake.PositionFile(positionFile, paths, destination, c.clickhouse)
	}
	if err != nil {
		return err
	}
	c.log.Info("following", "logs", strings.Join(paths, " "), "into", destination, "positions", positionFile)
	summary, err := follow(logfile.FollowOptions{Cluster: c.cluster, PositionFile: positionFile, Log: c.log})
	c.log.Info("stopped following", "events", summary.Events, "unreadable", summary.Rejected)
	return err
}
