package console

import "strconv"

const rowsPerPage = 50

// pager says which part of a long table is shown. First and Last count from 1.
type pager struct {
	First, Last, Total  int64
	Key, Previous, Next string
}

func paginate[Row any](v *visit, rows []Row) ([]Row, pager) {
	return paginateBy(v, "page", rowsPerPage, rows)
}

// paginateBy reads the page's number under a key. It takes one that is out of range, or no number, for the nearest page.
func paginateBy[Row any](v *visit, key string, size int, rows []Row) ([]Row, pager) {
	pages := max(1, (len(rows)+size-1)/size)
	number, _ := strconv.Atoi(v.query.Get(key))
	number = min(max(number, 1), pages)
	first, end := (number-1)*size, min(number*size, len(rows))
	p := pager{Key: key, First: int64(first + 1), Last: int64(end), Total: int64(len(rows))}
	if number > 1 {
		p.Previous = v.Here(key, strconv.Itoa(number-1))
	}
	if number < pages {
		p.Next = v.Here(key, strconv.Itoa(number+1))
	}
	return rows[first:end], p
}
