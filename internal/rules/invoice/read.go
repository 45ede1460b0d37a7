package invoice

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/model"
)

// maxSubjects bounds the clusters, and the nameless meters, of one month.
const maxSubjects = 100_000

// Export is the control planes' rows of some files, summed. Its size follows the clusters, and not the rows.
type Export struct {
	files  int
	rows   int64
	months map[model.Month][]*editionMonth

	rules  []rule
	meters memo[meterName, meter]
	seed   maphash.Seed
}

// part is rows that are summed together.
type part struct {
	kind     model.CostKind
	driver   model.Driver
	currency model.Currency
	credit   bool
}

// tally is one subject's month.
type tally struct {
	sums    map[part]decimal.Decimal
	rows    int64
	account string
	files   []string
}

// Read streams the files. Any damaged row is an error that names it, since it may have been a control plane's.
func Read(ctx context.Context, files []File, config *model.Config, progress func(bytes int)) (*Export, error) {
	if err := checkParts(files); err != nil {
		return nil, err
	}
	x := &Export{months: map[model.Month][]*editionMonth{}, rules: rulesOf(config), seed: maphash.MakeSeed()}
	seen := map[string]bool{}
	for _, file := range files {
		if seen[file.Name] {
			continue
		}
		seen[file.Name] = true
		err := withTable(file, progress, func(t table, columns *layout) error { return x.readTable(ctx, file, t, columns) })
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		x.files++
	}
	return x, nil
}

func (x *Export) readTable(ctx context.Context, file File, t table, columns *layout) (err error) {
	r, months := &row{layout: columns}, map[model.Month]*editionMonth{}
	for err == nil {
		if x.rows%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if r.cells, err = t.next(); err != nil || !r.isData() {
			continue
		}
		if err = r.read(); err == nil {
			if months[r.month] == nil {
				months[r.month] = x.editionMonth(file, r)
			}
			x.rows++
			err = x.add(r, months[r.month], file.Name)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	} else if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut off")
	}
	return fmt.Errorf("%s: %w", t.place(), err)
}

func (x *Export) editionMonth(file File, r *row) *editionMonth {
	name, _ := editionOf(file.Name)
	editions := x.months[r.month]
	at := slices.IndexFunc(editions, func(e *editionMonth) bool { return e.name == name })
	if at < 0 {
		at, editions = len(editions), append(editions, &editionMonth{
			name: name, format: r.name, order: x.files, period: r.month.Interval(time.UTC),
			tallies: map[subject]*tally{}, hours: hoursByLine{}, accounts: map[string]bool{},
		})
		x.months[r.month] = editions
	}
	if file.Modified.After(editions[at].modified) {
		editions[at].modified = file.Modified
	}
	return editions[at]
}

func (x *Export) meterOf(r *row) meter {
	name := meterName{r.text(serviceField), r.text(meterField), r.text(descriptionField)}
	m, known := x.meters[name]
	if !known {
		m = meterOf(name)
		x.meters.put(meterName{strings.Clone(name.service), strings.Clone(name.meter), strings.Clone(name.description)}, m)
	}
	return m
}

func (x *Export) add(r *row, e *editionMonth, file string) error {
	charge := r.chargeType()
	if widen(&e.listed, r.used, e.period); charge == usageCharge && r.used.To-r.used.From <= model.Day+model.Hour {
		widen(&e.metered, r.used, e.period)
	}
	found, err := claimOf(r, x.meterOf(r), charge, x.rules)
	if err != nil || charge == negatedCharge {
		return err
	}
	if found.kind == "" {
		if account := r.account(); !e.accounts[account] && len(e.accounts) < maxSubjects {
			e.accounts[strings.Clone(account)] = true
		}
		return nil
	}
	cost, credits, err := r.cost(charge)
	if err != nil {
		return err
	}
	t := e.tallies[found.subject]
	if t == nil {
		if len(e.tallies) == maxSubjects {
			return fmt.Errorf("%s has more than %d control planes", r.month, maxSubjects)
		}
		t = &tally{sums: map[part]decimal.Decimal{}, account: strings.Clone(r.account())}
		e.tallies[found.clone()] = t
	}
	p := part{found.kind, found.driver, r.currency(), charge == creditCharge}
	if _, known := t.sums[p]; !known {
		if _, err = model.ParseCurrency(string(p.currency)); err != nil {
			return r.blame(currencyField, err)
		}
	}
	p.currency = model.Currency(strings.Clone(string(p.currency)))
	t.sums[p] = t.sums[p].Add(cost)
	e.hours.add(maphash.Comparable(x.seed, struct {
		subject
		resource, meter string
		credit          bool
	}{found.subject, r.text(resourceField), r.text(meterField), p.credit}), r.used, e.period)
	if p.credit = true; !credits.IsZero() {
		t.sums[p] = t.sums[p].Add(credits)
	}
	t.rows++
	t.noteFiles(file)
	return nil
}

func (t *tally) noteFiles(files ...string) {
	const most = 3
	for _, file := range files {
		if len(t.files) < most && !slices.Contains(t.files, file) {
			t.files = append(t.files, file)
		}
	}
}
