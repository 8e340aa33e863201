package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"gpu-waste/native/internal/report"
	"gpu-waste/native/test/rig"
)

// An argument that looks like the end of py-spy's own quoting.
const awkwardArgument = "--key=SECRET\";thread (1): MainThread;f (SECRET.py:1) 9\nprocess 1:\"SECRET"

func tool(t *testing.T, name string) string {
	path, _ := filepath.Abs(filepath.Join("../../.tools/torch/bin", name))
	if _, err := os.Stat(path); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%s is missing; run sh python/check.sh --install", name)
	}
	if os.Geteuid() != 0 {
		t.Skip("reading a process that is not one's child needs root on most systems")
	}
	return path
}

// startJob gives the PIDs of a real Python process and its worker, as they themselves see them.
func startJob(t *testing.T, wrapper []string, variables ...string) (outermost, pid, worker int) {
	script, _ := filepath.Abs("rig/testdata/job.py")
	words := append(wrapper, tool(t, "python"), script, awkwardArgument)
	job := exec.Command(words[0], words[1:]...)
	job.Env, job.SysProcAttr = append(variables, "API_KEY=SECRET"), &syscall.SysProcAttr{Setpgid: true}
	stdout, err := job.StdoutPipe()
	must(t, err)
	must(t, job.Start())
	t.Cleanup(func() { syscall.Kill(-job.Process.Pid, syscall.SIGKILL); job.Wait() })
	_, err = fmt.Fscan(stdout, &pid, &worker)
	must(t, err)
	return job.Process.Pid, pid, worker
}

func profileTask(id string) report.Task {
	job := report.Job{Devices: []string{"GPU-a", "GPU-b"}, SlurmJobs: []string{"4821"}}
	return report.Task{ID: id, Kind: report.KindProfile, Seconds: 1, Job: job}
}

// profile asks once the agent knows the job, and gives the result and its body.
func (a *agent) profile(id string) (profile report.Profile, body string) {
	a.t.Helper()
	a.await(func(r report.Report) bool { return len(r.Groups) > 0 && r.Groups[0].Key == "slurm:4821" })
	a.receiver.Ask(profileTask(id))
	eventually(a.t, func() bool { return a.receiver.Result(id) != nil }, a.log)
	must(a.t, json.Unmarshal(a.receiver.Result(id), &profile))
	return profile, string(a.receiver.Result(id))
}

func TestARealJobIsSampledAndNothingElseLeavesTheNode(t *testing.T) {
	t.Parallel()
	_, first, worker := startJob(t, nil, "SLURM_JOB_ID=4821", "RANK=8")
	_, second, _ := startJob(t, nil, "SLURM_JOB_ID=4821", "RANK=9")
	_, stranger, _ := startJob(t, nil, "SLURM_JOB_ID=4822")
	a := serve(t, newNode(t, fmt.Sprintf("%s duty=30 pids=%d,%d,%d", cardA, first, worker, stranger), fmt.Sprintf("%s pids=%d", cardB, second)),
		"--profiling", "--py-spy", tool(t, "py-spy"))
	profile, body := a.profile("t1")

	if len(profile.Ranks) != 2 || strings.Contains(body+a.log(), "SECRET") {
		t.Fatalf("%s\n%s", body, a.log())
	}
	stacks := profile.Ranks[0].Stacks
	contains(t, stacks, fmt.Sprintf("process %d;thread (%[1]d): MainThread;<module> (/", first), "/job.py:25);wait_for_batch (/", ": Announcer;",
		fmt.Sprintf("\nprocess %d;process %d;thread (", first, worker), "/job.py:23);decode (/")
	profile.Ranks[0].Stacks, profile.Ranks[1].Stacks = "", ""
	equal(t, profile, report.Profile{Seconds: 1, Rate: 20, Ranks: []report.Rank{
		{PID: first, Rank: new(8), Devices: []string{"GPU-a"}, Duty: new(0.3)}, {PID: second, Rank: new(9), Devices: []string{"GPU-b"}, Duty: new(0.9)},
	}})
	equal(t, []any{a.receiver.Accepts(), strings.Count(a.log(), "profile t1")}, []any{[]string{"pace", "compact", "profile"}, 1})
}

func TestAJobInAContainersNamespacesIsSampledFromOutside(t *testing.T) {
	t.Parallel()
	unshare := []string{"unshare", "--pid", "--mount-proc", "--fork"}
	if err := exec.Command(unshare[0], append(unshare[1:], "true")...).Run(); err != nil {
		t.Skipf("namespaces cannot be made here: %v", err)
	}
	outer, _, _ := startJob(t, unshare, "SLURM_JOB_ID=4821")
	pid := childrenOf(outer)[0]
	profile, body := serve(t, newNode(t, fmt.Sprintf("%s pids=%d", cardA, pid)), "--profiling", "--py-spy", tool(t, "py-spy")).profile("t1")
	equal(t, len(profile.Ranks), 1)
	contains(t, body, fmt.Sprintf("process %d;thread (1): MainThread", pid), "wait_for_batch", "decode")
}

func childrenOf(pid int) (children []int) {
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PPID == pid && stat.State != "Z" {
			children = append(children, p.PID)
		}
	}
	return children
}

// asUser runs the agent as systemd's unit does: as a user of its own, with or without the two capabilities.
func asUser(t *testing.T, node *rig.Node, capabilities string) {
	for _, folder := range []string{node.Folder, filepath.Dir(node.Folder)} {
		must(t, os.Chmod(folder, 0o755))
	}
	must(t, exec.Command("cp", node.Program, tool(t, "py-spy"), filepath.Join(node.Libraries, "libnvidia-ml.so.1"), node.Folder).Run())
	node.Program, node.Libraries = filepath.Join(node.Folder, "gpu-waste-agent"), node.Folder
	node.Wrapper = []string{"setpriv", "--reuid=61234", "--regid=61234", "--clear-groups", "--no-new-privs",
		"--inh-caps=" + capabilities, "--ambient-caps=" + capabilities}
}

func TestCheckSaysWhetherProfilingWorks(t *testing.T) {
	t.Parallel()
	_, pid, _ := startJob(t, nil)
	script := fmt.Sprintf("%s pids=%d", cardA, pid)
	contains(t, run(t, newNode(t, script), "check").stdout, "off: ", "add --profiling")
	contains(t, run(t, newNode(t, script), "check", "--profiling", "--py-spy", "./none").stdout, "./none was not found", "--py-spy")
	for capabilities, words := range map[string]string{
		"+sys_ptrace,+dac_read_search": fmt.Sprintf("yes: process %d was sampled", pid), "-all": "it needs CAP_SYS_PTRACE",
	} {
		node := newNode(t, script)
		asUser(t, node, capabilities)
		contains(t, run(t, node, "check", "--profiling", "--py-spy", "./py-spy").stdout, words)
	}
}

func startSleeper(t *testing.T) string {
	job := exec.Command("sleep", "600")
	job.Env = []string{"SLURM_JOB_ID=4821"}
	must(t, job.Start())
	t.Cleanup(func() { job.Process.Kill(); job.Wait() })
	return strconv.Itoa(job.Process.Pid)
}

func TestAJobThatIsNotPythonIsCalledSo(t *testing.T) {
	t.Parallel()
	_, body := serve(t, newNode(t, cardA+" pids="+startSleeper(t)), "--profiling", "--py-spy", tool(t, "py-spy")).profile("t1")
	contains(t, body, `"problem":"not-python"`)
}

func TestWithoutTheOptionTasksAreIgnored(t *testing.T) {
	t.Parallel()
	a := serve(t, newNode(t, cardA+" pids="+startSleeper(t)))
	a.receiver.Ask(report.Task{ID: "t1", Kind: report.KindProfile})
	for range 4 {
		a.awaitSignals("duty")
	}
	equal(t, []any{a.receiver.Accepts(), a.receiver.Result("t1")}, []any{[]string{"pace", "compact"}, nil})
}

func TestReportsGoOnWhilePySpyHangsAndItDiesWithTheAgent(t *testing.T) {
	t.Parallel()
	node := newNode(t, cardA+" pids="+startSleeper(t))
	must(t, os.WriteFile(filepath.Join(node.Folder, "hangs"), []byte("#!/bin/sh\n[ $1 = --version ] || exec sleep 600\n"), 0o755))
	a := serve(t, node, "--profiling", "--py-spy", "./hangs")
	a.await(func(r report.Report) bool { return len(r.Groups) > 0 && r.Groups[0].Key == "slurm:4821" })
	eventually(t, func() bool { return strings.Contains(a.log(), "profiling is on:") }, a.log)
	a.receiver.Ask(profileTask("t1"))
	eventually(t, func() bool { return len(childrenOf(a.process.Process.Pid)) == 1 }, a.log)
	spy, err := procfs.NewProc(childrenOf(a.process.Process.Pid)[0])
	must(t, err)
	a.change(cardA + " duty=11")
	a.await(func(r report.Report) bool { return r.Devices[0].Signals["duty"] == 0.11 })
	equal(t, a.receiver.Result("t1"), nil)

	a.process.Process.Kill()
	a.process.Wait()
	eventually(t, func() bool { stat, err := spy.Stat(); return err != nil || stat.State == "Z" }, func() string { return "py-spy outlived the agent" })
}
