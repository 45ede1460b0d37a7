//go:build long

package usage

import "testing"

func TestTheErrorDoesNotGrowOver35DaysInAnyOrder(t *testing.T) { simulate(t, 35, 4) }
