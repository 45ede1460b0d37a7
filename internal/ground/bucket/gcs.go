package bucket

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/kubetoll/kubetoll/internal/ground/cloud"
	"github.com/kubetoll/kubetoll/internal/model"
)

const gcsRights = "roles/storage.objectViewer"

type gcsBucket struct {
	model.BucketParts
	api *cloud.GoogleAPI
}

func openGCS(parts model.BucketParts, emulator string) Bucket {
	return gcsBucket{parts, cloud.Google("storage.googleapis.com", emulator)}
}

func (b gcsBucket) List(ctx context.Context, at Cursor) (page Page, err error) {
	query := url.Values{"fields": {"nextPageToken,items(name,size,updated,generation)"}, "maxResults": {"1000"}}
	for name, value := range map[string]string{"prefix": b.Prefix, "startOffset": at.From, "pageToken": at.Token} {
		if value != "" {
			query.Set(name, value)
		}
	}
	var answer struct {
		NextPageToken string
		Items         []struct {
			Name, Generation string
			Size             int64 `json:",string"`
			Updated          time.Time
		}
	}
	if err := b.api.Call(ctx, "/storage/v1/b/"+b.Bucket+"/o?"+query.Encode(), nil, &answer); err != nil {
		return page, cloud.Explain(err, gcsRights)
	}
	for _, o := range answer.Items {
		page.Objects = append(page.Objects, Object{Key: o.Name, Size: o.Size, Modified: o.Updated, Version: o.Generation})
	}
	page.Next = answer.NextPageToken
	return page, nil
}

func (b gcsBucket) Read(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	// Without this, Google unpacks what was stored with that encoding.
	header := http.Header{"Accept-Encoding": {"gzip"}}
	if offset > 0 {
		header.Set("Range", rangeFrom(offset))
	}
	content, err := b.api.Open(ctx, "/storage/v1/b/"+b.Bucket+"/o/"+url.PathEscape(key)+"?alt=media", header, nil)
	return content, cloud.Explain(err, gcsRights)
}
