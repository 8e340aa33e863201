package gpu

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-waste/native/internal/report"
)

// meter measures one device: a whole card or a MIG GPU instance.
type meter struct {
	part
	library *library
	health  *health
	totals  *dutyTotals
	duty    *dutyReader // nil under MIG
	gpm     *gpmReader  // nil before Hopper
	means   means
	shape   shape
	xids    []uint64

	memoryPeak, memoryTotal uint64
}

func newMeter(c *card, p part) *meter {
	m := &meter{part: p, library: c.library, health: c.health, totals: c.totals, means: means{}}
	if p.identity.GPUInstance == nil {
		m.duty = newDutyReader(c.handle, c.health)
	}
	if c.hasGPM {
		m.gpm = newGPMReader(c.handle, p.identity.GPUInstance, c.health)
	}
	return m
}

// sample reads what changes fast. `seconds` is the time since the sample before.
func (m *meter) sample(seconds float64) {
	m.sampleMemory()
	if m.duty == nil {
		m.sampleGPM()
		return
	}
	// A profile asks for the duty of its own few seconds, so the totals cannot wait for a drain.
	if spot := m.duty.spot(seconds); spot.known {
		m.totals.add(m.identity, spot.level, seconds)
	}
	if m.duty.isDue() {
		m.drainDuty()
	}
}

func (m *meter) drainDuty() {
	for _, duty := range m.duty.drain() {
		if !duty.known {
			m.shape.interrupt()
			continue
		}
		m.means.add("duty", duty.level, duty.seconds)
		m.shape.add(duty.level, duty.seconds)
	}
}

// GPM's counters run on between reads, so one read an interval gives a whole card's exact means. An instance has no
// duty, and is read at every sample so that its engine activity can give the shape.
func (m *meter) sampleGPM() {
	if m.gpm == nil {
		return
	}
	m.gpm.read(func(signal string, value, seconds float64) {
		m.means.add(signal, value, seconds)
		if m.duty == nil && signal == "engineActive" {
			m.shape.add(value, seconds)
			m.totals.add(m.identity, value, seconds)
		}
	})
}

func (m *meter) sampleMemory() {
	// Compute instances share their GPU instance's memory, so the first one's figure is the whole.
	if used, total, ok := m.readMemory(m.handles[0]); ok && total > 0 && used <= total {
		m.means.add("memoryUsedBytes", float64(used), 1)
		m.memoryPeak, m.memoryTotal = max(m.memoryPeak, used), total
	}
}

// readMemory leaves the driver's reserve out of both figures, on drivers that tell it apart (510 and newer).
func (m *meter) readMemory(handle nvml.Device) (used, total uint64, ok bool) {
	if m.library.hasMemoryV2 {
		memory, code := handle.GetMemoryInfo_v2()
		if code != nvml.ERROR_FUNCTION_NOT_FOUND && code != nvml.ERROR_ARGUMENT_VERSION_MISMATCH {
			// Drivers disagree on whether `used` includes the reserve; what is neither reserved nor free does not.
			usable := memory.Total - min(memory.Reserved, memory.Total)
			return min(memory.Used, usable-min(memory.Free, usable)), usable, m.health.ok(code, "memory")
		}
	}
	memory, code := handle.GetMemoryInfo()
	return memory.Used, memory.Total, m.health.ok(code, "memory")
}

func (m *meter) finish() report.Device {
	if m.duty != nil {
		m.drainDuty()
	}
	m.sampleGPM()
	m.sampleMemory()
	device := m.identity
	device.Signals, device.Xids = m.means.take(), m.xids
	m.shape.finish(device.Signals)
	if m.memoryTotal > 0 {
		device.Signals.Set("memoryPeakBytes", float64(m.memoryPeak))
		device.Signals.Set("memoryTotalBytes", float64(m.memoryTotal))
	}
	device.Processes = m.processes()
	m.xids, m.memoryPeak, m.memoryTotal = nil, 0, 0
	return device
}

func (m *meter) close() {
	m.totals.forget(m.identity)
	if m.gpm != nil {
		m.gpm.close()
	}
}
