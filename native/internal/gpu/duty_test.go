package gpu

import (
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

func TestTheBufferIsUsedOnlyWhereItHasNoHoles(t *testing.T) {
	for _, c := range []struct {
		name         string
		microseconds []uint64
		seconds      float64
		want         bool
	}{
		{"an H200's second", []uint64{198470, 398428, 598156, 798253, 999816}, 1, true},
		{"one sample short", []uint64{198470, 398428, 598156, 798253}, 1, true},
		{"a sample a second", []uint64{1e6, 2e6, 3e6, 4e6, 5e6}, 5.2, true},
		{"silent at first", []uint64{6e5, 8e5, 10e5}, 1, false},
		{"silent in between", []uint64{2e5, 4e5, 8e5, 10e5}, 1, false},
		{"silent at last", []uint64{2e5, 4e5}, 1, false},
		{"a batch with older time", []uint64{2e5, 4e5, 6e5, 8e5, 10e5}, 0.4, false},
		{"two short bursts", []uint64{2.5e6, 5e6}, 5, false},
		{"empty", nil, 1, false},
	} {
		const since = 1798864670852615
		samples := make([]nvml.Sample, len(c.microseconds))
		for i, after := range c.microseconds {
			samples[i].TimeStamp = since + after
		}
		if got := covers(samples, since, c.seconds); got != c.want {
			t.Errorf("%s: covers gave %v", c.name, got)
		}
	}
}
