// Package lastreader tells a lastreader service which fields a Kafka consumer decodes with encoding/json.
//
//	reporter := lastreader.Start[Order](lastreader.Config{Group: "sms", Topic: "orders"})
//	defer reporter.Close()
//	reporter.Saw(record.Partition) // for each message
//
// It sends names, never values, from its own goroutine, and never fails the consumer.
package lastreader

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const defaultHeartbeat = 30 * time.Second

// Config needs only Group and Topic.
type Config struct {
	Group, Topic string

	// Event narrows the report to one event type. Start one reporter for each.
	Event string
	// Fallbacks are paths that the code uses only when their replacement is missing.
	Fallbacks []string
	// Versions and Events are those that the code handles.
	Versions, Events []string
	// Strict says that the decoder has DisallowUnknownFields, which the type cannot show.
	Strict bool

	// These default to LASTREADER_SERVER, LASTREADER_TOKEN, LASTREADER_CLUSTER and LASTREADER_RELEASE.
	Server, Token, Cluster, Release string
	// Heartbeat defaults to LASTREADER_HEARTBEAT, or 30 seconds.
	Heartbeat time.Duration
	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

// A Reporter covers one consumer's use of one topic. It is safe for concurrent use.
type Reporter struct {
	partitions       *partitions
	news, stop, done chan struct{}
	stopOnce         sync.Once
}

// Start reports that the consumer decodes the topic's messages into T.
func Start[T any](config Config) *Reporter {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	r := &Reporter{
		partitions: newPartitions(),
		news:       make(chan struct{}, 1),
		stop:       make(chan struct{}),
		done:       make(chan struct{}),
	}
	usage := report{
		Group:     config.Group,
		Topic:     config.Topic,
		Source:    "typed",
		Cluster:   cmp.Or(config.Cluster, os.Getenv("LASTREADER_CLUSTER")),
		Event:     config.Event,
		Instance:  newInstance(),
		Release:   cmp.Or(config.Release, os.Getenv("LASTREADER_RELEASE")),
		Fallbacks: slices.Clone(config.Fallbacks),
		Versions:  slices.Clone(config.Versions),
		Events:    slices.Clone(config.Events),
		Strict:    config.Strict,
	}
	client, heartbeat := newClient(config), heartbeatOf(config)
	go func() {
		defer close(r.done)
		usage.Reads = pathsOf(reflect.TypeFor[T]())
		r.run(heartbeat, func(partitions []int) bool {
			usage.Partitions = partitions
			return client.send(usage)
		})
	}()
	return r
}

// Saw notes a message's partition. Call it for every message.
func (r *Reporter) Saw(partition int32) {
	if !r.partitions.isNoted(int(partition)) {
		r.wakeIf(r.partitions.saw(int(partition)))
	}
}

// Assigned adds to the assignment, so that idle partitions are covered too. It must be paired with Revoked.
func (r *Reporter) Assigned(partitions ...int32) {
	for _, partition := range partitions {
		r.wakeIf(r.partitions.setAssigned(int(partition), true))
	}
}

// Revoked removes revoked or lost partitions from the assignment.
func (r *Reporter) Revoked(partitions ...int32) {
	for _, partition := range partitions {
		r.wakeIf(r.partitions.setAssigned(int(partition), false))
	}
}

// Close sends a last report, and waits for it for two seconds at most.
func (r *Reporter) Close() {
	r.stopOnce.Do(func() { close(r.stop) })
	select {
	case <-r.done:
	case <-time.After(requestTimeout):
	}
}

func (r *Reporter) wakeIf(isNews bool) {
	if isNews {
		select {
		case r.news <- struct{}{}:
		default:
		}
	}
}

func (r *Reporter) run(heartbeat time.Duration, send func([]int) bool) {
	defer r.partitions.report(false, send)
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		var arrived bool
		select {
		case <-r.stop:
			return
		case <-r.news:
			arrived = r.partitions.report(false, send)
		case <-ticker.C:
			arrived = r.partitions.report(true, send)
		}
		// The pause gathers a burst of news into one report, and spares a failing service.
		pause := min(heartbeat, 200*time.Millisecond)
		if !arrived {
			pause = min(heartbeat, 5*time.Second)
			r.wakeIf(true)
		}
		select {
		case <-r.stop:
			return
		case <-time.After(pause):
		}
	}
}

func heartbeatOf(config Config) time.Duration {
	if config.Heartbeat > 0 {
		return config.Heartbeat
	}
	text := os.Getenv("LASTREADER_HEARTBEAT")
	if heartbeat, err := time.ParseDuration(text); err == nil && heartbeat > 0 {
		return heartbeat
	}
	if text != "" {
		config.Logger.Warn("lastreader: LASTREADER_HEARTBEAT is not a duration such as 30s; using 30s", "value", text)
	}
	return defaultHeartbeat
}

// process ends in a random part, since a restarted container has the same host name and process id.
var process = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	var random [4]byte
	_, _ = rand.Read(random[:])
	return fmt.Sprintf("%s-%d-%x", host, os.Getpid(), random)
})

var started atomic.Int64

// newInstance numbers one process's reporters, which the service then keeps side by side.
func newInstance() string {
	if number := started.Add(1); number > 1 {
		return fmt.Sprintf("%s (reporter %d)", process(), number)
	}
	return process()
}
