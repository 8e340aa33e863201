package rig

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"gpu-waste/native/internal/report"
)

// Receiver stands in for the server's POST /v1/reports and POST /v1/tasks/ID.
type Receiver struct {
	// Away makes it answer 503, and Refused counts those answers.
	Away    atomic.Bool
	Refused atomic.Int64
	// Token, if set, must come with each request.
	Token string

	lock    sync.Mutex
	reports []report.Report
	accepts []string
	tasks   []report.Task
	results map[string][]byte
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var body struct {
		Reports []report.Report
		Accepts []string
	}
	taskID, isResult := strings.CutPrefix(request.URL.Path, "/v1/tasks/")
	switch {
	case r.Away.Load():
		r.Refused.Add(1)
		http.Error(w, "away", http.StatusServiceUnavailable)
	case r.Token != "" && request.Header.Get("Authorization") != "Bearer "+r.Token:
		http.Error(w, `{"error":"unknown token"}`, http.StatusUnauthorized)
	case isResult:
		result, _ := io.ReadAll(request.Body)
		r.lock.Lock()
		defer r.lock.Unlock()
		r.results[taskID] = result
	case request.URL.Path != "/v1/reports" || json.NewDecoder(request.Body).Decode(&body) != nil:
		http.Error(w, "not a report body", http.StatusBadRequest)
	default:
		r.lock.Lock()
		defer r.lock.Unlock()
		r.reports, r.accepts = append(r.reports, body.Reports...), body.Accepts
		json.NewEncoder(w).Encode(map[string]any{"tasks": r.tasks})
	}
}

// Ask puts a task in every later answer, whether or not the agent accepts tasks or has done this one.
func (r *Receiver) Ask(task report.Task) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.results == nil {
		r.results = map[string][]byte{}
	}
	r.tasks = append(r.tasks, task)
}

// Result gives the body that was posted for a task, or nil.
func (r *Receiver) Result(taskID string) []byte {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.results[taskID]
}

// Accepts gives what the last body said that an answer may carry.
func (r *Receiver) Accepts() []string {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.accepts
}

// Reports gives what was stored, in the order in which it came.
func (r *Receiver) Reports() []report.Report {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.Clone(r.reports)
}
