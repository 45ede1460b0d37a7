package deploy_test

import (
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubetoll/kubetoll/internal/testbed"
)

type composeService struct {
	Image       string
	Command     []string
	Environment map[string]string
	Healthcheck struct{ Test []string }
	Ports       []struct{ Target int }
	Volumes     []struct{ Type, Source, Target string }
}

func composeConfig(t *testing.T, env ...string) *exec.Cmd {
	t.Helper()
	command := exec.Command(testbed.Tool(t, "docker-compose"), "--file=../docker-compose.yml", "--env-file=/dev/null", "config", "--format=json")
	command.Env = append(env, "HOME="+t.TempDir())
	return command
}

// imageEnv returns the variables that the Dockerfile sets for all its images.
func imageEnv(t *testing.T) map[string]string {
	t.Helper()
	slim, _, _ := strings.Cut(readFile(t, "Dockerfile"), "\nFROM slim")
	env := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^ENV (\w+)=(\S+)$`).FindAllStringSubmatch(slim, -1) {
		env[match[1]] = match[2]
	}
	return env
}

func TestComposeHasNoDefaultPassword(t *testing.T) {
	if result := testbed.Attempt(t, composeConfig(t)); result.ExitCode == 0 || !strings.Contains(result.Stderr, "CLICKHOUSE_PASSWORD") {
		t.Errorf("with no password: %+v", result)
	}
}

func TestComposeCarriesEventsToTheStore(t *testing.T) {
	t.Parallel()
	clickhouse := testbed.StartClickHouse(t, "")
	services := decode[struct{ Services map[string]composeService }](t,
		testbed.Output(t, composeConfig(t, "CLICKHOUSE_PASSWORD="+clickhouse.Password))).Services
	for name, service := range services {
		if len(service.Healthcheck.Test) == 0 || service.Image != "" && !regexp.MustCompile(`:\d+\.\d+\.\d+`).MatchString(service.Image) {
			t.Errorf("%s needs a health check and a pinned image: %+v", name, service)
		}
	}
	if env := services["clickhouse"].Environment; env["CLICKHOUSE_USER"] != clickhouse.User || env["CLICKHOUSE_PASSWORD"] != clickhouse.Password {
		t.Errorf("ClickHouse gets another login than the workers: %v", env)
	}
	kafka := startComposeKafka(t, services["kafka"])

	volumes, containers := map[string]string{}, map[string]*container{}
	for _, name := range []string{"receiver", "worker", "console"} {
		service := services[name]
		moved := []string{"kafka:9092", kafka.Addr, "clickhouse:9000", clickhouse.Addr}
		for _, volume := range service.Volumes {
			if volume.Type == "bind" {
				volumes[volume.Source] = volume.Source
			} else if volumes[volume.Source] == "" {
				volumes[volume.Source] = t.TempDir()
			}
			moved = append(moved, volume.Target, volumes[volume.Source])
		}
		env := imageEnv(t)
		maps.Copy(env, service.Environment)
		c := startContainer(t, service.Command, env, moved...)
		check := service.Healthcheck.Test[2:]
		if i := slices.Index(check, ":8080"); i >= 0 {
			check[i] = c.addrs[8080]
		}
		c.process.WaitUntil(t, name+"'s health check", func() error { return c.Command(check...).Run() })
		for _, port := range service.Ports {
			c.process.WaitForPort(t, c.addrs[port.Target])
		}
		containers[name] = c
	}

	receiver, console := containers["receiver"], containers["console"]
	sent := postRecording(t, receiver.Run("webhook-config", "--cluster=prod", "--url=https://"+receiver.addrs[8443], "--out=-"))
	console.awaitCount(t, "SELECT toUInt64(round(sum(requests))) FROM usage_hourly WHERE cluster = 'prod'", sent)
	console.awaitPage(t, "http://"+console.addrs[8080]+"/", receiver.Run("token", "create", "--admin"))
	for name, c := range containers {
		c.stop(t)
		if result := c.Attempt(services[name].Healthcheck.Test[2:]...); result.ExitCode != 1 {
			t.Errorf("the health check of a stopped %s gave %+v", name, result)
		}
	}
}

// startComposeKafka turns variables into properties as the apache/kafka image does.
func startComposeKafka(t *testing.T, service composeService) *testbed.Broker {
	t.Helper()
	options := testbed.KafkaOptions{Addr: testbed.FreeAddr(t)}
	moved := strings.NewReplacer("kafka:9092", options.Addr, ":9092", options.Addr,
		"localhost:9093", testbed.FreeAddr(t), service.Volumes[0].Target, t.TempDir())
	for name, value := range service.Environment {
		property := strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "KAFKA_"), "_", "."))
		options.Properties = append(options.Properties, property+"="+moved.Replace(value))
	}
	return testbed.Kafka(t, options)
}
