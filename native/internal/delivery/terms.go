package delivery

import (
	"encoding/json"
	"sync"
	"time"
)

const (
	// What the agent lists in `accepts`, so that the server's answers carry terms.
	acceptsPace    = "pace"
	acceptsCompact = "compact"
	// A longer pace than this is ignored, since the server would take the node for silent.
	maxPace = 2 * time.Minute
	// After the server has refused a compact body, JSON is sent for this long.
	compactRetryAfter = time.Hour
)

// pace tells the agent to post at `offset` after each multiple of `every` on its own clock. The zero value is no pace.
type pace struct{ every, offset time.Duration }

// postTime says when to post, given when the newest report ended and when the last one that was posted did. There is
// no such time until a report has reached the next multiple.
func (p pace) postTime(newest, posted time.Time) (at time.Time, isDue bool) {
	boundary := newest.Truncate(p.every)
	// A clock that has been set back must not hold reports until it has caught up.
	return boundary.Add(p.offset), !boundary.Equal(posted.Truncate(p.every))
}

// terms is how and when the server last asked the agent to post. A server that asks nothing gets JSON at once.
type terms struct {
	lock             sync.Mutex
	pace             pace
	takesCompact     bool
	compactRefusedAt time.Time
}

func (t *terms) read(answer []byte) {
	var given struct {
		Compact bool
		Pace    struct{ Every, Offset float64 }
	}
	// An answer that cannot be read sets no terms.
	_ = json.Unmarshal(answer, &given)
	asked := pace{time.Duration(given.Pace.Every * float64(time.Second)), time.Duration(given.Pace.Offset * float64(time.Second))}
	if asked.every > maxPace || asked.offset < 0 || asked.offset >= asked.every {
		asked = pace{}
	}
	t.lock.Lock()
	defer t.lock.Unlock()
	t.pace, t.takesCompact = asked, given.Compact
}

func (t *terms) currentPace() (p pace, isSet bool) {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.pace, t.pace.every > 0
}

func (t *terms) allowsCompact(now time.Time) bool {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.takesCompact && now.Sub(t.compactRefusedAt) > compactRetryAfter
}

func (t *terms) noteCompactRefused(now time.Time) {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.compactRefusedAt = now
}
