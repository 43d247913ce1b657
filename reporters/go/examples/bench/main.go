// Prints the CPU seconds to consume and decode a message, without and with the reporter, one pair a line.
// Usage: bench BROKERS TOPIC MESSAGES PAIRS
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"lastreader"
)

type order struct {
	ID    string
	Money struct {
		Value    float64
		Currency string
	}
	Items []struct {
		SKU      string
		Quantity int
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func round(brokers, topic string, messages int, reported bool) float64 {
	runtime.GC()
	start := cpuTime()
	var reporter *lastreader.Reporter
	if reported {
		reporter = lastreader.Start[order](lastreader.Config{Group: "bench", Topic: topic})
	}
	client := must(kgo.NewClient(kgo.SeedBrokers(brokers), kgo.ConsumeTopics(topic)))
	for messages > 0 {
		client.PollFetches(context.Background()).EachRecord(func(record *kgo.Record) {
			if reported {
				reporter.Saw(record.Partition)
			}
			must(0, json.Unmarshal(record.Value, new(order)))
			messages--
		})
	}
	client.Close()
	if reported {
		reporter.Close()
	}
	return (cpuTime() - start).Seconds()
}

func main() {
	brokers, topic, messages := os.Args[1], os.Args[2], must(strconv.Atoi(os.Args[3]))
	for pair := range must(strconv.Atoi(os.Args[4])) {
		seconds := map[bool]float64{}
		for _, reported := range []bool{pair%2 == 0, pair%2 != 0} {
			seconds[reported] = round(brokers, topic, messages, reported) / float64(messages)
		}
		fmt.Println(seconds[false], seconds[true])
	}
}
