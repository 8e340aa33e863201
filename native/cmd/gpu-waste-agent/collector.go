package main

import (
	"context"
	"log"
	"slices"
	"time"

	"gpu-waste/native/internal/gpu"
	"gpu-waste/native/internal/host"
	"gpu-waste/native/internal/kubelet"
	"gpu-waste/native/internal/report"
)

// collector puts the GPUs', the host's and the kubelet's parts of a report together.
type collector struct {
	gpus    *gpu.Monitor
	host    *host.Inspector
	kubelet *kubelet.Client // nil off Kubernetes
	driver  string
	last    time.Time
	// isAligned says whether reports are to end on the clock's multiples of their interval. It may be nil.
	isAligned func() bool
}

func startCollector(ctx context.Context, o options) (*collector, error) {
	inspector, err := host.NewInspector("/proc", o.sysfs)
	if err != nil {
		return nil, err
	}
	c := &collector{gpus: gpu.Start(ctx, o.sampleInterval), host: inspector}
	// Rates need a reading to start from.
	c.collect()
	if o.kubeletSocket != "" {
		c.kubelet = kubelet.NewClient(o.kubeletSocket)
	}
	return c, nil
}

// startWithDriver is for the commands that a person waits on, which should fail at once without a driver.
func startWithDriver(ctx context.Context, o options) (*collector, error) {
	c, err := startCollector(ctx, o)
	if err != nil {
		return nil, err
	}
	return c, c.gpus.Err()
}

// collect reports the time since the call before.
func (c *collector) collect() report.Report {
	now := time.Now()
	reading := c.gpus.Collect()
	// The server takes no interval of zero, nor one of over an hour, as after a suspend.
	seconds := min(max(now.Sub(c.last), time.Millisecond), time.Hour).Round(time.Millisecond).Seconds()
	r := report.Report{At: report.UnixSeconds(now), Seconds: seconds, Devices: reading.Devices, Problems: reading.Problems}
	c.host.Describe(&r, time.Now())
	if c.kubelet != nil && len(r.Devices) > 0 {
		c.kubelet.AddHolders(&r)
	}
	c.driver, c.last = reading.Driver, now
	return r
}

// collectOne waits for one interval, or until interrupted.
func (c *collector) collectOne(ctx context.Context, interval time.Duration) report.Report {
	select {
	case <-ctx.Done():
	case <-time.After(interval):
	}
	return c.collect()
}

// collectEvery hands over a report each interval, and the part of an interval that is left when the context ends.
func (c *collector) collectEvery(ctx context.Context, o options, use func(report.Report)) {
	ticker := time.NewTicker(o.reportInterval)
	defer ticker.Stop()
	var problems []string
	wasAligned := false
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		// After a stall the ticker can fire twice in quick succession.
		if time.Since(c.last) < o.sampleInterval {
			continue
		}
		r := c.collect()
		logChanges(problems, r.Problems)
		problems = r.Problems
		use(r)
		if c.isAligned != nil && c.isAligned() {
			ticker.Reset(untilBoundary(time.Now(), o.reportInterval, o.sampleInterval))
			wasAligned = true
		} else if wasAligned {
			ticker.Reset(o.reportInterval)
			wasAligned = false
		}
	}
}

// untilBoundary is the time until just after the next multiple of the interval that leaves room for a sample. A post
// that follows a minute's end then holds the whole minute.
func untilBoundary(now time.Time, interval, sampleInterval time.Duration) time.Duration {
	// A timer runs on the monotonic clock, and could otherwise end just before the boundary.
	margin := interval / 1000
	return now.Add(sampleInterval).Truncate(interval).Add(interval + margin).Sub(now)
}

// A problem is in every report while it lasts, but in the log only when it begins.
func logChanges(before, now []string) {
	for _, problem := range now {
		if !slices.Contains(before, problem) {
			log.Print(problem)
		}
	}
	if len(before) > 0 && len(now) == 0 {
		log.Print("no problems remain")
	}
}
