// Package report is the wire format of POST /v1/reports. src/engine/telemetry/report.ts is its schema.
package report

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"
)

// The server refuses a whole body that goes past any of these.
const (
	MaxIDLength   = 256
	maxTextLength = 1024
	maxOnDevice   = 256
	maxGroups     = 1024
	maxXids       = 64
	maxProblems   = 64
)

const source = "agent"

// Why a GPU gives no signals.
const (
	FaultLost          = "lost"
	FaultResetRequired = "reset-required"
	FaultUnresponsive  = "unresponsive"
)

// Signals holds readings by their names in src/engine/telemetry/signals.ts. What is unknown is absent.
type Signals map[string]float64

// Set keeps a reading, rounded, unless it is negative or not a number.
func (s Signals) Set(name string, value float64) {
	if value >= 0 && !math.IsInf(value, 0) {
		s[name] = Rounded(value)
	}
}

// Rounded has four decimals.
func Rounded(value float64) float64 { return math.Round(value*1e4) / 1e4 }

// Sender says whose reports a body holds.
type Sender struct {
	Cluster, Node string
	// Accepts lists the terms and the kinds of task that the answer may carry.
	Accepts []string
}

type Body struct {
	Version int               `json:"version"`
	Cluster string            `json:"cluster"`
	Node    string            `json:"node"`
	Source  string            `json:"source"`
	SentAt  float64           `json:"sentAt"`
	Accepts []string          `json:"accepts,omitempty"`
	Reports []json.RawMessage `json:"reports"`
}

type Report struct {
	At       float64  `json:"at"`
	Seconds  float64  `json:"seconds"`
	Devices  []Device `json:"devices"`
	Groups   []Group  `json:"groups,omitempty"`
	Host     Host     `json:"host"`
	Problems []string `json:"problems,omitempty"`
}

// Device is a whole GPU or one MIG GPU instance.
type Device struct {
	UUID        string `json:"uuid,omitempty"`
	Index       int    `json:"index"`
	Model       string `json:"model,omitempty"`
	Minor       *int   `json:"minor,omitempty"`
	PCIBusID    string `json:"pciBusId,omitempty"`
	GPUInstance *int   `json:"gpuInstance,omitempty"`
	MIGProfile  string `json:"migProfile,omitempty"`
	MIGUUID     string `json:"migUuid,omitempty"`
	// MIGUUIDs has one entry for each compute instance; the kubelet may name any of them.
	MIGUUIDs []string `json:"-"`
	// MIGPlacement is nil where the driver will not say, as to an unprivileged process.
	MIGPlacement *MIGPlacement `json:"-"`
	// LacksInstances is set for a card with MIG on and no instance that the agent can see.
	LacksInstances  bool     `json:"-"`
	HasNVLink       *bool    `json:"hasNvlink,omitempty"`
	Signals         Signals  `json:"signals,omitempty"`
	ThrottleReasons *uint64  `json:"throttleReasons,omitempty"`
	Xids            []uint64 `json:"xids,omitempty"`
	Fault           string   `json:"fault,omitempty"`
	// For both lists, nil means unknown and empty means none.
	Holders   []Holder  `json:"holders,omitzero"`
	Processes []Process `json:"processes,omitzero"`
}

type MIGPlacement struct{ ProfileID, FirstSlice int }

// ID tells the device from every other, also from the other instances of its card.
func (d Device) ID() string { return cmp.Or(d.MIGUUID, d.UUID) }

// Holder is a pod or a Slurm job.
type Holder struct {
	Namespace string `json:"namespace,omitempty"`
	Pod       string `json:"pod,omitempty"`
	SlurmJob  string `json:"slurmJob,omitempty"`
}

type Process struct {
	PID         int      `json:"pid"`
	UID         *uint64  `json:"uid,omitempty"`
	User        string   `json:"user,omitempty"`
	StartedAt   float64  `json:"startedAt,omitempty"`
	Command     string   `json:"command,omitempty"`
	MemoryBytes *uint64  `json:"memoryBytes,omitempty"`
	SlurmJob    string   `json:"slurmJob,omitempty"`
	SLUID       string   `json:"sluid,omitempty"`
	PodUID      string   `json:"podUid,omitempty"`
	Container   string   `json:"container,omitempty"`
	Hints       []string `json:"hints,omitempty"`
	Group       string   `json:"group,omitempty"`
	// StartTicks tells this process from a later one with the same PID.
	StartTicks uint64 `json:"-"`
}

// Group is one job's use of the host, in total.
type Group struct {
	Key     string  `json:"key"`
	Signals Signals `json:"signals"`
}

type Host struct {
	CPUCores                 int      `json:"cpuCores,omitempty"`
	NetworkBytesPerSecond    *float64 `json:"networkBytesPerSecond,omitempty"`
	InfinibandBytesPerSecond *float64 `json:"infinibandBytesPerSecond,omitempty"`
}

// UnixSeconds is a time as the wire has it, to the millisecond.
func UnixSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

// HasFault says whether on-call may need to hear of the report.
func (r Report) HasFault() bool {
	return slices.ContainsFunc(r.Devices, func(d Device) bool { return d.Fault != "" || len(d.Xids) > 0 })
}

// Encode gives the report as JSON, cut to the server's limits.
func (r Report) Encode() json.RawMessage {
	r.Devices = append([]Device{}, r.Devices...)
	for i := range r.Devices {
		device := &r.Devices[i]
		device.Xids = atMost(device.Xids, maxXids)
		device.Holders = atMost(device.Holders, maxOnDevice)
		device.Processes = atMost(device.Processes, maxOnDevice)
	}
	r.Groups = atMost(r.Groups, maxGroups)
	r.Problems = slices.Clone(atMost(r.Problems, maxProblems))
	for i, problem := range r.Problems {
		r.Problems[i] = strings.ToValidUTF8(problem[:min(len(problem), maxTextLength)], "")
	}
	return mustEncode(r)
}

// Body wraps encoded reports, stamped with the time of this attempt.
func (s Sender) Body(now time.Time, reports ...json.RawMessage) []byte {
	return mustEncode(Body{1, s.Cluster, s.Node, source, UnixSeconds(now), s.Accepts, append([]json.RawMessage{}, reports...)})
}

func atMost[T any](list []T, limit int) []T { return list[:min(len(list), limit)] }

// Only NaN and infinity fail to encode, and Signals.Set keeps those out.
func mustEncode(value any) []byte {
	encoded, err := json.Marshal(value)
	must(err)
	return encoded
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
