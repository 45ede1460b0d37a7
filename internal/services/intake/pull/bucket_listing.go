package pull

import (
	"context"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/bucket"
)

// listing goes through a bucket's keys. Sinks file their objects in series by date, one for each cluster or log, so
// where a page ends in an old key, the listing leaps to that series' recent ones. It still meets every series.
type listing struct {
	bucket bucket.Bucket
	prefix string
	// horizon is the first day that must be listed. It is zero for all.
	horizon time.Time

	listed int64
	took   time.Duration
}

func (l *listing) pages(ctx context.Context) iter.Seq2[[]bucket.Object, error] {
	return func(yield func([]bucket.Object, error) bool) {
		// at is where the listing would go on without a leap.
		var (
			at   bucket.Cursor
			leap string
		)
		for {
			from := at
			if leap != "" {
				from = bucket.Cursor{From: leap}
			}
			page, err := l.list(ctx, from)
			if err != nil {
				yield(nil, fmt.Errorf("list the objects: %w", err))
				return
			}
			if len(page.Objects) > 0 && page.Objects[0].Key < from.From {
				// This store cannot leap, and has started again.
				l.horizon = time.Time{}
				if leap != "" {
					leap = ""
					continue
				}
			}
			if at, leap = (bucket.Cursor{From: from.From, Token: page.Next}), ""; len(page.Objects) > 0 {
				leap = l.leapFrom(page.Objects[len(page.Objects)-1].Key)
			}
			if !yield(page.Objects, nil) || page.Next == "" {
				return
			}
		}
	}
}

func (l *listing) list(ctx context.Context, at bucket.Cursor) (bucket.Page, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	began := time.Now()
	page, err := l.bucket.List(ctx, at)
	l.listed, l.took = l.listed+int64(len(page.Objects)), l.took+time.Since(began)
	return page, err
}

// keyDate matches 2026/11/05, 2026-11-05, 20261105 and y=2026/m=11/d=05.
var keyDate = regexp.MustCompile(`(20\d\d)([-_./]|/[A-Za-z]+=|)(0[1-9]|1[0-2])([-_./]|/[A-Za-z]+=|)(0[1-9]|[12]\d|3[01])`)

// leapFrom returns where the key's series reaches the horizon, or nothing if the key is recent or has no date.
func (l *listing) leapFrom(key string) string {
	isDigit := func(at int) bool { return at >= 0 && at < len(key) && key[at]-'0' <= 9 }
	// A date within a folder's name, as in prod-20240101/, makes no series.
	inFolderName := func(at int) bool {
		return at > 0 && key[at-1] != '/' && key[at-1] != '=' && strings.Contains(key[at:], "/")
	}
	// The last date counts, unless it repeats the folders' in the file's name.
	var date, leap string
	for _, m := range keyDate.FindAllStringSubmatchIndex(key, -1) {
		part := func(n int) string { return key[m[2*n]:m[2*n+1]] }
		if isDigit(m[0]-1) || isDigit(m[1]) || inFolderName(m[0]) || m[1] <= len(l.prefix) || (part(2) == "") != (part(4) == "") || date == part(1)+part(3)+part(5) {
			continue
		}
		date = part(1) + part(3) + part(5)
		leap = fmt.Sprintf("%s%04d%s%02d%s%02d", key[:m[0]], l.horizon.Year(), part(2), l.horizon.Month(), part(4), l.horizon.Day())
	}
	if leap <= key {
		return ""
	}
	return leap
}
