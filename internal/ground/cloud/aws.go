package cloud

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/oauth2"
)

// AnyAWSRegion is asked where the region is not known and does not matter.
const AnyAWSRegion = "us-east-1"

// AWS returns the SDK's own settings, with the region and the role if they are given. It connects to nothing.
func AWS(ctx context.Context, region, role string) (aws.Config, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithRetryMaxAttempts(attempts), config.WithLogger(logging.Nop{}))
	if err != nil {
		return settings, fmt.Errorf("read AWS's settings: %w", err)
	}
	if role != "" {
		client := sts.NewFromConfig(settings, func(o *sts.Options) { o.Region = cmp.Or(o.Region, AnyAWSRegion) })
		settings.Credentials = aws.NewCredentialsCache(
			stscreds.NewAssumeRoleProvider(client, role, func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "kubetoll" }),
			func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	}
	return settings, nil
}

// presignedTokens makes tokens of presigned URLs, which end with the credentials that signed them.
func presignedTokens(region, role, prefix string, presign func(context.Context, aws.Config, aws.Credentials) (string, error)) oauth2.TokenSource {
	return tokens(func(ctx context.Context) (*oauth2.Token, error) {
		settings, err := AWS(ctx, region, role)
		if err != nil {
			return nil, err
		}
		credentials, err := settings.Credentials.Retrieve(ctx)
		if err != nil {
			return nil, err
		}
		address, err := presign(ctx, settings, credentials)
		token := &oauth2.Token{AccessToken: prefix + base64.RawURLEncoding.EncodeToString([]byte(address)), Expiry: time.Now().Add(10 * time.Minute)}
		if credentials.CanExpire && credentials.Expires.Before(token.Expiry) {
			token.Expiry = credentials.Expires
		}
		return token, err
	})
}

// eksTokens are those of `aws eks get-token`.
func eksTokens(cluster, region, role string) oauth2.TokenSource {
	return presignedTokens(region, role, "k8s-aws-v1.", func(ctx context.Context, settings aws.Config, _ aws.Credentials) (string, error) {
		client := sts.NewFromConfig(settings, func(o *sts.Options) {
			o.Region = cmp.Or(o.Region, AnyAWSRegion)
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("x-k8s-aws-id", cluster), smithyhttp.SetHeaderValue("X-Amz-Expires", "60"))
		})
		request, err := sts.NewPresignClient(client).PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
		if err != nil {
			return "", err
		}
		return request.URL, nil
	})
}

// MSKTokens are the OAUTHBEARER tokens of MSK's IAM access control. The region is the broker's, or else the SDK's own.
func MSKTokens(brokerHost, role string) oauth2.TokenSource {
	var region string
	if before, _, found := strings.Cut(brokerHost, ".amazonaws.com"); found {
		region = before[strings.LastIndexByte(before, '.')+1:]
	}
	return presignedTokens(region, role, "", func(ctx context.Context, settings aws.Config, credentials aws.Credentials) (string, error) {
		const emptyBodyHash = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
		if settings.Region == "" {
			return "", fmt.Errorf("the broker %s names no region: set AWS_REGION", brokerHost)
		}
		// Only the broker ever sends this request.
		request, err := http.NewRequest(http.MethodGet, "https://kafka."+settings.Region+".amazonaws.com/?Action=kafka-cluster%3AConnect&X-Amz-Expires=900", nil)
		if err != nil {
			return "", err
		}
		address, _, err := v4.NewSigner().PresignHTTP(ctx, credentials, request, emptyBodyHash, "kafka-cluster", settings.Region, time.Now())
		return address + "&User-Agent=kubetoll", err
	})
}
