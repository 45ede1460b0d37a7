package metrics

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	queryTimeout   = 3 * time.Minute
	maxAnswerBytes = 1 << 30
)

// series is one element of a query's result. An instant vector's has no Values.
type series struct {
	Metric map[string]string
	Values []point
}

type point struct {
	at    model.Micros
	value float64
}

// UnmarshalJSON reads [1798173213.61,"42"].
func (p *point) UnmarshalJSON(text []byte) error {
	stamp, value, _ := bytes.Cut(bytes.Trim(text, "[] \n\t\r"), []byte(","))
	seconds, stampErr := strconv.ParseFloat(string(bytes.TrimSpace(stamp)), 64)
	var valueErr error
	p.at = epochTime(seconds)
	if p.value, valueErr = strconv.ParseFloat(string(bytes.Trim(value, "\" \n\t\r")), 64); stampErr != nil || valueErr != nil {
		return errors.New("a sample is not a time and a number")
	}
	return nil
}

// query runs an instant query and passes each series of the result to visit.
func (p Prometheus) query(ctx context.Context, query string, at model.Micros, visit func(*series) error) error {
	base, err := url.Parse(p.URL)
	if err != nil || base.Host == "" {
		return errors.New("the Prometheus URL should read like http://prometheus:9090")
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	form := url.Values{"query": {query}, "time": {at.Time().Format(time.RFC3339Nano)}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, base.JoinPath("api/v1/query").String(), strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	maps.Copy(request.Header, p.Header)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := cmp.Or(p.Client, http.DefaultClient).Do(request)
	if err != nil {
		return fmt.Errorf("query Prometheus: %w", err)
	}
	defer response.Body.Close()
	if err := readAnswer(response, visit); err != nil {
		return fmt.Errorf("query Prometheus at %s: %w", base.Redacted(), err)
	}
	return nil
}

func readAnswer(response *http.Response, visit func(*series) error) error {
	answer := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes))
	if response.StatusCode != http.StatusOK {
		var failure struct{ Error string }
		if answer.Decode(&failure) != nil || failure.Error == "" {
			return errors.New(response.Status)
		}
		return fmt.Errorf("%s: %.300s", response.Status, failure.Error)
	}
	// The result is read a series at a time. Only keys and fixed words come before it.
	for {
		token, err := answer.Token()
		if err != nil {
			return errors.New("the answer is not that of Prometheus's query API")
		}
		if token == "result" {
			break
		}
	}
	if _, err := answer.Token(); err != nil {
		return err
	}
	for answer.More() {
		var next series
		if err := answer.Decode(&next); err != nil {
			return err
		}
		if err := visit(&next); err != nil {
			return err
		}
	}
	if _, err := answer.Token(); err != nil {
		return fmt.Errorf("the answer is cut off: %w", err)
	}
	return nil
}
