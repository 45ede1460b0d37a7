package billing

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/kubetoll/kubetoll/internal/model"
)

// detail is what tells the rows of one group apart. A group is the accounts that a report does not.
type detail struct {
	// usage holds the values of the usage dimensions, each followed by a NUL.
	usage string
	// column is the day's or hour's place in clockCuts.
	column int
}

// groupRow is a row of a group before the group's cost is divided.
type groupRow struct {
	quantities model.Quantities
	weights    weights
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
	rows      map[account]map[detail]*groupRow
	rowCount  int
	labels    map[clockLabel]string
	// matched is each holding's usage that the filter keeps, if that is about usage.
	matched map[*holding]model.Quantities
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
	if c.abstract != nil {
		return c.abstractRows(q), nil, nil
	}
	v, err := c.gather(ctx, source, q)
	if err != nil {
		return nil, nil, err
	}
	var lines []selectedLine
	if !q.quantitiesOnly {
		if lines, err = v.selectLines(ctx, source); err != nil {
			return nil, nil, err
		}
	}
	rows := v.rowsFor(lines)
	return rows, slices.DeleteFunc(lines, func(line selectedLine) bool { return !q.keepsDriver(line.Driver) }), nil
}

// gather reads the usage of each of a breakdown's rows.
func (c *costing) gather(ctx context.Context, source Source, q *breakdown) (*division, error) {
	v := &division{
		costing: c, breakdown: q, routes: map[*holding]*route{}, soleRoutes: map[account]*route{}, clockCuts: []model.Micros{c.window.From},
		rows: map[account]map[detail]*groupRow{}, labels: map[clockLabel]string{}, matched: map[*holding]model.Quantities{},
	}
	if q.clock != "" {
		v.clockCuts = append(v.clockCuts, timeCuts(q.clock, c.window, c.zone)...)
	}
	var usage []byte
	err := c.eachSum(ctx, source, q, func(h *holding, sum *model.UsageSum) {
		if len(q.usageFilter) > 0 {
			total := v.matched[h]
			total.Add(sum.Quantities)
			v.matched[h] = total
		}
		usage = usage[:0]
		for i, value := range sum.Values {
			// Each of thousands of namespaces would otherwise get a row for each of thousands of nodes.
			if q.byAccount && h.spread && q.usageBy[i] != model.DimEvidence {
				value = model.Platform
			}
			usage = append(append(usage, value...), 0)
		}
		r, column := v.routeOf(h), v.columnOf(sum.From)
		total := r.usage[detail{string(usage), column}]
		if total == nil {
			total = new(model.Quantities)
			r.usage[detail{string(usage), column}] = total
		}
		total.Add(sum.Quantities)
	})
	for _, r := range v.allRoutes {
		v.deliver(r)
	}
	return v, err
}

func (v *division) columnOf(at model.Micros) int {
	column, exact := slices.BinarySearch(v.clockCuts, at)
	if !exact {
		column--
	}
	return column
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

// deliver adds a route's usage to the rows of its groups.
func (v *division) deliver(r *route) {
	for _, group := range r.groups {
		if v.rows[group.account] == nil {
			v.rows[group.account] = make(map[detail]*groupRow, len(r.usage))
		}
		details := v.rows[group.account]
		for key, quantities := range r.usage {
			row := details[key]
			if row == nil {
				row = new(groupRow)
				details[key] = row
				v.rowCount++
			}
			row.weights.addPart(quantities, group.slice)
			for d, quantity := range quantities.Amounts() {
				row.quantities.Amounts()[d] += group.of(quantity)
			}
		}
	}
	r.usage = nil
}

// leavesOf divides a group's cost by the usage dimensions. It also returns each leaf's days or hours.
func (v *division) leavesOf(group account, cost purse) (leaves []leaf, cells [][]detail) {
	details := v.rows[group]
	for keys := slices.SortedFunc(maps.Keys(details), detail.compare); len(keys) > 0; {
		// The last value is empty, so there is one even if the report has no usage dimension.
		l, end := leaf{values: strings.Split(keys[0].usage, "\x00")}, 0
		for ; end < len(keys) && keys[end].usage == keys[0].usage; end++ {
			l.weights.add(&details[keys[end]].weights)
		}
		leaves, cells, keys = append(leaves, l), append(cells, keys[:end]), keys[end:]
	}
	nest(cost, leaves, 0)
	return leaves, cells
}

func (a detail) compare(b detail) int {
	return cmp.Or(strings.Compare(a.usage, b.usage), a.column-b.column)
}

// rowsFor divides the cost of each group of lines among the group's rows: by usage, and then by time.
func (v *division) rowsFor(lines []selectedLine) []costingRow {
	rows, costs := v.bucketRows(lines)
	var (
		strips  []strip
		whole   purse
		columns = make([]weights, len(v.clockCuts))
		sets    = v.driverSets()
	)
	for _, group := range sortedAccounts(v.rows) {
		details := v.rows[group]
		leaves, cells := v.leavesOf(group, costs[group])
		for i := range leaves {
			l := &leaves[i]
			for _, key := range cells[i] {
				columns[key.column].add(&details[key].weights)
			}
			for _, drivers := range sets {
				s := strip{first: len(rows)}
				for _, d := range drivers.indexes {
					s.total, whole[d] = s.total+l.cost[d], whole[d]+l.cost[d]
				}
				for _, key := range cells[i] {
					if used, exact, found := details[key].partOf(l, drivers.indexes); found {
						values := v.values(group, drivers.name, l.values, v.clockCuts[key.column])
						rows = append(rows, costingRow{ReportRow: model.ReportRow{Values: values, Quantities: used, Cost: s.total}})
						if v.clock != "" {
							s.columns, s.exact = append(s.columns, key.column), append(s.exact, exact)
						}
					}
				}
				if len(s.columns) > 0 {
					strips = append(strips, s)
				}
			}
		}
	}
	if len(strips) > 0 {
		fitToClock(rows, strips, clockTotals(whole, columns))
	}
	return rows
}

// driverSet is the drivers that share a row.
type driverSet struct {
	name    model.Driver
	indexes []int
}

func (q *breakdown) driverSets() (sets []driverSet) {
	for d, driver := range model.Drivers() {
		switch {
		case !q.keepsDriver(driver):
		case q.groupsBy(model.DimDriver) || len(sets) == 0:
			sets = append(sets, driverSet{driver, []int{d}})
		default:
			sets[0].indexes = append(sets[0].indexes, d)
		}
	}
	return sets
}

// partOf returns the row's usage of some drivers, and its part of what its leaf pays for them.
func (r *groupRow) partOf(l *leaf, drivers []int) (used model.Quantities, exact float64, found bool) {
	for _, d := range drivers {
		if r.weights[d] != (weight{}) {
			used.Amounts()[d], found = r.quantities.Amounts()[d], true
			exact += float64(l.cost[d]) * (r.weights[d].float() / l.weights[d].float())
		}
	}
	return used, exact, found
}

// bucketRows lays the lines that have no usage evenly on their hours. It returns the others' costs by group.
func (v *division) bucketRows(lines []selectedLine) (rows []costingRow, costs map[account]purse) {
	rows, costs = make([]costingRow, 0, v.rowCount), map[account]purse{}
	used := make(map[account]*weights, len(v.rows))
	for group, details := range v.rows {
		used[group] = new(weights)
		for _, row := range details {
			used[group].add(&row.weights)
		}
	}
	for _, line := range lines {
		group, d := v.project(v.accountOfLine(&line.Line)), line.Driver.Index()
		if line.bucket == "" && used[group] != nil && used[group][d] != (weight{}) {
			cost := costs[group]
			cost[d] += line.Cost
			costs[group] = cost
			continue
		}
		if line.Cost == 0 || !v.keepsDriver(line.Driver) {
			continue
		}
		if line.bucket == "" {
			// The usage was recomputed between two reads.
			line.bucket, line.quarters = noUsage, []model.Micros{v.window.From}
		}
		usage := slices.Repeat([]string{line.bucket}, len(v.usageBy))
		for from := 0; from < len(line.quarters); {
			column, to := v.columnOf(line.quarters[from]), len(line.quarters)
			if column+1 < len(v.clockCuts) {
				to, _ = slices.BinarySearch(line.quarters, v.clockCuts[column+1])
			}
			cost := spentBy(line.Cost, to, len(line.quarters)) - spentBy(line.Cost, from, len(line.quarters))
			row := model.ReportRow{Values: v.values(group, line.Driver, usage, v.clockCuts[column]), Cost: cost}
			rows, from = append(rows, costingRow{row, line.bucket == model.Unmetered}), to
		}
	}
	return rows, costs
}

func (v *division) values(group account, driver model.Driver, usage []string, from model.Micros) []string {
	values := make([]string, len(v.by))
	for i, dimension := range v.by {
		switch dimension {
		case model.DimCluster:
			values[i] = v.Cluster
		case model.DimMonth:
			values[i] = string(v.Month)
		case model.DimParent:
			values[i] = group.parent
		case model.DimTeam:
			values[i] = group.team
		case model.DimCostCenter:
			values[i] = group.costCenter
		case model.DimNamespace:
			values[i] = group.namespace
		case model.DimDriver:
			values[i] = string(driver)
		case model.DimDay, model.DimHour:
			label := clockLabel{dimension, from}
			if values[i] = v.labels[label]; values[i] == "" {
				values[i] = timeLabel(dimension, from, v.zone)
				v.labels[label] = values[i]
			}
		default:
			values[i] = usage[slices.Index(v.usageBy, dimension)]
		}
	}
	return values
}
