// Package delivery gets reports to the server, in order, across its outages.
package delivery

import (
	"encoding/json"
	"slices"
	"sync"
	"time"
)

const (
	// The server counts nothing older.
	maxAge = time.Hour
	// An hour of eight cards takes about 2 MiB, and of 56 MIG instances about 10.
	maxQueueBytes = 16 << 20
)

type entry struct {
	number  uint64
	addedAt time.Time
	report  json.RawMessage
}

// queue keeps the newest hour of reports, or as much of it as fits.
type queue struct {
	lock    sync.Mutex
	entries []entry
	bytes   int
	added   uint64
	dropped int
	// When the newest report was added, and when the last one that left the queue had been.
	newestAt, removedAt time.Time
}

func (q *queue) add(now time.Time, report json.RawMessage) {
	q.lock.Lock()
	defer q.lock.Unlock()
	q.added++
	q.newestAt = now
	q.entries = append(q.entries, entry{q.added, now, report})
	q.bytes += len(report)
	for len(q.entries) > 1 && (q.bytes > maxQueueBytes || now.Sub(q.entries[0].addedAt) > maxAge) {
		q.removeOldest()
		q.dropped++
	}
}

// oldest gives the next batch, which has at least one report unless the queue is empty, and the number of its last.
func (q *queue) oldest(maxReports, maxBytes int) (batch []json.RawMessage, last uint64) {
	q.lock.Lock()
	defer q.lock.Unlock()
	for _, e := range q.entries {
		if maxBytes -= len(e.report); len(batch) > 0 && (maxBytes < 0 || len(batch) == maxReports) {
			break
		}
		batch, last = append(batch, e.report), e.number
	}
	return batch, last
}

// removeThrough goes by number, because the front may have been dropped while the batch was on its way.
func (q *queue) removeThrough(last uint64) {
	q.lock.Lock()
	defer q.lock.Unlock()
	for len(q.entries) > 0 && q.entries[0].number <= last {
		q.removeOldest()
	}
}

func (q *queue) removeOldest() {
	q.bytes -= len(q.entries[0].report)
	q.removedAt = q.entries[0].addedAt
	q.entries = slices.Delete(q.entries, 0, 1)
}

func (q *queue) lastTimes() (newest, removed time.Time) {
	q.lock.Lock()
	defer q.lock.Unlock()
	return q.newestAt, q.removedAt
}

func (q *queue) length() int {
	q.lock.Lock()
	defer q.lock.Unlock()
	return len(q.entries)
}

func (q *queue) takeDropped() (dropped int) {
	q.lock.Lock()
	defer q.lock.Unlock()
	dropped, q.dropped = q.dropped, 0
	return dropped
}
