package delivery

import (
	"context"
	"errors"
	"net/http"
	"time"

	"gpu-waste/native/internal/report"
)

const (
	resultTimeout = 2 * time.Minute
	// The pauses between tries grow from a quarter of a second to eight.
	resultBackoffUnit = 2 * time.Second
)

// AcceptTasks makes each body say which kinds of task this agent takes. `take` gets those in each answer, and must not block.
func (c *Client) AcceptTasks(take func(report.Task), kinds ...string) {
	c.sender.Accepts, c.takeTask = append(c.sender.Accepts, kinds...), take
}

// PostProfile sends a task's result, and outlasts a short outage such as a failover.
func (c *Client) PostProfile(ctx context.Context, taskID string, profile report.Profile) error {
	ctx, cancel := context.WithTimeout(ctx, resultTimeout)
	defer cancel()
	body := c.sender.ProfileBody(profile)
	for failures := 0; ; failures++ {
		_, err := c.post(ctx, tasksPath+taskID, jsonType, body)
		refused, isRefusal := errors.AsType[*refusal](err)
		if isRefusal && refused.status == http.StatusNotFound {
			return errors.New("the server no longer waits for it")
		}
		if err == nil || isRefusal && refused.status < 500 && refused.status != http.StatusTooManyRequests {
			return err
		}
		if sleep(ctx, backoff(resultBackoffUnit, failures, err)); ctx.Err() != nil {
			return err
		}
	}
}
