package doctor

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubetoll/kubetoll/ingest/kafka"
	"github.com/kubetoll/kubetoll/ingest/spool"
	"github.com/kubetoll/kubetoll/internal/ground/credentials"
	"github.com/kubetoll/kubetoll/internal/model"
)

// Queues note their progress twice a minute.
const stalledAfter = 2 * time.Minute

func (i *Installation) checkCredentials() []model.Check {
	pair, own := i.Certificate, i.Certificate.Cert != ""
	dir, err := i.Credentials()
	if err != nil {
		return []model.Check{failedCheck("certificate", err, "Give the flags that the receiver runs with.")}
	}
	if !own {
		pair = credentials.ServerPair(dir)
	}
	tokens := checkTokens(credentials.OpenTokens(dir))
	loaded, err := pair.Load()
	switch {
	case !own && errors.Is(err, fs.ErrNotExist) && tokens.Level != model.CheckFail:
		return []model.Check{passedCheck("certificate", "no webhook is set up in "+dir)}
	case err != nil:
		return []model.Check{failedCheck("certificate", err, "Put a matching certificate and key there. No receiver starts without them."), tokens}
	}
	return []model.Check{checkCertificate(loaded.Leaf), tokens}
}

func checkCertificate(leaf *x509.Certificate) model.Check {
	const renew = "Replace it; a receiver reloads it. For one that kubetoll made, remove ca.* and tls.* and run webhook-config for each cluster."
	hosts := slices.Clone(leaf.DNSNames)
	for _, ip := range leaf.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	detail := fmt.Sprintf("for %s, from %s until %s", strings.Join(hosts, ", "), leaf.NotBefore.Format(time.DateOnly), leaf.NotAfter.Format(time.DateOnly))
	switch left := time.Until(leaf.NotAfter); {
	case left <= 0:
		return model.Check{Name: "certificate", Level: model.CheckFail, Detail: "has expired: it was " + detail, Advice: renew}
	case time.Now().Before(leaf.NotBefore):
		return model.Check{Name: "certificate", Level: model.CheckFail, Detail: "is not valid yet: it is " + detail, Advice: "Check this machine's clock."}
	case left < credentials.RenewWithin:
		return warnedCheck("certificate", "expires soon: it is "+detail, renew)
	}
	return passedCheck("certificate", "valid "+detail)
}

func checkTokens(tokens *credentials.Tokens) model.Check {
	all, err := tokens.List()
	if err != nil {
		return failedCheck("tokens", err, "Restore the file, or remove it and run kubetoll webhook-config for each cluster.")
	}
	var clusters []string
	for _, token := range all {
		if token.Role == credentials.Cluster && !token.Expired(time.Now()) && !slices.Contains(clusters, token.Name) {
			clusters = append(clusters, token.Name)
		}
	}
	if len(clusters) == 0 {
		return warnedCheck("tokens", "no cluster has a valid token", "Run kubetoll webhook-config, unless senders use client certificates.")
	}
	return passedCheck("tokens", "valid for "+strings.Join(clusters, ", "))
}

func (i *Installation) checkSpool() []model.Check {
	dir, err := i.Spool()
	var backlog spool.Backlog
	if err == nil {
		backlog, err = spool.Inspect(dir)
	}
	if err != nil {
		return []model.Check{failedCheck("spool", err, "Check the folder's owner and mode.")}
	}
	if backlog.Bytes > 0 && time.Since(backlog.Oldest) > stalledAfter {
		return []model.Check{warnedCheck(
			"spool", fmt.Sprintf("%s wait in %s, the oldest from %s", humanize.IBytes(uint64(backlog.Bytes)), dir, humanize.Time(backlog.Oldest)),
			"Start serve or receive on this folder. If one runs, its log says why it cannot write.",
		)}
	}
	return []model.Check{passedCheck("spool", "nothing has waited long")}
}

func (i *Installation) checkKafka(ctx context.Context) []model.Check {
	topic, err := i.OpenTopic()
	if topic == nil && err == nil {
		return nil
	}
	var positions []kafka.Position
	if err == nil {
		defer topic.Close()
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
		defer cancel()
		positions, err = topic.Positions(ctx, i.Group)
	}
	if errors.Is(err, kafka.ErrNoTopic) {
		return []model.Check{warnedCheck("kafka", "the brokers have no topic "+i.Topic, "Check --topic. A receiver or worker creates it.")}
	} else if err != nil {
		return []model.Check{failedCheck("kafka", err, "Check --kafka, the brokers' advertised addresses, and the TLS and SASL flags.")}
	}
	reached := passedCheck("kafka", fmt.Sprintf("topic %s has %d partitions", i.Topic, len(positions)))
	return []model.Check{reached, checkLag(i.Group, positions)}
}

func checkLag(group string, positions []kafka.Position) model.Check {
	// More than a few seconds' worth for any one worker.
	const usualLag = 5000
	var lag, expired int64
	started := false
	for _, position := range positions {
		lag += position.Lag()
		if position.Committed >= 0 {
			started, expired = true, expired+max(0, position.First-position.Committed)
		}
	}
	detail := fmt.Sprintf("group %s is %d records behind", group, lag)
	switch {
	case expired > 0:
		return model.Check{Name: "kafka lag", Level: model.CheckFail, Detail: fmt.Sprintf("%s, and %d expired unread", detail, expired),
			Advice: "Start workers now, raise the topic's retention, and import the apiserver's log of the gap."}
	case lag > 0 && !started:
		return warnedCheck("kafka lag", detail+", and has never read", "Start kubetoll work, or check --group.")
	case lag > usualLag:
		return warnedCheck("kafka lag", detail, "See whether the workers can write to the store. If so, add workers.")
	}
	return passedCheck("kafka lag", detail)
}

func checkQueues(ctx context.Context, s Store) model.Check {
	// A queue that has been silent for this long was given up.
	const retiredAfter = 31 * 24 * time.Hour
	queues, err := s.Queues.InUse(ctx)
	if err != nil {
		return failedCheck("backlog", err, "Check the store.")
	}
	queues = slices.DeleteFunc(queues, func(q model.Progress) bool {
		return time.Since(q.Drained.Time()) < stalledAfter || time.Since(q.At.Time()) > retiredAfter
	})
	if len(queues) == 0 {
		return passedCheck("backlog", "no spool or partition is behind")
	}
	return warnedCheck(
		"backlog",
		fmt.Sprintf("queues behind or silent: %d; %s was last drained %s", len(queues), queues[0].Queue, humanize.Time(queues[0].Drained.Time())),
		"Start the receiver or the workers that drain it. Reports lack what it holds.",
	)
}

func checkRejects(ctx context.Context, s Store) model.Check {
	counts, err := s.Tables.RejectCounts(ctx)
	if err != nil {
		return failedCheck("rejects", err, "Check the store.")
	}
	var unreadable, expired int64
	for _, count := range counts {
		unreadable, expired = unreadable+count.Unreadable, expired+count.Expired
	}
	if unreadable+expired == 0 {
		return passedCheck("rejects", "none")
	}
	return warnedCheck(
		"rejects", fmt.Sprintf("unreadable events or records: %d; Kafka records that expired unread: %d", unreadable, expired),
		"See kubetoll rejects list, then replay or dismiss them.",
	)
}
