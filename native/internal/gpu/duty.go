package gpu

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

const (
	microsecondsInSecond = 1e6
	// Reading the buffer took 2 ms of CPU on an H200, however few samples were new, and the buffer held 14 s.
	secondsBetweenDrains = 5
	// NVML documents sample periods of up to a second.
	longestPeriodSeconds = 1.5
)

// stretch is the duty over some seconds.
type stretch struct {
	level, seconds float64
	known          bool
}

// dutyReader reads duty in two ways. The driver's buffer of samples covers all the time, but is costly to read. The
// current value is cheap, but on an H200 it covers only 100 ms, so it stands in only where the buffer has holes.
type dutyReader struct {
	handle nvml.Device
	health *health
	// cursor is the newest timestamp that the driver gave. Its epoch is disputed, so our clock cannot stand in.
	cursor uint64
	// spots are the current values since the last drain, and seconds is their total time.
	spots   []stretch
	seconds float64
}

func newDutyReader(handle nvml.Device, health *health) *dutyReader {
	reader := &dutyReader{handle: handle, health: health}
	reader.newSamples() // the backlog is from before the first interval
	return reader
}

// spot reads the current value, and takes it for the last `seconds`.
func (d *dutyReader) spot(seconds float64) stretch {
	rates, code := d.handle.GetUtilizationRates()
	level, valid := levelOf(rates.Gpu)
	spot := stretch{level, seconds, d.health.ok(code, "duty") && valid}
	d.spots = append(d.spots, spot)
	d.seconds += seconds
	return spot
}

func (d *dutyReader) isDue() bool { return d.seconds > secondsBetweenDrains }

// drain gives the duty since the last drain, oldest first.
func (d *dutyReader) drain() []stretch {
	spots, seconds, since := d.spots, d.seconds, d.cursor
	d.spots, d.seconds = nil, 0
	if len(spots) == 0 {
		return nil
	}
	samples := d.newSamples()
	if !covers(samples, since, seconds) {
		return spots
	}
	stretches := make([]stretch, len(samples))
	for i, sample := range samples {
		level, valid := levelOf(binary.NativeEndian.Uint32(sample.SampleValue[:]))
		stretches[i] = stretch{level, seconds / float64(len(samples)), valid}
	}
	return stretches
}

// A failure here is no problem of the card's as long as the current value can be read, so that call alone is judged.
func (d *dutyReader) newSamples() []nvml.Sample {
	kind, samples, code := d.handle.GetSamples(nvml.GPU_UTILIZATION_SAMPLES, d.cursor)
	if code != nvml.SUCCESS || kind != nvml.VALUE_TYPE_UNSIGNED_INT {
		return nil
	}
	samples = slices.DeleteFunc(samples, func(sample nvml.Sample) bool { return sample.TimeStamp <= d.cursor })
	slices.SortFunc(samples, func(a, b nvml.Sample) int { return cmp.Compare(a.TimeStamp, b.TimeStamp) })
	if len(samples) > 0 {
		d.cursor = samples[len(samples)-1].TimeStamp
	}
	return samples
}

// covers tells whether samples follow `since` at an even pace, for about `seconds`. They do not if the driver adds
// none while the GPU is idle, or adds them in batches.
func covers(samples []nvml.Sample, since uint64, seconds float64) bool {
	if len(samples) < 2 {
		return false
	}
	shortest, longest, total := math.Inf(1), 0.0, 0.0
	for _, sample := range samples {
		period := float64(sample.TimeStamp-since) / microsecondsInSecond
		shortest, longest, total, since = min(shortest, period), max(longest, period), total+period, sample.TimeStamp
	}
	return longest < min(1.9*shortest, longestPeriodSeconds) && math.Abs(total-seconds) < 2*longest
}

// Drivers do give percentages above 100, which mean nothing.
func levelOf(percent uint32) (level float64, valid bool) {
	return float64(percent) / 100, percent <= 100
}
