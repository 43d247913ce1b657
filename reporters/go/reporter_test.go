package lastreader

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

type request struct {
	path, authorization string
	body                map[string]any
}

// listen answers every request with status, and returns a function that waits for the next one.
func listen(t *testing.T, status int) (url string, next func() request) {
	requests := make(chan request, 1000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := request{path: r.URL.Path, authorization: r.Header.Get("Authorization")}
		_ = json.NewDecoder(r.Body).Decode(&got.body)
		requests <- got
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":"refused %s"}`, got.authorization)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() request {
		select {
		case got := <-requests:
			return got
		case <-time.After(time.Minute):
			t.Fatal("no report came")
			return request{}
		}
	}
}

func TestSharedPartitions(t *testing.T) {
	type step struct {
		Saw, Assigned, Revoked, Names []int
		Report                        string
		Fails                         bool
	}
	for name, steps := range fixture[map[string][]step](t, "partitions.json") {
		t.Run(name, func(t *testing.T) {
			r := Reporter{partitions: newPartitions()}
			for _, step := range steps {
				for _, partition := range step.Saw {
					r.Saw(int32(partition))
				}
				for _, partition := range step.Assigned {
					r.Assigned(int32(partition))
				}
				for _, partition := range step.Revoked {
					r.Revoked(int32(partition))
				}
				if step.Report != "" {
					var names []int
					r.partitions.report(step.Report == "heartbeat", func(sent []int) bool {
						names = sent
						return !step.Fails
					})
					equal(t, names, step.Names)
				}
			}
		})
	}
}

func TestReportsAtOnceAndOnClose(t *testing.T) {
	url, next := listen(t, http.StatusOK)
	t.Setenv("LASTREADER_SERVER", url+"/")
	t.Setenv("LASTREADER_TOKEN", "secret\n")
	t.Setenv("LASTREADER_RELEASE", "1.2")
	t.Setenv("LASTREADER_HEARTBEAT", "1h")
	r := Start[price](Config{Group: "sms", Topic: "orders", Fallbacks: []string{"net"}, Versions: []string{"2"}, Strict: true})
	r.Saw(3)
	got := next()
	equal(t, got.path, "/api/v1/usage")
	equal(t, got.authorization, "Bearer secret")
	delete(got.body, "instance")
	equal(t, fmt.Sprint(got.body),
		"map[fallbacks:[net] group:sms partitions:[3] reads:[net] release:1.2 source:typed strict:true topic:orders versions:[2]]")
	r.Saw(4)
	equal(t, fmt.Sprint(next().body["partitions"]), "[3 4]")
	r.Close()
	r.Close()
	equal(t, fmt.Sprint(next().body["partitions"]), "[3 4]")
}

func TestKeepsTryingWithOneWarningAndNoRedirect(t *testing.T) {
	url, next := listen(t, http.StatusTemporaryRedirect)
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, nil))
	r := Start[price](Config{Server: url, Token: "secret", Heartbeat: 10 * time.Millisecond, Logger: logger})
	r.Saw(0)
	for range 4 {
		equal(t, next().path, "/api/v1/usage")
	}
	r.Close()
	<-r.done
	equal(t, strings.Count(log.String(), "refused"), 1)
	equal(t, strings.Contains(log.String(), "secret"), false)
}

func TestOneProcessNumbersItsReporters(t *testing.T) {
	first, second := newInstance(), newInstance()
	equal(t, first == second, false)
	equal(t, strings.HasPrefix(second, strings.Split(first, " ")[0]+" (reporter "), true)
}
