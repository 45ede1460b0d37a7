package model

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
)

// Source is a place that audit logs are pulled from. Exactly one of its first four fields is set. It holds no secret.
type Source struct {
	CloudWatch *CloudWatchSource `json:"cloudwatch,omitempty"`
	Bucket     BucketURL         `json:"bucket,omitempty"`
	// PubSub is projects/PROJECT/subscriptions/NAME.
	PubSub string       `json:"pubsub,omitempty"`
	Kafka  *KafkaSource `json:"kafka,omitempty"`
	// Role is an AWS role to read an S3 bucket or an MSK topic as.
	Role string `json:"role,omitempty"`
	// Cluster takes the entries that name none.
	Cluster string `json:"cluster,omitempty"`
	// Since leaves out earlier requests.
	Since Date `json:"since,omitempty"`
}

// CloudWatchSource is the log groups of one AWS account that match a pattern.
type CloudWatchSource struct {
	LogGroups string `json:"log_groups"`
	// Regions is empty for the SDK's own.
	Regions []string `json:"regions,omitempty"`
	Role    string   `json:"role,omitempty"`
}

// KafkaSource is a topic that another program fills.
type KafkaSource struct {
	// Brokers are separated by commas.
	Brokers string `json:"brokers"`
	Topic   string `json:"topic"`
	// Auth is empty, azure, aws, plain, scram-sha-256 or scram-sha-512. The last three take a user and a password.
	Auth         string `json:"auth,omitempty"`
	User         string `json:"user,omitempty"`
	PasswordFile string `json:"password_file,omitempty" config:"path"`
	PasswordEnv  string `json:"password_env,omitempty"`
	// TLS defaults to whether Auth or CAFile is set.
	TLS    *bool  `json:"tls,omitempty"`
	CAFile string `json:"ca_file,omitempty" config:"path"`
}

// Name tells a source from the others, in the store, in metrics and in messages.
func (s *Source) Name() string {
	switch {
	case s.CloudWatch != nil:
		name := "cloudwatch " + s.CloudWatch.LogGroups
		if regions := s.CloudWatch.Regions; len(regions) > 0 {
			name += " in " + strings.Join(slices.Sorted(slices.Values(regions)), ",")
		}
		if s.CloudWatch.Role != "" {
			name += " as " + s.CloudWatch.Role
		}
		return name
	case s.Kafka != nil:
		return "kafka " + s.Kafka.BrokerList()[0] + "/" + s.Kafka.Topic
	}
	return cmp.Or(string(s.Bucket), s.PubSub)
}

var (
	subscriptionName = regexp.MustCompile(`^projects/[\w.:-]+/subscriptions/[\w.~+%-]+$`)
	roleARN          = regexp.MustCompile(`^arn:[a-z-]+:iam::\d{12}:role/\S+$`)
	awsRegion        = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
)

// Check refuses a source that could never be read.
func (s *Source) Check() error {
	kinds := []bool{s.CloudWatch != nil, s.Bucket != "", s.PubSub != "", s.Kafka != nil}
	switch {
	case len(slices.DeleteFunc(kinds, func(set bool) bool { return !set })) != 1:
		return errors.New("give exactly one of cloudwatch, bucket, pubsub and kafka; each source begins with its own dash")
	case s.PubSub != "" && !subscriptionName.MatchString(s.PubSub):
		return &KeyError{"pubsub", fmt.Sprintf("%.140q is not projects/PROJECT/subscriptions/NAME", s.PubSub)}
	case s.Role != "" && !strings.HasPrefix(string(s.Bucket), "s3://") && (s.Kafka == nil || s.Kafka.Auth != "aws"):
		return &KeyError{"role", "it is for an s3:// bucket, or for kafka with auth: aws; cloudwatch takes its role beside log_groups"}
	}
	if err := CheckClusterName(s.Cluster); s.Cluster != "" && err != nil {
		return &KeyError{"cluster", err.Error()}
	}
	return checkRole(s.Role)
}

func checkRole(role string) error {
	if role != "" && !roleARN.MatchString(role) {
		return &KeyError{"role", fmt.Sprintf("%.140q is not arn:aws:iam::ACCOUNT:role/NAME", role)}
	}
	return nil
}

// Check refuses settings that AWS would.
func (c *CloudWatchSource) Check() error {
	if c.LogGroups == "" || strings.ContainsAny(c.LogGroups, ": ,") {
		return &KeyError{"log_groups", `give one name or pattern, such as "/aws/eks/*/cluster"`}
	}
	for _, region := range c.Regions {
		if !awsRegion.MatchString(region) {
			return &KeyError{"regions", fmt.Sprintf("%.70q is not a region, such as us-east-1", region)}
		}
	}
	return checkRole(c.Role)
}

// BrokerList splits Brokers. It is never empty.
func (k *KafkaSource) BrokerList() []string {
	return strings.Split(strings.ReplaceAll(k.Brokers, " ", ""), ",")
}

// Check refuses settings that do not go together.
func (k *KafkaSource) Check() error {
	for _, broker := range k.BrokerList() {
		// The text is not quoted, since it may be a connection string.
		if _, port, err := net.SplitHostPort(broker); err != nil || port == "" || strings.ContainsAny(broker, "/@") {
			return &KeyError{"brokers", "give host:port, or several with commas between; Event Hubs is NAMESPACE.servicebus.windows.net:9093"}
		}
	}
	k.Auth = strings.ToLower(k.Auth)
	byPassword := slices.Contains([]string{"plain", "scram-sha-256", "scram-sha-512"}, k.Auth)
	switch {
	case k.Topic == "":
		return &KeyError{"topic", "name the topic, or the event hub"}
	case !byPassword && !slices.Contains([]string{"", "azure", "aws"}, k.Auth):
		return &KeyError{"auth", fmt.Sprintf("%.70q is not azure, aws, plain, scram-sha-256 or scram-sha-512", k.Auth)}
	case byPassword && (k.User == "" || (k.PasswordFile == "") == (k.PasswordEnv == "")):
		return &KeyError{"auth", k.Auth + " needs user, and either password_file or password_env"}
	case !byPassword && k.User+k.PasswordFile+k.PasswordEnv != "":
		return &KeyError{"auth", "a user and a password need plain, scram-sha-256 or scram-sha-512"}
	}
	return nil
}

// BucketURL is s3://BUCKET/PREFIX, gs://BUCKET/PREFIX or azblob://ACCOUNT/CONTAINER/PREFIX. The prefix may be empty.
type BucketURL string

// BucketParts are the parts of a BucketURL. Only Azure has an Account.
type BucketParts struct{ Scheme, Account, Bucket, Prefix string }

var bucketURL = regexp.MustCompile(`^(?:(s3|gs)://|(azblob)://([a-z0-9.-]+)/)([\w.$-]+)(?:/([^?*]*))?$`)

// Parts splits the URL. They are zero if it is malformed.
func (u BucketURL) Parts() BucketParts {
	m := bucketURL.FindStringSubmatch(string(u))
	if m == nil {
		return BucketParts{}
	}
	return BucketParts{Scheme: m[1] + m[2], Account: m[3], Bucket: m[4], Prefix: m[5]}
}

// Of names an object in the URL's bucket.
func (u BucketURL) Of(key string) string {
	return strings.TrimSuffix(strings.TrimSuffix(string(u), u.Parts().Prefix), "/") + "/" + key
}

// UnmarshalText refuses a malformed URL without quoting it, since a query may hold a secret.
func (u *BucketURL) UnmarshalText(text []byte) error {
	if *u = BucketURL(text); u.Parts().Bucket == "" {
		return errors.New("give s3://BUCKET/PREFIX, gs://BUCKET/PREFIX or azblob://ACCOUNT/CONTAINER/PREFIX, with no wildcard or query")
	}
	return nil
}
