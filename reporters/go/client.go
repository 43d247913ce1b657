package lastreader

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"
)

const (
	requestTimeout  = 2 * time.Second
	warningInterval = 10 * time.Minute
)

type report struct {
	Group      string   `json:"group"`
	Topic      string   `json:"topic"`
	Source     string   `json:"source"`
	Cluster    string   `json:"cluster,omitempty"`
	Event      string   `json:"event,omitempty"`
	Instance   string   `json:"instance"`
	Release    string   `json:"release,omitempty"`
	Partitions []int    `json:"partitions"`
	Reads      []string `json:"reads"`
	Fallbacks  []string `json:"fallbacks,omitempty"`
	Versions   []string `json:"versions,omitempty"`
	Events     []string `json:"events,omitempty"`
	Strict     bool     `json:"strict,omitempty"`
}

type client struct {
	url, token string
	http       http.Client
	logger     *slog.Logger
	warnedAt   time.Time
}

func newClient(config Config) *client {
	server := cmp.Or(config.Server, os.Getenv("LASTREADER_SERVER"), "http://127.0.0.1:8780")
	return &client{
		url:   strings.TrimRight(server, "/") + "/api/v1/usage",
		token: strings.TrimSpace(cmp.Or(config.Token, os.Getenv("LASTREADER_TOKEN"))),
		http: http.Client{
			Timeout:       requestTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		logger: config.Logger,
	}
}

// send returns whether the service took the report.
func (c *client) send(r report) bool {
	err := c.post(r)
	if err != nil && time.Since(c.warnedAt) > warningInterval {
		c.warnedAt = time.Now()
		problem := err.Error()
		if c.token != "" {
			problem = strings.ReplaceAll(problem, c.token, "[token]")
		}
		c.logger.Warn("lastreader: could not report usage, and will keep trying", "topic", r.Topic, "error", problem)
	}
	return err == nil
}

func (c *client) post(r report) error {
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // The status alone will do.
	return fmt.Errorf("HTTP %d %s", response.StatusCode, answer)
}
