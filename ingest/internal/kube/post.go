package kube

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
)

// Post sends body to the Server. An answer other than 2xx is a StatusError, and comes with its headers.
func (c *Client) Post(ctx context.Context, header http.Header, body []byte) (http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.Server, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	message, _ := io.ReadAll(io.LimitReader(response.Body, 1<<12)) // The status is what counts.
	if response.StatusCode/100 == 2 {
		return response.Header, nil
	}
	return response.Header, &StatusError{response.StatusCode, strings.TrimSpace(string(message))}
}
