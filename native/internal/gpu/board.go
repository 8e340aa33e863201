package gpu

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-waste/native/internal/report"
)

// Hardware slowdown, the two thermal limits and the power brake. The power cap is ordinary under full load.
const troubleReasons = 0x08 | 0x20 | 0x40 | 0x80

// board reads what belongs to the physical card, whether or not MIG divides it.
type board struct {
	library *library
	handle  nvml.Device
	health  *health
	hasGPM  bool

	maxSMClock      uint32
	shared, whole   means
	throttleReasons *uint64

	energy, nvlinkTx, nvlinkRx counter
}

type boardReading struct {
	// shared holds for every instance of the card. whole is only for an undivided card: on an idle instance, its
	// neighbours' power would read as work.
	shared, whole   report.Signals
	throttleReasons *uint64
}

func newBoard(library *library, handle nvml.Device, health *health, hasGPM bool) *board {
	b := &board{library: library, handle: handle, health: health, hasGPM: hasGPM, shared: means{}, whole: means{}}
	if clock, code := handle.GetMaxClockInfo(nvml.CLOCK_SM); code == nvml.SUCCESS {
		b.maxSMClock = clock
	}
	return b
}

func (b *board) sample() {
	if milliwatts, code := b.handle.GetPowerUsage(); b.health.ok(code, "power") {
		b.whole.add("powerWatts", float64(milliwatts)/1000, 1)
	}
	if clock, code := b.handle.GetClockInfo(nvml.CLOCK_SM); b.health.ok(code, "clock") && b.maxSMClock > 0 {
		b.shared.add("smClockShare", min(1, float64(clock)/float64(b.maxSMClock)), 1)
	}
	b.sampleThrottling()
	b.sampleVideo()
	if !b.hasGPM {
		b.samplePCIe("pcieTxBytesPerSecond", nvml.PCIE_UTIL_TX_BYTES)
		b.samplePCIe("pcieRxBytesPerSecond", nvml.PCIE_UTIL_RX_BYTES)
	}
}

func (b *board) sampleThrottling() {
	read := b.handle.GetCurrentClocksThrottleReasons
	if b.library.hasEventReasons {
		read = b.handle.GetCurrentClocksEventReasons
	}
	reasons, code := read()
	if !b.health.ok(code, "throttle reasons") {
		return
	}
	if b.throttleReasons == nil {
		b.throttleReasons = new(uint64)
	}
	// No reason has a higher bit, and JSON could not carry a mask of all ones.
	*b.throttleReasons |= reasons & math.MaxUint32
	b.shared.add("throttledShare", float64(min(1, reasons&troubleReasons)), 1)
}

func (b *board) sampleVideo() {
	var levels []float64
	for _, read := range []func() (uint32, uint32, nvml.Return){b.handle.GetEncoderUtilization, b.handle.GetDecoderUtilization} {
		percent, _, code := read()
		if level, valid := levelOf(percent); b.health.ok(code, "video engines") && valid {
			levels = append(levels, level)
		}
	}
	if len(levels) > 0 {
		b.whole.add("videoActive", max(levels[0], levels[len(levels)-1]), 1)
	}
}

// Each call watches the link for 20 ms, so this is much noisier than GPM's figure.
func (b *board) samplePCIe(signal string, direction nvml.PcieUtilCounter) {
	if kibPerSecond, code := b.handle.GetPcieThroughput(direction); b.health.ok(code, "PCIe traffic") {
		b.whole.add(signal, float64(kibPerSecond)*1024, 1)
	}
}

func (b *board) finish(now time.Time) boardReading {
	reading := boardReading{b.shared.take(), b.whole.take(), b.throttleReasons}
	b.throttleReasons = nil
	if milliwatts, code := b.handle.GetEnforcedPowerLimit(); b.health.ok(code, "power limit") {
		reading.whole.Set("powerLimitWatts", float64(milliwatts)/1000)
	}
	// The energy counter gives the true mean, where spot readings can fall in step with a bursty job.
	millijoules, code := b.handle.GetTotalEnergyConsumption()
	if milliwatts, known := b.energy.rate(now, millijoules, b.health.ok(code, "energy")); known && milliwatts > 0 {
		reading.whole.Set("powerWatts", math.Round(milliwatts)/1000)
	}
	b.readNVLink(now, reading.whole)
	return reading
}

func (b *board) readNVLink(now time.Time, signals report.Signals) {
	const allLinks = math.MaxUint32
	fields := []nvml.FieldValue{
		{FieldId: nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX, ScopeId: allLinks},
		{FieldId: nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_RX, ScopeId: allLinks},
	}
	answered := b.health.ok(b.handle.GetFieldValues(fields), "NVLink traffic")
	use := func(signal string, c *counter, field nvml.FieldValue) {
		valid := answered && nvml.Return(field.NvmlReturn) == nvml.SUCCESS &&
			nvml.ValueType(field.ValueType) == nvml.VALUE_TYPE_UNSIGNED_LONG_LONG
		if kibPerSecond, known := c.rate(now, binary.NativeEndian.Uint64(field.Value[:]), valid); known {
			signals.Set(signal, math.Round(kibPerSecond*1024))
		}
	}
	use("nvlinkTxBytesPerSecond", &b.nvlinkTx, fields[0])
	use("nvlinkRxBytesPerSecond", &b.nvlinkRx, fields[1])
}

// hasNVLink is nil when the driver will not say.
func hasNVLink(handle nvml.Device) *bool {
	for link := range nvml.NVLINK_MAX_LINKS {
		switch state, code := handle.GetNvLinkState(link); code {
		case nvml.SUCCESS:
			if state == nvml.FEATURE_ENABLED {
				return new(true)
			}
		case nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_INVALID_ARGUMENT:
		default:
			return nil
		}
	}
	return new(false)
}

// counter turns a running total into a rate. There is none across a failed read or a reset.
type counter struct {
	total uint64
	at    time.Time
}

func (c *counter) rate(now time.Time, total uint64, valid bool) (perSecond float64, known bool) {
	before := *c
	*c = counter{}
	if !valid {
		return 0, false
	}
	*c = counter{total, now}
	if before.at.IsZero() || total < before.total || !now.After(before.at) {
		return 0, false
	}
	return float64(total-before.total) / now.Sub(before.at).Seconds(), true
}
