// The peer of lastreader's pass over a cluster, and the quickest way to fill one.
//
//	kadm BROKERS create TOPICS            topics t-0 and up, of 10 partitions, with a few messages each
//	kadm BROKERS commit TOPICS OFFSET     twice as many groups, each committing OFFSET on two topics
//	kadm BROKERS lag                      prints the seconds of a warm ListGroups and Lag, best of 5
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const partitions = 10

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func topic(index int) string { return fmt.Sprintf("t-%d", index) }

func create(ctx context.Context, client *kgo.Client, topics int) {
	for first := 0; first < topics; first += 50 {
		var names []string
		for index := first; index < min(first+50, topics); index++ {
			names = append(names, topic(index))
		}
		admin := kadm.NewClient(client)
		must(admin.CreateTopics(ctx, partitions, 1, nil, names...))
		// The broker makes the logs after it has answered.
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
			ends, err := admin.ListEndOffsets(ctx, names...)
			if err == nil && ends.Error() == nil {
				break
			}
			if time.Now().After(deadline) {
				log.Fatal("the topics were not created")
			}
		}
	}
	var records []*kgo.Record
	for index := range topics * partitions * 3 {
		value := fmt.Sprintf(`{"version":2,"id":%d,"amount":1,"money":{"value":1,"currency":"EUR"},"items":[{"sku":"a"}]}`, index)
		records = append(records, &kgo.Record{Topic: topic(index / partitions % topics), Partition: int32(index % partitions), Value: []byte(value)})
	}
	check(client.ProduceSync(ctx, records...).FirstErr())
}

func commit(ctx context.Context, admin *kadm.Client, topics int, offset int64) {
	for group := range topics * 2 {
		var offsets kadm.Offsets
		for index := range 2 * partitions {
			// The two topics are neighbours, so the first tenth of the topics has a tenth of the groups.
			offsets.AddOffset(topic(group/2^index/partitions), int32(index%partitions), offset, -1)
		}
		check(admin.CommitAllOffsets(ctx, fmt.Sprintf("g-%d", group), offsets))
	}
}

func lag(ctx context.Context, admin *kadm.Client) {
	best := math.MaxFloat64
	for range 6 {
		started := time.Now()
		check(must(admin.Lag(ctx, must(admin.ListGroups(ctx)).Groups()...)).Error())
		best = min(best, time.Since(started).Seconds())
	}
	fmt.Println(best)
}

func main() {
	ctx := context.Background()
	client := must(kgo.NewClient(
		kgo.SeedBrokers(os.Args[1]),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(100*time.Millisecond),
	))
	defer client.Close()
	number := func(index int) int { return must(strconv.Atoi(os.Args[index])) }
	switch os.Args[2] {
	case "create":
		create(ctx, client, number(3))
	case "commit":
		commit(ctx, kadm.NewClient(client), number(3), int64(number(4)))
	default:
		lag(ctx, kadm.NewClient(client))
	}
}
