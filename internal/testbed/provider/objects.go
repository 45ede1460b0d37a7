package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Objects is one bucket, which answers as S3, Cloud Storage and Blob Storage do.
type Objects struct {
	PageSize int
	// CannotLeap ignores where a listing is asked to start, as older versions of Azure's API do.
	CannotLeap bool
	// Listed counts the keys in all listings, and Fetched the bytes that were asked for from memory.
	Listed, Fetched atomic.Int64

	now    func() time.Time
	mutex  sync.Mutex
	stored map[string]*object
	// sorted is nil after a change.
	sorted   []string
	versions int64
}

type object struct {
	content []byte
	// path is a file that holds the content.
	path          string
	size, version int64
	modified      time.Time
	grows         bool
}

// Put makes or replaces an object.
func (o *Objects) Put(key string, content []byte) {
	o.put(key, &object{content: content, size: int64(len(content))})
}

// PutFile is Put for content that is too large for memory.
func (o *Objects) PutFile(key, path string, size int64) { o.put(key, &object{path: path, size: size}) }

// Append makes or lengthens one of Azure's append blobs.
func (o *Objects) Append(key string, content []byte) {
	o.put(key, &object{content: content, size: int64(len(content)), grows: true})
}

func (o *Objects) put(key string, next *object) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if last := o.stored[key]; last != nil && next.grows {
		next.content, next.size = slices.Concat(last.content, next.content), last.size+next.size
	}
	o.versions++
	next.version, next.modified = o.versions, o.now().UTC()
	o.stored[key], o.sorted = next, nil
}

func (o *Objects) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	root := "/audit"
	if isGoogle(r) {
		root = "/storage/v1/b/audit/o"
	} else if isAzure(r) {
		root = "/" + AzureAccount + root
	}
	key, found := strings.CutPrefix(r.URL.Path, root)
	if key = strings.TrimPrefix(key, "/"); found && key == "" {
		o.list(w, r)
		return
	}
	o.mutex.Lock()
	stored := o.stored[key]
	o.mutex.Unlock()
	w.Header().Set("Content-Type", "application/octet-stream")
	switch span := cmp.Or(r.Header.Get("X-Ms-Range"), r.Header.Get("Range")); {
	case !found || stored == nil:
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	case stored.path != "":
		http.ServeFile(w, r, stored.path)
	default:
		var from int64
		_, _ = fmt.Sscanf(span, "bytes=%d-", &from)
		o.Fetched.Add(stored.size - from)
		r.Header.Set("Range", span)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(stored.content))
	}
}

func (o *Objects) list(w http.ResponseWriter, r *http.Request) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.sorted == nil {
		o.sorted = slices.Sorted(maps.Keys(o.stored))
	}
	query := r.URL.Query()
	// A token is the first key of its page.
	prefix, from, token := query.Get("prefix"), "", query.Get("continuation-token")+query.Get("pageToken")+query.Get("marker")
	if after := query.Get("start-after"); !o.CannotLeap && after != "" {
		from = after + "\x00"
	} else if !o.CannotLeap {
		from = query.Get("startOffset") + query.Get("startFrom")
	}
	first, _ := slices.BinarySearch(o.sorted, max(prefix, from, token))
	var keys []string
	for token = ""; token == "" && first < len(o.sorted) && strings.HasPrefix(o.sorted[first], prefix); first++ {
		if len(keys) < o.PageSize {
			keys = append(keys, o.sorted[first])
		} else {
			token = o.sorted[first]
		}
	}
	o.Listed.Add(int64(len(keys)))
	switch {
	case isGoogle(r):
		o.listAsGoogle(w, keys, token)
	case isAzure(r):
		o.listAsAzure(w, keys, token)
	default:
		o.listAsS3(w, keys, token)
	}
}

func (o *Objects) listAsS3(w io.Writer, keys []string, token string) {
	page := []byte("<ListBucketResult>")
	for _, key := range keys {
		s := o.stored[key]
		page = fmt.Appendf(page, "<Contents><Key>%s</Key><Size>%d</Size><ETag>%d</ETag><LastModified>%s</LastModified></Contents>",
			html.EscapeString(key), s.size, s.version, s.modified.Format(time.RFC3339))
	}
	_, _ = fmt.Fprintf(w, "%s<NextContinuationToken>%s</NextContinuationToken></ListBucketResult>", page, html.EscapeString(token))
}

func (o *Objects) listAsGoogle(w io.Writer, keys []string, token string) {
	var items []map[string]string
	for _, key := range keys {
		s := o.stored[key]
		items = append(items, map[string]string{
			"name": key, "size": strconv.FormatInt(s.size, 10), "generation": strconv.FormatInt(s.version, 10), "updated": s.modified.Format(time.RFC3339),
		})
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"items": items, "nextPageToken": token})
}

func (o *Objects) listAsAzure(w io.Writer, keys []string, token string) {
	page := []byte("<EnumerationResults><Blobs>")
	for _, key := range keys {
		s, kind := o.stored[key], "BlockBlob"
		if s.grows {
			kind = "AppendBlob"
		}
		page = fmt.Appendf(page, "<Blob><Name>%s</Name><Properties><Content-Length>%d</Content-Length><Etag>%d</Etag><BlobType>%s</BlobType>"+
			"<Creation-Time>Sat, 01 Mar 2025 00:00:00 GMT</Creation-Time><Last-Modified>%s</Last-Modified></Properties></Blob>",
			html.EscapeString(key), s.size, s.version, kind, s.modified.Format(http.TimeFormat))
	}
	_, _ = fmt.Fprintf(w, "%s</Blobs><NextMarker>%s</NextMarker></EnumerationResults>", page, html.EscapeString(token))
}
