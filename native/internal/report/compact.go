package report

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// CompactType is the Content-Type of version 2, whose schema is src/engine/telemetry/compact-body.ts.
const CompactType = "application/msgpack"

// A report that starts this near to the end of the one before follows on from it. The server counts whole seconds.
const maxGapSeconds = 0.5

// object is part of a report as JSON has it, so that both versions take their names from the same struct tags.
type object = map[string]any

// readings is one row of a table in one interval.
type readings = map[string]float64

// interval is one report, with its readings taken out of its description.
type interval struct {
	from, to    float64
	description object
	// tables has the rows of each table, by the table's key in the body.
	tables map[string][]readings
	// The server keeps only a process's latest memory use, so a change in it need not repeat the description.
	processMemory []any
}

// CompactBody holds the same as Body. Consecutive reports that differ only in their readings share one description.
func (s Sender) CompactBody(now time.Time, reports ...json.RawMessage) []byte {
	merged := []object{}
	var run []interval
	for _, encoded := range reports {
		next := split(encoded)
		if len(run) > 0 && !next.continues(run[len(run)-1]) {
			merged, run = append(merged, merge(run)), nil
		}
		run = append(run, next)
	}
	if len(run) > 0 {
		merged = append(merged, merge(run))
	}
	body := object{"version": 2, "cluster": s.Cluster, "node": s.Node, "source": source, "sentAt": UnixSeconds(now), "reports": merged}
	if len(s.Accepts) > 0 {
		body["accepts"] = s.Accepts
	}
	var packed bytes.Buffer
	encoder := msgpack.NewEncoder(&packed)
	encoder.UseCompactFloats(true)
	// With the keys in one order, the server's engine gives all devices one shape, which it reads faster.
	encoder.SetSortMapKeys(true)
	must(encoder.Encode(body))
	return packed.Bytes()
}

func split(encoded json.RawMessage) interval {
	var r struct {
		At, Seconds float64
		Devices     []object
		Groups      []Group
		Host        readings
		Problems    []string
	}
	must(json.Unmarshal(encoded, &r))
	i := interval{from: r.At - r.Seconds, to: r.At, description: object{"devices": r.Devices}}
	i.tables = map[string][]readings{"deviceReadings": nil, "hostReadings": {r.Host}}
	for _, device := range r.Devices {
		i.tables["deviceReadings"] = append(i.tables["deviceReadings"], takeReadings(device))
	}
	for _, process := range processesOf(r.Devices) {
		i.processMemory = append(i.processMemory, process["memoryBytes"])
		delete(process, "memoryBytes")
	}
	var groups []string
	for _, group := range r.Groups {
		groups = append(groups, group.Key)
		i.tables["groupReadings"] = append(i.tables["groupReadings"], group.Signals)
	}
	if len(groups) > 0 {
		i.description["groups"] = groups
	}
	if cores, known := r.Host["cpuCores"]; known {
		i.description["cpuCores"] = cores
		delete(r.Host, "cpuCores")
	}
	if len(r.Problems) > 0 {
		i.description["problems"] = r.Problems
	}
	return i
}

func takeReadings(device object) readings {
	row := readings{}
	signals, _ := device["signals"].(object)
	for name, value := range signals {
		row[name] = value.(float64)
	}
	if mask, known := device["throttleReasons"].(float64); known {
		row["throttleReasons"] = mask
	}
	delete(device, "signals")
	delete(device, "throttleReasons")
	return row
}

func processesOf(devices []object) (all []object) {
	for _, device := range devices {
		processes, _ := device["processes"].([]any)
		for _, process := range processes {
			all = append(all, process.(object))
		}
	}
	return all
}

func (i interval) continues(before interval) bool {
	return i.to > before.to && math.Abs(i.from-before.to) < maxGapSeconds && reflect.DeepEqual(i.description, before.description)
}

func merge(run []interval) object {
	last := run[len(run)-1]
	merged := last.description
	for at, process := range processesOf(merged["devices"].([]object)) {
		if used := last.processMemory[at]; used != nil {
			process["memoryBytes"] = used
		}
	}
	ends := make([]float64, len(run))
	for at, each := range run {
		ends[at] = each.to
	}
	merged["from"], merged["ends"] = run[0].from, ends
	for key := range last.tables {
		merged[key] = table(run, key)
	}
	return merged
}

// table lays the readings out by name, then by row, then by interval. A missing one is NaN.
func table(run []interval, key string) object {
	seen := readings{}
	for _, each := range run {
		for _, row := range each.tables[key] {
			maps.Copy(seen, row)
		}
	}
	names := append([]string{}, slices.Sorted(maps.Keys(seen))...)
	values := []byte{}
	for _, name := range names {
		for row := range run[0].tables[key] {
			for _, each := range run {
				value, known := each.tables[key][row][name]
				if !known {
					value = math.NaN()
				}
				values = binary.LittleEndian.AppendUint32(values, math.Float32bits(float32(value)))
			}
		}
	}
	return object{"names": names, "values": values}
}
