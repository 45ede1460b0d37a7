package pull_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
	"github.com/kubetoll/kubetoll/internal/services/intake/pull"
	"github.com/kubetoll/kubetoll/internal/testbed/provider"
)

func packed(content []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(content)
	_ = w.Close()
	return out.Bytes()
}

// large puts empty lines before and after content, so that it is streamed.
func large(content []byte) []byte {
	padding := bytes.Repeat([]byte("\n"), pull.SmallObjectBytes/2)
	return slices.Concat(content[:bytes.IndexByte(content, '\n')], padding, content, padding)
}

func TestEachObjectIsFetchedOnce(t *testing.T) {
	r := newRig(t)
	objects, at := r.cloud.Objects, r.now()
	objects.PageSize = 2
	for _, url := range []model.BucketURL{provider.S3, provider.GCS, provider.Blob} {
		name := url.Parts().Scheme
		r.configure(model.Source{Bucket: url + model.BucketURL(name+"/"), Cluster: name})
		pulled := func(requests int, put map[string][]byte) {
			t.Helper()
			var size int64
			for key, content := range put {
				objects.Put(name+"/"+key, content)
				size += int64(len(content))
			}
			objects.Fetched.Store(0)
			r.Must(r.once())
			r.Expect("SELECT count() FROM requests WHERE cluster = '"+name+"'", fmt.Sprint(requests))
			if fetched := objects.Fetched.Load(); fetched != size {
				t.Errorf("%s: %d bytes were fetched, and %d are new", name, fetched, size)
			}
		}
		objects.Put(name+"-other/a.log", provider.Lines(provider.Event, 9000, 9001, at))
		pulled(130, map[string][]byte{
			"m.log.gz": packed(provider.Lines(provider.Event, 0, 10, at)), "n +&=%ü?.log": provider.Lines(provider.Event, 5, 30, at),
			"large.log": large(provider.Lines(provider.Event, 1000, 1100, at)), "folder/": nil, "aws-logs-write-test": []byte("Permission Check Successful"),
		})
		pulled(130, nil)
		// One sorts before all that was read, and one is replaced.
		pulled(142, map[string][]byte{"a.log": provider.Lines(provider.Event, 30, 32, at), "m.log.gz": packed(provider.Lines(provider.Event, 40, 50, at))})
		r.Expect("SELECT count() FROM reject_facts WHERE place LIKE '"+name+"%'", "0")
		pulled(143, map[string][]byte{"b.gz": packed(provider.Lines(provider.Event, 0, 20, at))[:60], "c.log": provider.Lines(provider.Event, 60, 61, at)})
		pulled(143, nil)
		r.Expect("SELECT count() > 0 FROM reject_facts WHERE place LIKE '"+string(url)+name+"/b.gz%'", "1")
	}
}

func TestAnAppendBlobIsReadFromItsLastWholeLine(t *testing.T) {
	r := newRig(t, model.Source{Bucket: provider.Blob})
	lines := append(provider.Lines(provider.AKSEntry("east"), 0, 5, r.now()), provider.Lines(provider.AKSEntry("east"), 5, 9, r.now())...)
	line := len(lines) / 9
	from := 0
	for _, step := range []struct{ to, requests, fetched int }{
		{2*line + 9, 2, 2*line + 9}, {3*line - 1, 3, line - 1}, {3*line + 5, 3, 6}, {9 * line, 9, 6 * line},
	} {
		r.cloud.Objects.Append("resourceId=/SUBSCRIPTIONS/AB12/y=2025/m=03/d=20/h=12/m=00/PT1H.json", lines[from:step.to])
		r.cloud.Objects.Fetched.Store(0)
		r.pulled(fmt.Sprint("east=", step.requests))
		if from = step.to; r.cloud.Objects.Fetched.Load() != int64(step.fetched) {
			t.Errorf("%+v: %d bytes were fetched", step, r.cloud.Objects.Fetched.Load())
		}
	}
	r.Expect("SELECT place, reason FROM reject_facts", "")
}

func TestAPollLeapsOverOldKeys(t *testing.T) {
	const series, perSeries = 3, pull.SmallPrefix/3 + 1
	r := newRig(t)
	objects, requests := r.cloud.Objects, 0
	objects.PageSize = 200
	for _, c := range []struct {
		url model.BucketURL
		// layout is that of time.Format.
		layout            string
		cannotLeap, whole bool
	}{
		{url: provider.S3 + "firehose/", layout: "2006/01/02/15/audit-2006-01-02-15-04.gz"},
		{url: provider.GCS + "sink/", layout: "2006/01/02/15:04:05_S.json"},
		{url: provider.Blob + "aks/", layout: "y=2006/m=01/d=02/h=15/m=04/PTH.json"},
		{url: provider.Blob + "old-api/", layout: "y=2006/m=01/d=02/h=15/m=04/PTH.json", cannotLeap: true, whole: true},
		{url: provider.S3 + "undated/", layout: "0415_02x01", whole: true},
	} {
		key := func(s int, age time.Duration) string {
			return fmt.Sprintf("%sprod-2024010%d/%s", c.url.Parts().Prefix, s+1, r.now().Add(-age).Format(c.layout))
		}
		put := func(key string) {
			objects.Put(key, provider.Lines(provider.Event, requests, requests+1, r.now()))
			requests++
		}
		for i := range series * perSeries {
			objects.Put(key(i%series, time.Duration(100+i/series)*time.Hour), nil)
		}
		objects.CannotLeap = c.cannotLeap
		r.configure(model.Source{Bucket: c.url, Cluster: "prod"})
		r.Must(r.once())

		r.pass(time.Minute)
		for s := range series + 1 {
			put(key(s, 0))
			put(key(s, 30*time.Hour))
		}
		objects.Listed.Store(0)
		r.pulled(fmt.Sprint("prod=", requests))
		if listed := int(objects.Listed.Load()); c.whole != (listed > (series+1)*objects.PageSize) || listed > 2*series*perSeries {
			t.Errorf("%s: %d keys were listed", c.url, listed)
		}

		if c.url.Parts().Scheme == "gs" { // What is filed under a day long past is found by the next day.
			put(key(1, 200*time.Hour+time.Minute))
			r.pass(25 * time.Hour)
			r.pulled(fmt.Sprint("prod=", requests))
		}
	}
}
