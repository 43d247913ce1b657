// Consumes orders and reports what it reads. Usage: consumer BROKERS TOPIC GROUP old|new
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lastreader"
)

type oldOrder struct {
	ID     any     `json:"id"`
	Amount float64 `json:"amount"`
}

type newOrder struct {
	ID    any `json:"id"`
	Money struct {
		Value    float64 `json:"value"`
		Currency string  `json:"currency"`
	} `json:"money"`
}

func main() {
	releases := map[string]func(brokers, topic, group, release string){"old": consume[oldOrder], "new": consume[newOrder]}
	if len(os.Args) != 5 || releases[os.Args[4]] == nil {
		log.Fatal("usage: consumer BROKERS TOPIC GROUP old|new")
	}
	releases[os.Args[4]](os.Args[1], os.Args[2], os.Args[3], os.Args[4])
}

func consume[Order any](brokers, topic, group, release string) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	reporter := lastreader.Start[Order](lastreader.Config{Group: group, Topic: topic, Release: release})
	defer reporter.Close()

	assigned := func(_ context.Context, _ *kgo.Client, p map[string][]int32) { reporter.Assigned(p[topic]...) }
	revoked := func(_ context.Context, _ *kgo.Client, p map[string][]int32) { reporter.Revoked(p[topic]...) }
	client, err := kgo.NewClient(
		kgo.SeedBrokers(strings.Split(brokers, ",")...),
		kgo.ConsumerGroup(group),
		kgo.ConsumeTopics(topic),
		kgo.AutoCommitInterval(200*time.Millisecond),
		kgo.OnPartitionsAssigned(assigned),
		kgo.OnPartitionsRevoked(revoked),
		kgo.OnPartitionsLost(revoked),
	)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	for ctx.Err() == nil {
		client.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
			reporter.Saw(record.Partition)
			var order Order
			if err := json.Unmarshal(record.Value, &order); err != nil {
				log.Printf("skipped offset %d: %v", record.Offset, err)
				return
			}
			fmt.Printf("%+v\n", order)
		})
	}
}
