package cloud

import (
	"context"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"golang.org/x/oauth2"
)

// Azure returns the default chain. It connects to nothing.
func Azure() (azcore.TokenCredential, error) {
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, fmt.Errorf("find Azure's credentials: %w", err)
	}
	return credential, nil
}

// EntraTokens are Entra ID's tokens for a resource, such as https://NAMESPACE.servicebus.windows.net.
func EntraTokens(resource string) oauth2.TokenSource {
	return tokens(func(ctx context.Context) (*oauth2.Token, error) {
		credential, err := Azure()
		if err != nil {
			return nil, err
		}
		token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{resource + "/.default"}})
		return &oauth2.Token{AccessToken: token.Token, Expiry: token.ExpiresOn}, err
	})
}
