package bucket

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/kubetoll/kubetoll/internal/ground/cloud"
	"github.com/kubetoll/kubetoll/internal/model"
)

const azureRights = "the role Storage Blob Data Reader"

type azureBucket struct {
	model.BucketParts
	client *container.Client
}

// openAzure uses the connection string only if it is the account's.
func openAzure(parts model.BucketParts, connection string) (Bucket, error) {
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{PerCallPolicies: []policy.Policy{startFrom{}}}}
	if strings.Contains(connection+";", "AccountName="+parts.Account+";") || strings.Contains(connection, "://"+parts.Account+".") {
		client, err := container.NewClientFromConnectionString(connection, parts.Bucket, options)
		if err != nil {
			return nil, errors.New("AZURE_STORAGE_CONNECTION_STRING is malformed") // The SDK's error may quote it.
		}
		return azureBucket{parts, client}, nil
	}
	credential, err := cloud.Azure()
	if err != nil {
		return nil, err
	}
	host := parts.Account
	if !strings.Contains(host, ".") {
		host += ".blob.core.windows.net"
	}
	client, err := container.NewClient("https://"+host+"/"+parts.Bucket, credential, options)
	return azureBucket{parts, client}, err
}

// startFrom sends the option that this version of the SDK drops from a listing. The versions that send it bring Apache Arrow.
type startFrom struct{}

func (startFrom) Do(request *policy.Request) (*http.Response, error) {
	if from, _ := request.Raw().Context().Value(startFrom{}).(string); from != "" {
		request.Raw().URL.RawQuery += "&startFrom=" + strings.ReplaceAll(url.QueryEscape(from), "+", "%20")
	}
	return request.Next()
}

func (b azureBucket) List(ctx context.Context, at Cursor) (page Page, err error) {
	output, err := b.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: optional(b.Prefix), Marker: optional(at.Token)}).
		NextPage(context.WithValue(ctx, startFrom{}, at.From))
	if err != nil {
		return page, cloud.Explain(err, azureRights)
	}
	for _, item := range valueOf(output.Segment).BlobItems {
		p := valueOf(item.Properties)
		object := Object{Key: valueOf(item.Name), Size: valueOf(p.ContentLength), Modified: valueOf(p.LastModified), Version: string(valueOf(p.ETag))}
		if object.Grows = valueOf(p.BlobType) == blob.BlobTypeAppendBlob; object.Grows {
			object.Version = valueOf(p.CreationTime).UTC().Format(time.RFC3339)
		}
		page.Objects = append(page.Objects, object)
	}
	page.Next = valueOf(output.NextMarker)
	return page, nil
}

func (b azureBucket) Read(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	output, err := b.client.NewBlobClient(key).DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: offset}})
	if err != nil {
		return nil, cloud.Explain(err, azureRights)
	}
	return output.Body, nil
}
