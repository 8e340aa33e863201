package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	maxBatchReports = 1000
	maxBatchBytes   = 256 << 10
	// In report intervals: a fleet that started together is spread over the first, and retries grow to the second.
	spread     = 0.2
	maxBackoff = 4
	maxPause   = 5 * time.Minute
)

// Outbox queues reports and sends them from a goroutine of its own, so that a slow server never delays sampling.
type Outbox struct {
	client   *Client
	interval time.Duration
	log      *log.Logger
	queue    queue
	wake     chan struct{}
	// hurry ends a wait for the time to post.
	hurry chan struct{}
	// batchReports shrinks when the server, or a proxy before it, will not take a batch whole.
	batchReports int
	lastFailure  string
}

func NewOutbox(client *Client, reportInterval time.Duration, log *log.Logger) *Outbox {
	return &Outbox{client: client, interval: reportInterval, log: log, wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1), batchReports: maxBatchReports}
}

func (o *Outbox) Add(report json.RawMessage) {
	o.queue.add(time.Now(), report)
	signal(o.wake)
}

// AddUrgent sends the report, and those before it, without waiting for the server's pace.
func (o *Outbox) AddUrgent(report json.RawMessage) {
	o.queue.add(time.Now(), report)
	signal(o.hurry)
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// Waiting counts the reports that the server has not yet stored.
func (o *Outbox) Waiting() int { return o.queue.length() }

// Run sends until the context ends.
func (o *Outbox) Run(ctx context.Context) {
	for failures := 0; ; {
		if failures == 0 {
			o.waitForTurn(ctx)
		}
		err := o.Flush(ctx)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			failures = 0
			continue
		}
		if err.Error() != o.lastFailure {
			o.lastFailure = err.Error()
			o.log.Printf("keeping reports for later: %v", err)
		}
		sleep(ctx, backoff(o.interval, failures, err))
		failures++
	}
}

// waitForTurn returns when it is time to post, or when the context ends.
func (o *Outbox) waitForTurn(ctx context.Context) {
	var turn <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-o.hurry:
			return
		case <-turn:
			return
		case <-o.wake:
			if turn == nil {
				turn = o.nextTurn()
			}
		}
	}
}

// nextTurn is nil while the reports are to wait for more.
func (o *Outbox) nextTurn() <-chan time.Time {
	pace, isSet := o.client.terms.currentPace()
	if !isSet {
		return time.After(time.Duration(rand.Float64() * spread * float64(o.interval)))
	}
	if at, isDue := pace.postTime(o.queue.lastTimes()); isDue {
		return time.After(min(time.Until(at), pace.offset))
	}
	return nil
}

func backoff(interval time.Duration, failures int, err error) time.Duration {
	ceiling := min(interval/8<<min(failures, 8), maxBackoff*interval)
	pause := ceiling/2 + rand.N(ceiling/2+1)
	if refused, ok := errors.AsType[*refusal](err); ok {
		pause += min(refused.retryAfter, maxPause)
	}
	return pause
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}

// Flush sends everything, oldest first, and stops at the first failure. It must not overlap Run.
func (o *Outbox) Flush(ctx context.Context) error {
	for {
		batch, last := o.queue.oldest(o.batchReports, maxBatchBytes)
		if len(batch) == 0 {
			o.batchReports = maxBatchReports
			return nil
		}
		err := o.client.Post(ctx, batch...)
		switch {
		case err == nil:
			o.noteSuccess()
		case !o.isAboutTheReports(ctx, err):
			return err
		case len(batch) > 1:
			o.batchReports = len(batch) / 2
			continue
		default:
			o.log.Printf("dropping a report: %v", err)
		}
		o.queue.removeThrough(last)
	}
}

// A report that the server will never take must not block those behind it. But a 400 can also mean plain HTTP sent to
// an HTTPS port, which an empty body tells apart.
func (o *Outbox) isAboutTheReports(ctx context.Context, err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && (refused.status == http.StatusBadRequest || refused.status == http.StatusRequestEntityTooLarge) && o.client.Post(ctx) == nil
}

func (o *Outbox) noteSuccess() {
	if o.lastFailure != "" {
		o.lastFailure = ""
		o.log.Print("the server takes reports again")
	}
	if dropped := o.queue.takeDropped(); dropped > 0 {
		o.log.Printf("%d reports were dropped while the server was away", dropped)
	}
}
