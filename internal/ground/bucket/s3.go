package bucket

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/kubetoll/kubetoll/internal/ground/cloud"
	"github.com/kubetoll/kubetoll/internal/model"
)

type s3Bucket struct {
	model.BucketParts
	client *s3.Client
	// region is the bucket's, once S3 has said that it is not the client's.
	region atomic.Pointer[string]
}

func openS3(ctx context.Context, parts model.BucketParts, role string) (Bucket, error) {
	settings, err := cloud.AWS(ctx, "", role)
	if err != nil {
		return nil, err
	}
	return &s3Bucket{BucketParts: parts, client: s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, cloud.AnyAWSRegion)
		// Other stores that speak S3 seldom have a host name for each bucket.
		o.UsePathStyle = o.BaseEndpoint != nil
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})}, nil
}

// inRegion repeats a call that S3 answers with the bucket's own region.
func inRegion[Output any](b *s3Bucket, call func(func(*s3.Options)) (Output, error)) (Output, error) {
	there := func(o *s3.Options) { o.Region = cmp.Or(valueOf(b.region.Load()), o.Region) }
	asked := cmp.Or(valueOf(b.region.Load()), b.client.Options().Region)
	output, err := call(there)
	if answer, ok := errors.AsType[*awshttp.ResponseError](err); ok && answer.Response.Response != nil {
		if region := answer.Response.Header.Get("X-Amz-Bucket-Region"); region != "" && region != asked {
			b.region.Store(&region)
			return call(there)
		}
	}
	return output, err
}

func (b *s3Bucket) List(ctx context.Context, at Cursor) (page Page, err error) {
	input := s3.ListObjectsV2Input{Bucket: &b.Bucket, Prefix: optional(b.Prefix), ContinuationToken: optional(at.Token)}
	if isDirectoryBucket := strings.HasSuffix(b.Bucket, "--x-s3"); !isDirectoryBucket {
		input.StartAfter = optional(at.From)
	}
	output, err := inRegion(b, func(option func(*s3.Options)) (*s3.ListObjectsV2Output, error) {
		return b.client.ListObjectsV2(ctx, &input, option)
	})
	if err != nil {
		return page, cloud.Explain(err, "s3:ListBucket")
	}
	for _, o := range output.Contents {
		page.Objects = append(page.Objects, Object{Key: valueOf(o.Key), Size: valueOf(o.Size), Modified: valueOf(o.LastModified), Version: valueOf(o.ETag)})
	}
	page.Next = valueOf(output.NextContinuationToken)
	return page, nil
}

func (b *s3Bucket) Read(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	input := s3.GetObjectInput{Bucket: &b.Bucket, Key: &key}
	if offset > 0 {
		input.Range = optional(rangeFrom(offset))
	}
	output, err := inRegion(b, func(option func(*s3.Options)) (*s3.GetObjectOutput, error) {
		return b.client.GetObject(ctx, &input, option)
	})
	if err != nil {
		return nil, cloud.Explain(err, "s3:GetObject, and kms:Decrypt if it has a key of its own")
	}
	return output.Body, nil
}
