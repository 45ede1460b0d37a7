package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// HomeAccount is the account of the credentials in Env. An access key here is its account's number.
const HomeAccount = "111111111111"

// Logs is CloudWatch Logs, in every account and region.
type Logs struct {
	// Returned counts the events in all answers.
	Returned atomic.Int64

	now    func() time.Time
	mutex  sync.Mutex
	groups []Group
	events []logEvent
}

// Group is a log group.
type Group struct{ Account, Region, Name string }

// EKS is a cluster's log group in the home account and region.
func EKS(cluster string) Group {
	return Group{HomeAccount, "us-east-1", "/aws/eks/" + cluster + "/cluster"}
}

type logEvent struct {
	group    Group
	ID       string `json:"eventId"`
	Stream   string `json:"logStreamName"`
	Message  string `json:"message"`
	At       int64  `json:"timestamp"`
	Ingested int64  `json:"ingestionTime"`
}

// Put adds an event of a time, which cannot be read before it is so late.
func (l *Logs) Put(group Group, stream, message string, at time.Time, late time.Duration) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !slices.Contains(l.groups, group) {
		l.groups = append(l.groups, group)
	}
	l.events = append(l.events, logEvent{group, strconv.Itoa(len(l.events)), stream, message, at.UnixMilli(), at.Add(late).UnixMilli()})
}

func (l *Logs) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const pageSize = 25
	var question struct {
		LogGroupName, LogGroupNamePrefix, LogStreamNamePrefix, NextToken string
		StartTime, EndTime                                               int64
	}
	_ = json.NewDecoder(r.Body).Decode(&question)
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	scope := strings.Split(credential, "/")
	asked, now := Group{Account: scope[0], Region: scope[2], Name: question.LogGroupName}, l.now().UnixMilli()
	var answer struct {
		Groups    []map[string]string `json:"logGroups,omitempty"`
		Events    []logEvent          `json:"events,omitempty"`
		NextToken string              `json:"nextToken,omitempty"`
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	next, _ := strconv.Atoi(question.NextToken)
	for ; asked.Name == "" && next < len(l.groups) && answer.NextToken == ""; next++ {
		if g := l.groups[next]; g.Account == asked.Account && g.Region == asked.Region && strings.HasPrefix(g.Name, question.LogGroupNamePrefix) {
			answer.Groups = []map[string]string{{"logGroupName": g.Name, "arn": fmt.Sprintf("arn:aws:logs:%s:%s:log-group:%s:*", g.Region, g.Account, g.Name)}}
			answer.NextToken = strconv.Itoa(next + 1)
		}
	}
	for ; asked.Name != "" && next < len(l.events) && answer.NextToken == ""; next++ {
		e := l.events[next]
		if e.group != asked || e.At < question.StartTime || e.At > question.EndTime || e.Ingested > now || !strings.HasPrefix(e.Stream, question.LogStreamNamePrefix) {
			continue
		}
		if answer.Events = append(answer.Events, e); len(answer.Events) == pageSize {
			answer.NextToken = strconv.Itoa(next + 1)
		}
	}
	l.Returned.Add(int64(len(answer.Events)))
	_ = json.NewEncoder(w).Encode(answer)
}

// assumeRole is STS.
func assumeRole(w http.ResponseWriter, r *http.Request) {
	_, _ = fmt.Fprintf(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>none</SecretAccessKey>"+
		"<SessionToken>none</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>",
		strings.Split(r.FormValue("RoleArn"), ":")[4])
}
