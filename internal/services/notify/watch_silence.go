package notify

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// A cluster whose facts came in fewer minutes than this was imported, and nothing more is expected of it.
	streamingMinutes = 10
	// A silence is news for this long, and its alert lasts until the cluster is taken to be gone.
	silenceIsNews, clusterIsGone = model.Day, 7 * model.Day
)

type silenceWatcher struct {
	*Service
	// heard is the last look's. A cluster whose backlog is still draining has moved on since.
	heard map[string]model.Micros
}

func (w *silenceWatcher) look(ctx context.Context, at moment) (*sighting, error) {
	quietFrom := at.now - model.Micros(at.config.Alerts.WithDefaults().SilentAfter.Microseconds())
	// An event from the future says nothing of now.
	heard, err := w.store.Fleet().LastHeard(ctx, model.Interval{From: quietFrom - silenceIsNews, To: at.now})
	if err != nil {
		return nil, err
	}
	seen, key := &sighting{endings: map[string]model.News{}}, func(cluster string) string { return "silence/" + cluster }
	for _, alert := range at.open {
		if heard[alert.Cluster] > quietFrom {
			seen.endings[alert.Key] = model.News{State: "back", Text: fmt.Sprintf("Cluster %s sends requests again.", alert.Cluster)}
		} else if at.now-alert.Start.At < clusterIsGone {
			seen.conditions = append(seen.conditions, condition{Alert: model.Alert{Key: alert.Key}, fading: true})
		}
	}
	quiet := slices.DeleteFunc(slices.Sorted(maps.Keys(heard)), func(cluster string) bool {
		return heard[cluster] > quietFrom || heard[cluster] != w.heard[cluster] || at.isOpen(key(cluster))
	})
	if w.heard = heard; len(quiet) > 0 {
		quiet, err = w.store.Fleet().Streaming(ctx, quiet, streamingMinutes)
	}
	for _, cluster := range slices.Sorted(slices.Values(quiet)) {
		text := fmt.Sprintf("Cluster %s has sent no request since %s. Time without requests is billed as (unmetered).", cluster, at.clock(heard[cluster]))
		seen.conditions = append(seen.conditions, condition{Alert: model.Alert{Key: key(cluster), Cluster: cluster, Start: model.News{State: "silent", Text: text}}})
	}
	return seen, err
}
