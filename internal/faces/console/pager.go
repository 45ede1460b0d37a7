package console

import "strconv"

const rowsPerPage = 50

// pager says which part of a long table is shown. First and Last count from 1.
type pager struct {
	First, Last, Total int64
	Previous, Next     string
}

// paginate takes a page number that is out of range, or no number, for the nearest page.
func paginate[Row any](v *visit, rows []Row) ([]Row, pager) {
	pages := max(1, (len(rows)+rowsPerPage-1)/rowsPerPage)
	number, _ := strconv.Atoi(v.query.Get("page"))
	number = min(max(number, 1), pages)
	first, end := (number-1)*rowsPerPage, min(number*rowsPerPage, len(rows))
	p := pager{First: int64(first + 1), Last: int64(end), Total: int64(len(rows))}
	if number > 1 {
		p.Previous = v.Here("page", strconv.Itoa(number-1))
	}
	if number < pages {
		p.Next = v.Here("page", strconv.Itoa(number+1))
	}
	return rows[first:end], p
}
