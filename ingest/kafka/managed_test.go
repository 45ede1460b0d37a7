package kafka

import (
	"testing"
	"time"
)

func TestEventHubsGetsTheTimesAndSizesThatItDemands(t *testing.T) {
	for _, options := range []Options{
		{Brokers: []string{"Fleet.ServiceBus.windows.net:9093"}},
		{Brokers: []string{"private-link:9093"}, Mechanism: "plain", User: "$ConnectionString", Password: "p"},
	} {
		options.Topic = "kube-audit"
		topic, err := Open(options)
		if err != nil {
			t.Fatal(err)
		}
		defer topic.Close()
		if times := options.timing(); times.leastSession != 30*time.Second || times.heartbeat != 3*time.Second ||
			topic.client.Timeout/2 <= 20*time.Second || topic.writer.WriteTimeout/2 <= 20*time.Second || topic.writer.BatchBytes >= 1_046_528 {
			t.Errorf("%s gets %+v, and batches of %d bytes", options.Brokers, times, topic.writer.BatchBytes)
		}
	}
}
