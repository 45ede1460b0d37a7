package pull

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"golang.org/x/time/rate"

	"github.com/kubetoll/kubetoll/internal/ground/cloud"
	"github.com/kubetoll/kubetoll/internal/model"
)

const (
	auditStreams = "kube-apiserver-audit"
	// callsPerSecond is the lowest of AWS's quotas for FilterLogEvents in an account and region.
	callsPerSecond = 5
	millisecond    = model.Second / 1000

	// CloudWatch can be asked only by event time, and events appear late. Reading the whole overlap at each poll
	// would pass the quota, so each instant is read three times: at once, and at these ages.
	secondReading, lastReading = 10 * model.Minute, 75 * model.Minute
	// The later readings wait until they have this much to read.
	leastStretch = 5 * model.Minute
	// An event that was ingested this long before a reading was in it.
	surelyVisible = 5 * model.Minute
)

type cloudWatch struct {
	*job
	gatherer *gatherer
	regions  []*region
}

type region struct {
	name   string
	client *logs.Client
	quota  *rate.Limiter
}

type logGroup struct {
	*region
	types.LogGroup
	// origin is nil if the group is not one of EKS.
	origin *model.Origin
}

func openCloudWatch(ctx context.Context, j *job) (reader, error) {
	c, regions := &cloudWatch{job: j, gatherer: newGatherer(j)}, j.source.CloudWatch.Regions
	if len(regions) == 0 {
		regions = []string{""}
	}
	for _, name := range regions {
		settings, err := cloud.AWS(ctx, name, j.source.CloudWatch.Role)
		if err != nil {
			return nil, err
		}
		if settings.Region == "" {
			return nil, errors.New("no region is known: give `regions`, or set AWS_REGION")
		}
		c.regions = append(c.regions, &region{settings.Region, logs.NewFromConfig(settings), rate.NewLimiter(j.logsQuota, callsPerSecond)})
	}
	return c, nil
}

func (c *cloudWatch) close() {}

func (c *cloudWatch) read(ctx context.Context, now model.Micros) (pass, error) {
	checkpoints, err := c.checkpoints(ctx, c.shelf)
	if err != nil {
		return pass{}, err
	}
	var (
		groups   []logGroup
		failures []error
	)
	for _, r := range c.regions {
		found, err := r.groups(ctx, c.source.CloudWatch.LogGroups)
		if groups = append(groups, found...); err != nil {
			failures = append(failures, fmt.Errorf("list the log groups in %s: %w", r.name, cloud.Explain(err, "logs:DescribeLogGroups")))
		}
	}
	// Naming them in the order of the listing gives the same names on every installation.
	for _, group := range groups {
		if group.origin != nil {
			if _, err := c.Writer.ClusterOf(ctx, *group.origin); err != nil {
				return pass{}, err
			}
		}
	}
	err = readAll(ctx, c.gatherer, groups, func(group logGroup) error {
		// A group that is gone has nothing more to give.
		if err := c.readGroup(ctx, group, checkpoints, now.Floor(millisecond)); err != nil && !cloud.IsNotFound(err) {
			return fmt.Errorf("%s in %s: %w", *group.LogGroupName, group.name, cloud.Explain(err, "logs:FilterLogEvents"))
		}
		return nil
	})
	done := pass{lateness: lastReading + leastStretch}
	if len(groups) == 0 {
		done.warning = "no log group matches: check the pattern and the region, and that the clusters' audit logs are on"
	}
	return done, errors.Join(firstFailures(failures), err)
}

func (r *region) groups(ctx context.Context, pattern string) (groups []logGroup, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var input logs.DescribeLogGroupsInput
	if prefix := pattern[:strings.IndexAny(pattern+"*", "*?")]; prefix != "" {
		input.LogGroupNamePrefix = &prefix
	}
	for pages := logs.NewDescribeLogGroupsPaginator(r.client, &input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return groups, err
		}
		for _, found := range page.LogGroups {
			if !model.MatchGlob(pattern, aws.ToString(found.LogGroupName)) {
				continue
			}
			group := logGroup{region: r, LogGroup: found}
			if origin, err := model.ParseOrigin(aws.ToString(found.Arn)); err == nil {
				group.origin = &origin
			}
			groups = append(groups, group)
		}
	}
	return groups, nil
}

// readGroup moves each of a group's three readings on, the last first, so that a backlog is read only once.
func (c *cloudWatch) readGroup(ctx context.Context, group logGroup, checkpoints map[string]model.Checkpoint, now model.Micros) error {
	if group.LogGroupClass == types.LogGroupClassInfrequentAccess {
		return errors.New("AWS lets nothing filter the events of the class Infrequent Access: create the group again in the class Standard")
	}
	ages := [...]model.Micros{0, secondReading, lastReading}
	keyOf := func(reading int) string { return fmt.Sprintf("%s %d", aws.ToString(group.Arn), reading) }
	start := cmp.Or(model.Micros(checkpoints[keyOf(len(ages)-1)].Position), c.since, now-model.Day)
	if _, known := checkpoints[keyOf(len(ages)-1)]; !known {
		// Or a group that cannot be read for days would lose them.
		c.gatherer.reach(keyOf(len(ages)-1), int64(start))
	}
	for reading := len(ages) - 1; reading >= 0; reading-- {
		if !c.thorough {
			start = max(start, model.Micros(checkpoints[keyOf(reading)].Position))
		}
		stretch := model.Interval{From: start, To: now - ages[reading]}
		if reading > 0 && !c.thorough && stretch.To-stretch.From < leastStretch {
			continue
		}
		stored := func(types.FilteredLogEvent) bool { return false }
		if reading > 0 {
			readTo := model.Micros(checkpoints[keyOf(reading-1)].Position)
			stored = func(event types.FilteredLogEvent) bool {
				at, ingested := model.Micros(aws.ToInt64(event.Timestamp))*millisecond, model.Micros(aws.ToInt64(event.IngestionTime))*millisecond
				return at < readTo && ingested != 0 && ingested < at+ages[reading-1]-surelyVisible
			}
		}
		if err := c.readStretch(ctx, group, stretch, keyOf(reading), stored); err != nil {
			return err
		}
		start = max(start, stretch.To)
	}
	return nil
}

// readStretch goes in steps of some dozen pages, since a page's token does not last and so makes no checkpoint.
func (c *cloudWatch) readStretch(ctx context.Context, group logGroup, stretch model.Interval, key string, stored func(types.FilteredLogEvent) bool) error {
	const fewPages, manyPages = 8, 64
	for step := model.Hour; stretch.From < stretch.To; {
		end := min(stretch.To, stretch.From+step)
		pages, err := c.readStep(ctx, group, model.Interval{From: stretch.From, To: end}, stored)
		if err != nil {
			return err
		}
		c.gatherer.reach(key, int64(end))
		if stretch.From = end; pages < fewPages {
			step = min(4*step, 32*model.Day)
		} else if pages > manyPages {
			step = max(step/4, model.Minute).Floor(millisecond)
		}
	}
	return nil
}

func (c *cloudWatch) readStep(ctx context.Context, group logGroup, step model.Interval, stored func(types.FilteredLogEvent) bool) (pages int, err error) {
	input := logs.FilterLogEventsInput{
		LogGroupName: group.LogGroupName, StartTime: new(int64(step.From / millisecond)), EndTime: new(int64(step.To/millisecond) - 1),
	}
	if group.origin != nil {
		input.LogStreamNamePrefix = new(auditStreams)
	}
	// A page may be empty. Only a missing token is the end.
	for more := true; more; pages++ {
		page, err := group.filter(ctx, &input)
		if err != nil {
			return pages, err
		}
		for _, event := range page.Events {
			stream := aws.ToString(event.LogStreamName)
			if !strings.HasPrefix(stream, aws.ToString(input.LogStreamNamePrefix)) || stored(event) {
				continue
			}
			// The time comes first, as in an export to S3, since an event that CloudWatch has cut has lost its own.
			line := time.UnixMilli(aws.ToInt64(event.Timestamp)).UTC().AppendFormat(nil, "2006-01-02T15:04:05.000Z ")
			m := message{
				place:   fmt.Sprintf("%s, stream %s, event %s", *group.LogGroupName, stream, aws.ToString(event.EventId)),
				content: append(line, aws.ToString(event.Message)...), origin: group.origin,
			}
			if err := c.gatherer.add(ctx, m); err != nil {
				return pages, err
			}
		}
		input.NextToken, more = page.NextToken, aws.ToString(page.NextToken) != ""
	}
	return pages, nil
}

func (r *region) filter(ctx context.Context, input *logs.FilterLogEventsInput) (*logs.FilterLogEventsOutput, error) {
	if err := r.quota.Wait(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return r.client.FilterLogEvents(ctx, input)
}
