package finance

import "context"

// MonthEnd makes one pass of KeepBooks.
func (s *Service) MonthEnd(ctx context.Context) (overdue int, err error) {
	m := monthEnd{Service: s}
	err = m.pass(ctx)
	return len(m.refused), err
}
