package notify

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	// remembered is how long an alert that has ended keeps its condition from being told again, at most.
	remembered = 100 * model.Day
	// maxTextRunes bounds a text that holds names from the log.
	maxTextRunes = 1500
)

// condition is something that holds at a look.
type condition struct {
	// Alert is what starts if the condition is new. Its Key is always set.
	model.Alert
	// describe, unless nil, fills in the rest. It is called only if the alert starts.
	describe func(context.Context, *model.Alert) error
	// fading keeps an alert going, and starts none. instant ends it as it starts.
	fading, instant bool
}

// sighting is all the conditions of one kind. An open alert that has none among them ends.
type sighting struct {
	conditions []condition
	// endings holds, by key, what to tell of an alert if it ends.
	endings map[string]model.News
}

// ledger holds the alerts, oldest first. It is the only writer of their table while the lease is held.
type ledger struct {
	store model.Watching
	// mutex guards the alerts while targets are posted to side by side.
	mutex   sync.Mutex
	alerts  []*model.Alert
	unsaved map[*model.Alert]bool
}

func readLedger(ctx context.Context, store model.Watching, now model.Micros) (*ledger, error) {
	alerts, err := store.Alerts(ctx, now-remembered)
	if err != nil {
		return nil, err
	}
	l := &ledger{store: store, unsaved: map[*model.Alert]bool{}}
	for i := range alerts {
		l.alerts = append(l.alerts, &alerts[i])
	}
	return l, nil
}

func (l *ledger) open(kind model.AlertKind) []*model.Alert {
	return slices.DeleteFunc(slices.Clone(l.alerts), func(a *model.Alert) bool { return a.Kind != kind || !a.Open() })
}

// enter starts and ends a kind's alerts.
func (l *ledger) enter(ctx context.Context, w *watch, seen *sighting, now model.Micros) error {
	l.alerts = slices.DeleteFunc(l.alerts, func(a *model.Alert) bool { return !a.Open() && a.End.At < now-remembered })
	latest, holding := map[string]*model.Alert{}, map[string]bool{}
	for _, alert := range l.alerts {
		latest[alert.Key] = alert
	}
	var failures []error
	for _, c := range seen.conditions {
		holding[c.Key] = true
		if last := latest[c.Key]; c.fading || last != nil && (last.Open() || now-last.Start.At < w.rest) {
			continue
		}
		alert := new(c.Alert)
		if c.describe != nil {
			if err := c.describe(ctx, alert); err != nil {
				failures = append(failures, err)
				continue
			}
		}
		alert.Kind, alert.Start.At, alert.Start.Text, alert.Caller = w.kind, now, oneLine(alert.Start.Text), oneLine(alert.Caller)
		if c.instant {
			alert.End.At = now
		}
		l.alerts, latest[c.Key], l.unsaved[alert] = append(l.alerts, alert), alert, true
	}
	for _, alert := range l.open(w.kind) {
		if news := seen.endings[alert.Key]; !holding[alert.Key] {
			alert.End, l.unsaved[alert] = model.News{At: now, State: news.State, Text: oneLine(news.Text)}, true
		}
	}
	return errors.Join(failures...)
}

// address makes the alerts that last, or have just begun, owed to the targets that take them.
func (l *ledger) address(targets []target, now model.Micros) {
	for _, alert := range l.alerts {
		if !alert.Open() && alert.Start.At != now {
			continue
		}
		for _, t := range targets {
			if _, owed := alert.Owed[t.id]; !owed && t.wants(alert) {
				if alert.Owed == nil {
					alert.Owed = map[string]model.Delivery{}
				}
				alert.Owed[t.id], l.unsaved[alert] = model.Delivery{}, true
			}
		}
	}
}

// save stores what has changed. What it fails to store stays for the next call.
func (l *ledger) save(ctx context.Context) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var changed []model.Alert
	for alert := range maps.Keys(l.unsaved) {
		alert.Version++
		changed = append(changed, *alert)
	}
	if len(changed) == 0 {
		return nil
	}
	err := l.store.SaveAlerts(ctx, changed)
	if err == nil {
		clear(l.unsaved)
	}
	return err
}

// oneLine keeps a name from the log from breaking a message up, or turning it round.
func oneLine(text string) string {
	runes := []rune(strings.Map(func(c rune) rune {
		if !unicode.IsGraphic(c) {
			return unicode.ReplacementChar
		}
		return c
	}, text))
	if len(runes) > maxTextRunes {
		runes = append(runes[:maxTextRunes], '…')
	}
	return string(runes)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:12])
}
