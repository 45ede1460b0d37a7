package billing

import (
	"context"
	"math/big"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// lineGroup is a set of lines that the report does not tell apart. Its cost is divided among its rows.
type lineGroup struct {
	account
	driver model.Driver
	bucket string
}

// detail is what tells the rows of one group apart.
type detail struct {
	// usage holds the values of the usage dimensions, each followed by a NUL.
	usage string
	// from is the start of the day or hour.
	from model.Micros
}

// groupRow is a row of a group before the group's cost is divided.
type groupRow struct {
	quantities model.Quantities
	weight     big.Int
}

// route says which groups some usage goes to. Holdings whose usage goes the same way share a route,
// so that memory follows the size of the report and not the number of namespaces.
type route struct {
	groups []accountSlice
	usage  map[detail]*model.Quantities
}

// division divides one costing's lines among a report's rows.
type division struct {
	*costing
	*breakdown
	routes     map[*holding]*route
	soleRoutes map[account]*route
	allRoutes  []*route
	// clockCuts are the starts of the window's days or hours.
	clockCuts []model.Micros
	rows      map[lineGroup]map[detail]*groupRow
	rowCount  int
	labels    map[clockLabel]string
}

type clockLabel struct {
	dimension model.Dimension
	from      model.Micros
}

// costingRow is one costing's contribution to a row of a report.
type costingRow struct {
	model.ReportRow
	unmetered bool
}

// divide answers a breakdown from one costing. It also returns the lines that the rows sum to.
func (c *costing) divide(ctx context.Context, source Source, q *breakdown) ([]costingRow, []selectedLine, error) {
	v := &division{
		costing: c, breakdown: q, routes: map[*holding]*route{}, soleRoutes: map[account]*route{},
		rows: map[lineGroup]map[detail]*groupRow{}, labels: map[clockLabel]string{},
	}
	if q.clock != "" {
		v.clockCuts = append([]model.Micros{c.window.From}, timeCuts(q.clock, c.window, c.zone)...)
	}
	matched := map[*holding]model.Quantities{}
	var usage []byte
	err := c.eachSum(ctx, source, q, func(h *holding, sum *model.UsageSum) {
		if len(q.usageFilter) > 0 {
			total := matched[h]
			total.Add(sum.Quantities)
			matched[h] = total
		}
		usage = usage[:0]
		for i, value := range sum.Values {
			// Each of thousands of namespaces would otherwise get a row for each of thousands of nodes.
			if q.byAccount && h.spread && q.usageBy[i] != model.DimEvidence {
				value = model.Platform
			}
			usage = append(append(usage, value...), 0)
		}
		r, from := v.routeOf(h), v.clockStart(sum.From)
		total := r.usage[detail{string(usage), from}]
		if total == nil {
			total = new(model.Quantities)
			r.usage[detail{string(usage), from}] = total
		}
		total.Add(sum.Quantities)
	})
	if err != nil {
		return nil, nil, err
	}
	for _, r := range v.allRoutes {
		v.deliver(r)
	}
	lines := c.selectLines(q, func(h *holding) model.Quantities {
		if len(q.usageFilter) > 0 {
			return matched[h]
		}
		return h.window
	})
	return v.rowsFor(lines), lines, nil
}

func (v *division) clockStart(at model.Micros) model.Micros {
	if v.clock == "" {
		return 0
	}
	i, exact := slices.BinarySearch(v.clockCuts, at)
	if !exact {
		i--
	}
	return v.clockCuts[i]
}

func (v *division) routeOf(h *holding) *route {
	if r := v.routes[h]; r != nil {
		return r
	}
	groups := []accountSlice{{slice: wholeSlice()}}
	if h != nil {
		groups = v.groupsOf(h)
	}
	sole := len(groups) == 1 && groups[0].slice == wholeSlice()
	var r *route
	if sole {
		r = v.soleRoutes[groups[0].account]
	}
	if r == nil {
		r = &route{groups: groups, usage: map[detail]*model.Quantities{}}
		v.allRoutes = append(v.allRoutes, r)
	}
	if sole {
		v.soleRoutes[groups[0].account] = r
	}
	v.routes[h] = r
	return r
}

// groupsOf merges the slices of a holding's accounts by the groups that they fall in.
func (v *division) groupsOf(h *holding) []accountSlice {
	var groups []accountSlice
	places := map[account]int{}
	for _, part := range h.accounts {
		if !v.keeps(part.account) {
			continue
		}
		group := v.project(part.account)
		if _, seen := places[group]; !seen {
			places[group], groups = len(groups), append(groups, accountSlice{group, slice{part.from, part.from}})
		}
		groups[places[group]].to += part.width()
	}
	for i := 1; i < len(groups); i++ {
		groups[i].slice = slice{groups[i-1].to, groups[i-1].to + groups[i].width()}
	}
	return groups
}

// deliver adds a route's usage to the rows of its groups, weighed by what it is worth.
func (v *division) deliver(r *route) {
	byDriver, drivers := v.groupsBy(model.DimDriver), model.Drivers()
	var oneOfEach model.Quantities
	for d := range drivers {
		oneOfEach.Amounts()[d] = 1
	}
	var amount, worth big.Int
	for _, group := range r.groups {
		// unitWorth is the weight of one of each driver's units in this group.
		unitWorth := inMillionths(oneOfEach)
		for d := range unitWorth {
			unitWorth[d].Mul(product(&unitWorth[d], &v.prices[d]), amount.SetUint64(group.width()))
		}
		for key, quantities := range r.usage {
			var row *groupRow
			for d, quantity := range quantities.Amounts() {
				driver := drivers[d]
				switch {
				case quantity == 0 || !v.keepsDriver(driver):
					continue
				case byDriver:
					row = v.row(lineGroup{account: group.account, driver: driver}, key)
				case row == nil:
					row = v.row(lineGroup{account: group.account}, key)
				}
				row.quantities.Amounts()[d] += group.of(quantity)
				row.weight.Add(&row.weight, worth.Mul(&unitWorth[d], amount.SetInt64(quantity)))
			}
		}
	}
	r.usage = nil
}

func (v *division) row(group lineGroup, key detail) *groupRow {
	details := v.rows[group]
	if details == nil {
		details = map[detail]*groupRow{}
		v.rows[group] = details
	}
	row := details[key]
	if row == nil {
		row = new(groupRow)
		details[key] = row
		v.rowCount++
	}
	return row
}

// rowsFor divides the cost of each group of lines among the group's rows.
func (v *division) rowsFor(lines []selectedLine) []costingRow {
	costs := map[lineGroup]model.Money{}
	for i := range lines {
		line := &lines[i]
		group := lineGroup{account: v.project(accountOfLine(&line.Line)), bucket: line.bucket}
		if v.groupsBy(model.DimDriver) {
			group.driver = line.Driver
		}
		if line.bucket == "" && v.rows[group] == nil {
			// The usage was recomputed between two reads.
			group.bucket, line.quarters = noUsage, []model.Micros{v.window.From}
		}
		costs[group] += line.Cost
		if group.bucket != "" && line.Cost > 0 {
			v.weighByTime(group, line)
		}
	}
	rows := make([]costingRow, 0, v.rowCount)
	for group, details := range v.rows {
		keys := make([]detail, 0, len(details))
		for key := range details {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, detail.compare)
		weights := make([]*big.Int, len(keys))
		for i, key := range keys {
			weights[i] = &details[key].weight
		}
		if sumOf(weights).Sign() == 0 {
			weights[0] = big.NewInt(1)
		}
		for i, cost := range apportion(costs[group], weights) {
			row := model.ReportRow{Values: v.values(group, keys[i]), Quantities: details[keys[i]].quantities, Cost: cost}
			rows = append(rows, costingRow{row, group.bucket == model.Unmetered})
		}
	}
	return rows
}

func (a detail) compare(b detail) int {
	if a.usage != b.usage {
		return strings.Compare(a.usage, b.usage)
	}
	return int(a.from/model.Quarter - b.from/model.Quarter)
}

func (v *division) weighByTime(group lineGroup, line *selectedLine) {
	usage := strings.Repeat(group.bucket+"\x00", len(v.usageBy))
	counts := map[model.Micros]int{}
	for _, quarter := range line.quarters {
		counts[v.clockStart(quarter)]++
	}
	for from, count := range counts {
		row := v.row(group, detail{usage, from})
		row.weight.Add(&row.weight, scaledBy(fine(line.Cost), count, len(line.quarters)))
	}
}

func (v *division) values(group lineGroup, key detail) []string {
	var usage []string
	if len(v.usageBy) > 0 {
		usage = strings.Split(key.usage, "\x00")
	}
	values := make([]string, len(v.by))
	for i, dimension := range v.by {
		switch dimension {
		case model.DimCluster:
			values[i] = v.Cluster
		case model.DimMonth:
			values[i] = string(v.Month)
		case model.DimTeam:
			values[i] = group.team
		case model.DimCostCenter:
			values[i] = group.costCenter
		case model.DimNamespace:
			values[i] = group.namespace
		case model.DimDriver:
			values[i] = string(group.driver)
		case model.DimDay, model.DimHour:
			label := clockLabel{dimension, key.from}
			if values[i] = v.labels[label]; values[i] == "" {
				values[i] = timeLabel(dimension, key.from, v.zone)
				v.labels[label] = values[i]
			}
		default:
			values[i] = usage[slices.Index(v.usageBy, dimension)]
		}
	}
	return values
}
