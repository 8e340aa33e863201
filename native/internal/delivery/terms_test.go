package delivery

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"gpu-waste/native/internal/report"
)

// server answers in the process itself, so that a test can run on a simulated clock.
type server func(contentType string) (status int, answer string)

func (s server) RoundTrip(request *http.Request) (*http.Response, error) {
	status, answer := s(request.Header.Get("Content-Type"))
	recorder := httptest.NewRecorder()
	recorder.WriteHeader(status)
	recorder.WriteString(answer)
	return recorder.Result(), nil
}

func outboxFor(t *testing.T, s server) *Outbox {
	client, err := NewClient("http://127.0.0.1:1", "", Token{}, report.Sender{})
	if err != nil {
		t.Fatal(err)
	}
	client.http.Transport = s
	return NewOutbox(client, 15*time.Second, log.New(io.Discard, "", 0))
}

// postTimes adds a report every 15 s for three minutes, and gives the seconds of the posts after the first.
func postTimes(t *testing.T, answer string, faultAt int) (seconds []int) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		outbox := outboxFor(t, func(string) (int, string) {
			seconds = append(seconds, int(time.Since(start).Seconds()))
			return http.StatusOK, answer
		})
		go outbox.Run(t.Context())
		for second := 15; second <= 180; second += 15 {
			time.Sleep(15 * time.Second)
			encoded := report.Report{At: float64(second), Seconds: 15}.Encode()
			if second == faultAt {
				outbox.AddUrgent(encoded)
			} else {
				outbox.Add(encoded)
			}
		}
		time.Sleep(14 * time.Second)
		if outbox.Waiting() != 0 {
			t.Errorf("%d reports still wait", outbox.Waiting())
		}
	})
	return seconds[1:]
}

func TestTheServerSetsThePaceAndAFaultGoesAtOnce(t *testing.T) {
	if got := postTimes(t, `{"pace":{"every":60,"offset":7}}`, 90); !slices.Equal(got, []int{67, 90, 127, 187}) {
		t.Errorf("posts at %v", got)
	}
	if got := postTimes(t, `{"pace":{"every":15,"offset":7}}`, 0); len(got) != 11 || got[0] != 37 || got[10] != 187 {
		t.Errorf("quick posts at %v", got)
	}
}

func TestWithoutASensiblePaceEachReportIsPosted(t *testing.T) {
	for _, answer := range []string{`{"accepted":1}`, `<html>`, `{"pace":{"every":3600}}`, `{"pace":{"every":60,"offset":60}}`} {
		if got := postTimes(t, answer, 0); len(got) != 11 {
			t.Errorf("%s: posts at %v", answer, got)
		}
	}
}

func TestAnOlderReplicaGetsJSONAndNothingIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var types []string
		isOlder := false
		outbox := outboxFor(t, func(contentType string) (int, string) {
			types = append(types, contentType)
			return statusIf(isOlder && contentType != jsonType, http.StatusBadRequest), `{"compact":true}`
		})
		for _, step := range []func(){func() {}, func() {}, func() { isOlder = true }, func() { isOlder = false }, func() { time.Sleep(2 * time.Hour) }} {
			step()
			outbox.Add(report.Report{At: 15, Seconds: 15}.Encode())
			if err := outbox.Flush(t.Context()); err != nil || outbox.Waiting() != 0 {
				t.Fatal(err, outbox.Waiting())
			}
		}
		compact := report.CompactType
		if !slices.Equal(types, []string{jsonType, compact, compact, jsonType, jsonType, compact}) {
			t.Errorf("posted %v", types)
		}
	})
}
