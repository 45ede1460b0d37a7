package notify

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/notify/wire"
)

const (
	// postsPerHour bounds a target's posts about one subject. What would exceed it shares a post, or waits.
	postsPerHour = 5
	// Alertmanager forgets an alert that is not repeated, and tells nobody of a repeat.
	repeatEvery, repeatLasts = model.Quarter, time.Hour
)

// target is an entry of `notify`, with the name under which the ledger knows it.
type target struct {
	model.Target
	id string
}

// targetsOf gives names that outlast a new secret, another folder and another order of entries.
func targetsOf(config *model.Config) (targets []target) {
	namesakes := map[string]int{}
	for _, t := range config.Notify {
		address := t.Address()
		name := fmt.Sprintf("%s %s %q", address.Key(), filepath.Base(address.Place()), t.Team)
		namesakes[name]++
		targets = append(targets, target{t, fmt.Sprint(name, " ", namesakes[name])})
	}
	return targets
}

func (t *target) wants(alert *model.Alert) bool {
	return t.Takes(alert.Kind) && (t.Team == "" && !alert.Private || slices.Contains(alert.Teams, t.Team))
}

// item is the start or the end of an alert, as one target is told it.
type item struct {
	alert *model.Alert
	isEnd bool
	wire.Message
}

func (t *target) itemOf(alert *model.Alert, isEnd bool) item {
	news, id, teams := alert.Start, digest(alert.Key, fmt.Sprint(alert.Start.At)), alert.Teams
	message := wire.Message{ID: id, Kind: alert.Kind, Cluster: alert.Cluster, Month: alert.Month, Caller: alert.Caller}
	if isEnd {
		news, message.ID, message.Ends = alert.End, digest(id, "end"), id
	}
	if t.Team != "" {
		teams = []string{t.Team}
	}
	message.State, message.Text, message.At, message.Team = news.State, news.Text, news.At.Time(), strings.Join(teams, ",")
	return item{alert, isEnd, message}
}

// posts returns what the target is owed, a post at a time.
func (t *target) posts(alerts []*model.Alert, now model.Micros) [][]item {
	alerts = slices.DeleteFunc(slices.Clone(alerts), func(a *model.Alert) bool {
		_, owed := a.Owed[t.id]
		return !owed || !t.wants(a)
	})
	if t.Address().Protocol == model.AlertmanagerProtocol {
		return slices.Collect(slices.Chunk(t.states(alerts, now), 200))
	}
	var subjects []string
	pending, recent := map[string][]item{}, map[string]map[string]bool{}
	for _, alert := range alerts {
		receipts, subject := alert.Owed[t.id], t.subject(alert)
		if recent[subject] == nil {
			subjects, recent[subject] = append(subjects, subject), map[string]bool{}
		}
		for _, receipt := range []model.Receipt{receipts.Start, receipts.End} {
			if receipt.At > now-model.Hour {
				recent[subject][receipt.Post] = true
			}
		}
		// An end waits until its start has been accepted.
		if started := receipts.Start.At != 0; !started || alert.End.Text != "" && receipts.End.At == 0 {
			pending[subject] = append(pending[subject], t.itemOf(alert, started))
		}
	}
	var posts [][]item
	for _, subject := range subjects {
		switch room, items := postsPerHour-len(recent[subject]), pending[subject]; {
		case len(items) <= room:
			posts = slices.AppendSeq(posts, slices.Chunk(items, 1))
		case room > 0:
			posts = slices.AppendSeq(posts, slices.Chunk(items, 1000))
		}
	}
	return posts
}

// subject says which alerts may share a post. A program routes by team, and people read by kind.
func (t *target) subject(alert *model.Alert) string {
	if t.Address().Protocol == model.WebhookProtocol && t.Team == "" {
		return fmt.Sprint(alert.Kind, alert.Teams)
	}
	return string(alert.Kind)
}

// states are for Alertmanager, which is told how each alert stands, under its start's labels, and does its own grouping.
func (t *target) states(alerts []*model.Alert, now model.Micros) (items []item) {
	for _, alert := range alerts {
		if receipts := alert.Owed[t.id]; receipts.End.At != 0 || alert.Open() && now-receipts.Start.At < repeatEvery {
			continue
		}
		state := t.itemOf(alert, false)
		// One without length would resolve before anyone had been told.
		if state.isEnd, state.Until = !alert.Open(), now.Time().Add(repeatLasts); alert.End.At > alert.Start.At {
			state.Until, state.Ending = alert.End.At.Time(), alert.End.Text
		}
		items = append(items, state)
	}
	return items
}
