package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"

	"github.com/kubetoll/kubetoll/internal/ground/spreadsheet"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	ownersFileKey = "owners.file"
	// maxOwnerRows keeps statements small, since each holds its cluster's rows.
	maxOwnerRows = 50_000
)

// ownersReader turns the rows of owners.file into settings.
type ownersReader struct {
	*decoder
	name    string
	columns ownerColumns
	rows    map[string][]model.OwnerRow
	// said is the first row to give a team's account or parent.
	said map[teamDetail]statedIn
}

type teamDetail struct {
	team   string
	column ownerColumn
}

type statedIn struct {
	value string
	row   int
}

// readOwners fills in the rows of owners.file, and what they say of teams that the configuration does not.
func (d *decoder) readOwners(config *model.Config) {
	if config.Owners.File == "" {
		return
	}
	r := ownersReader{decoder: d, name: filepath.Base(config.Owners.File), rows: map[string][]model.OwnerRow{}, said: map[teamDetail]statedIn{}}
	table, err := spreadsheet.Read(config.Owners.File, isOwnersHeader)
	switch {
	case errors.Is(err, spreadsheet.ErrNoHeader):
		err = fmt.Errorf("%s has no header: a row near the top must name the columns Namespace and Team", r.name)
	case len(table) > maxOwnerRows:
		err = fmt.Errorf("%s has more than %d rows: use patterns, such as shop-*", r.name, maxOwnerRows)
	}
	if d.failIf(ownersFileKey, err); err != nil {
		return
	}
	var twice string
	if r.columns, twice = findColumns(table[0]); twice != "" {
		r.blame(table[0].Number, fmt.Errorf("two columns are called %.70q", twice))
	}
	before := len(d.problems)
	for _, row := range table[1:] {
		// A lone cell is a note, a section's title, or a namespace that has no owner yet.
		if row.Filled() > 1 && !isOwnersHeader(row) {
			r.blame(row.Number, r.add(row))
		}
	}
	if len(d.problems) > before {
		return
	} else if len(r.rows) == 0 {
		d.fail(ownersFileKey, "%s gives no namespace a team", r.name)
	}
	for _, namespace := range slices.Sorted(maps.Keys(r.rows)) {
		r.rows[namespace] = r.settle(namespace, r.rows[namespace])
	}
	config.Owners.Rows = r.rows
	r.describeTeams(config)
}

func (r *ownersReader) blame(row int, err error) {
	if err != nil {
		r.fail(ownersFileKey, "%s, row %d: %v", r.name, row, err)
	}
}

var (
	nameSeparators = regexp.MustCompile(`\s*[,;\n]\s*`)
	totalRow       = regexp.MustCompile(`(?i)^(grand |sub)?(total|sum)s?:?$`)
	// Data tools add a fraction to a code that looks like a number, and spreadsheets cut off a long one.
	wholeNumber  = regexp.MustCompile(`^(\d+)\.0$`)
	roundedCode  = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$`)
	formulaError = regexp.MustCompile(`^#(N/A|REF!|NAME\?|VALUE!|DIV/0!|NULL!|NUM!)$`)
)

func (r *ownersReader) add(cells spreadsheet.Row) (err error) {
	text := func(column ownerColumn) string {
		return wholeNumber.ReplaceAllString(r.columns.cell(cells, column).Text, "$1")
	}
	for column := range ownerColumnCount {
		if formulaError.MatchString(text(column)) {
			return fmt.Errorf("a formula gave %s", text(column))
		} else if (column == costCenterColumn || column == accountColumn) && roundedCode.MatchString(text(column)) {
			return fmt.Errorf("%s is a code that was saved as a number: format its column as text", text(column))
		} else if column != namespaceColumn && column != clusterColumn && strings.ContainsFunc(text(column), unicode.IsControl) {
			return fmt.Errorf("%.70q is more than one line of text", text(column))
		}
	}
	row := model.OwnerRow{Row: cells.Number, Team: text(teamColumn), CostCenter: text(costCenterColumn)}
	switch {
	case row.Team == "" && row.CostCenter+text(accountColumn) != "" && !totalRow.MatchString(text(namespaceColumn)):
		return errors.New("it has a cost centre or an account, but no team")
	case row.Team == "":
		return nil
	case text(namespaceColumn) == "":
		return errors.New("it has no namespace: write * for all")
	}
	if err := cmp.Or(r.readTerms(cells, &row), r.note(row, accountColumn, "account", text(accountColumn)), r.note(row, parentColumn, "parent", text(parentColumn))); err != nil {
		return err
	}
	for _, namespace := range nameSeparators.Split(strings.ToLower(text(namespaceColumn)), -1) {
		if why := whyNoNamespace(namespace); why != "" {
			return fmt.Errorf("%.70q is no namespace: %s", namespace, why)
		}
		for _, row.Cluster = range nameSeparators.Split(text(clusterColumn), -1) {
			if row.Cluster == "*" || strings.EqualFold(row.Cluster, "all") {
				row.Cluster = ""
			} else if why := whyNoCluster(row.Cluster); row.Cluster != "" && why != "" {
				return fmt.Errorf("%.70q is no cluster: %s", row.Cluster, why)
			}
			r.rows[namespace] = append(r.rows[namespace], row)
		}
	}
	return nil
}

// readTerms reads when a row applies, and to how much.
func (r *ownersReader) readTerms(cells spreadsheet.Row, row *model.OwnerRow) error {
	from, fromErr := r.columns.day(cells, fromColumn)
	until, untilErr := r.columns.day(cells, untilColumn)
	afterLast, throughErr := r.columns.day(cells, throughColumn)
	if err := cmp.Or(fromErr, untilErr, throughErr); err != nil {
		return err
	}
	if row.From, row.Until = from, cmp.Or(until, afterLast); row.Until != "" && row.Until <= row.From {
		return fmt.Errorf("it ends before it begins on %s", row.From)
	}
	if text := r.columns.cell(cells, percentColumn).Text; text != "" {
		part, err := model.ParseAmount(text)
		if err != nil || part.IsNegative() || part.Unit != "" && part.Unit != model.Percent {
			return fmt.Errorf("%.70q is not a percentage, such as 70%%", text)
		}
		row.Percent = &part.Decimal
	}
	return nil
}

// note keeps what a team can have only one of.
func (r *ownersReader) note(row model.OwnerRow, column ownerColumn, name, value string) error {
	key := teamDetail{row.Team, column}
	if first, said := r.said[key]; !said && value != "" {
		r.said[key] = statedIn{value, row.Row}
	} else if value != "" && value != first.value {
		return fmt.Errorf("team %.70q has the %s %.70q, and in row %d %.70q: a team has one", row.Team, name, value, first.row, first.value)
	}
	return nil
}

// settle checks a namespace's rows that begin together in the same clusters. It drops those that only repeat another.
func (r *ownersReader) settle(namespace string, rows []model.OwnerRow) (settled []model.OwnerRow) {
	order := func(a, b model.OwnerRow) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.From, b.From))
	}
	slices.SortStableFunc(rows, order)
	for len(rows) > 0 {
		end := 1
		for end < len(rows) && order(rows[0], rows[end]) == 0 {
			end++
		}
		parts, err := shareOut(namespace, rows[:end])
		r.blame(rows[end-1].Row, err)
		settled, rows = append(settled, parts...), rows[end:]
	}
	return settled
}

func shareOut(namespace string, rows []model.OwnerRow) (parts []model.OwnerRow, _ error) {
	var sum decimal.Decimal
	for _, row := range rows {
		switch first := rows[0]; {
		case row.Until != first.Until:
			return nil, fmt.Errorf("%s begins as in row %d, and ends on another day", namespace, first.Row)
		case (row.Percent == nil) != (first.Percent == nil), row.Percent == nil && (row.Team != first.Team || row.CostCenter != first.CostCenter):
			return nil, fmt.Errorf("%s has another owner in row %d: give each a Percent, a Cluster or a From", namespace, first.Row)
		case row.Percent != nil && row.Percent.IsPositive():
			parts, sum = append(parts, row), sum.Add(*row.Percent)
		}
	}
	switch {
	case rows[0].Percent == nil:
		return rows[:1], nil
	// A spreadsheet keeps 70% as 0.7. Only the ratios matter.
	case !sum.Equal(decimal.NewFromInt(100)) && !sum.Equal(decimal.NewFromInt(1)):
		return nil, fmt.Errorf("the percentages of %s add up to %s, not 100", namespace, sum)
	case len(parts) > 1 && (namespace == model.Idle || namespace == model.Unmetered):
		return nil, fmt.Errorf("%s can go to one team only", namespace)
	}
	return parts, nil
}

// describeTeams gives a team the cost centre that all its rows agree on. A row keeps one that is not its team's.
func (r *ownersReader) describeTeams(config *model.Config) {
	centres := map[string][]string{}
	for _, rows := range r.rows {
		for _, row := range rows {
			if known := centres[row.Team]; len(known) < 2 && !slices.Contains(known, row.CostCenter) && row.CostCenter != "" {
				centres[row.Team] = append(known, row.CostCenter)
			} else {
				centres[row.Team] = known
			}
		}
	}
	for name, known := range centres {
		team := config.Teams[name]
		if len(known) == 1 {
			team.CostCenter = cmp.Or(team.CostCenter, known[0])
		}
		team.Account = cmp.Or(team.Account, r.said[teamDetail{name, accountColumn}].value)
		if team.Parent = cmp.Or(team.Parent, r.said[teamDetail{name, parentColumn}].value); team == (model.Team{}) {
			continue
		} else if config.Teams == nil {
			config.Teams = map[string]model.Team{}
		}
		config.Teams[name] = team
	}
	for _, rows := range r.rows {
		for i := range rows {
			if rows[i].CostCenter == config.Teams[rows[i].Team].CostCenter {
				rows[i].CostCenter = ""
			}
		}
	}
}

// judgeRows warns of an Until that was meant as the last day.
func (w *warnings) judgeRows(owners *model.Owners) {
	for _, namespace := range slices.Sorted(maps.Keys(owners.Rows)) {
		for rows := owners.Rows[namespace]; len(rows) > 1; rows = rows[1:] {
			if row, next := rows[0], rows[1]; row.Until != "" && row.Cluster == next.Cluster && row.Until.Add(1) == next.From {
				w.add(ownersFileKey, "rows %d and %d leave %s without an owner on %s: Until is the first day that is left out, and a column called Through the last that counts",
					row.Row, next.Row, namespace, row.Until)
			}
		}
	}
}
