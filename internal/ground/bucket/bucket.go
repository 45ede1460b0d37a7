// Package bucket lists and reads the objects under a prefix of S3, Google Cloud Storage or Azure Blob Storage.
package bucket

import (
	"context"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

// Bucket is safe for concurrent use. Its errors say what to do, and cloud.IsNotFound knows them.
type Bucket interface {
	// List returns a page of objects, sorted by key in all but S3's directory buckets. Any page may be empty.
	List(ctx context.Context, at Cursor) (Page, error)
	// Read returns an object's bytes as they are stored, from an offset on.
	Read(ctx context.Context, key string, offset int64) (io.ReadCloser, error)
}

// Cursor is a place in a listing. The zero value is its start.
type Cursor struct {
	// From asks to leave out the keys that sort before it. A store may ignore that.
	From string
	// Token is a page's Next, and holds only with the same From.
	Token string
}

// Page is a part of a listing.
type Page struct {
	Objects []Object
	// Next is empty on the last page.
	Next string
}

// Object is one stored file.
type Object struct {
	// Key includes the prefix.
	Key      string
	Size     int64
	Modified time.Time
	// Version changes when the object is replaced, but not when it Grows.
	Version string
	// Grows is set for Azure's append blobs.
	Grows bool
}

// Options are what a URL does not say.
type Options struct {
	// Role is an AWS role to assume, or empty.
	Role string
	// Getenv gives STORAGE_EMULATOR_HOST and AZURE_STORAGE_CONNECTION_STRING.
	Getenv func(string) string
}

// Open prepares to read with the provider's default credentials. It connects to nothing.
func Open(ctx context.Context, url model.BucketURL, options Options) (Bucket, error) {
	switch parts := url.Parts(); parts.Scheme {
	case "s3":
		return openS3(ctx, parts, options.Role)
	case "gs":
		return openGCS(parts, options.Getenv("STORAGE_EMULATOR_HOST")), nil
	case "azblob":
		return openAzure(parts, options.Getenv("AZURE_STORAGE_CONNECTION_STRING"))
	}
	return nil, url.UnmarshalText([]byte(url))
}

// All yields every object, or ends with an error.
func All(ctx context.Context, b Bucket) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		for at, more := (Cursor{}), true; more; {
			page, err := b.List(ctx, at)
			if err != nil {
				yield(Object{}, err)
				return
			}
			for _, object := range page.Objects {
				if !yield(object, nil) {
					return
				}
			}
			at.Token, more = page.Next, page.Next != ""
		}
	}
}

func rangeFrom(offset int64) string { return fmt.Sprintf("bytes=%d-", offset) }

// optional is nil for the empty text.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// valueOf reads a field that an SDK may leave nil.
func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
