package host

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gpu-waste/native/internal/report"
)

const slurmV2 = "0::/system.slice/slurmstepd.scope/job_4821/step_0/user/task_0"

func TestAProcessIsDescribed(t *testing.T) {
	m := newMachine(t)
	m.run(task{pid: 10, uid: 54321, name: "odd) (name", startTicks: 1250, cgroup: slurmV2, environ: "SLURM_JOB_ID=99"})
	equal(t, m.described(10), report.Process{
		PID: 10, UID: new(uint64(54321)), StartedAt: bootTime + 12.5, Command: "odd) (name", SlurmJob: "4821", Group: "slurm:4821",
	})
}

func TestAReusedPIDIsANewProcess(t *testing.T) {
	m := newMachine(t)
	m.run(task{pid: 10, uid: 54321, startTicks: 100, cgroup: slurmV2})
	m.report(10)
	m.run(task{pid: 10, uid: 54322, startTicks: 200})
	p := m.described(10)
	equal(t, []any{p.UID, p.SlurmJob, p.Group}, []any{54322, "", "user:54322"})
}

func TestWithoutAJobIDInTheCgroupTheStepDaemonComesBeforeTheEnvironment(t *testing.T) {
	for daemonUID, want := range map[int]string{0: "4821", 54321: "99"} {
		m := newMachine(t)
		m.run(task{pid: 5, uid: daemonUID, name: "slurmstepd", cmdline: "slurmstepd: [4821.batch]"})
		m.run(task{pid: 6, parent: 5, uid: 54321, name: "bash"})
		m.run(task{pid: 10, parent: 6, uid: 54321, environ: "HOME=/|SLURM_JOB_ID=99"})
		equal(t, m.described(10).SlurmJob, want)
	}
}

func TestRootOnAPlainHostIsWhoeverLoggedIn(t *testing.T) {
	for login, want := range map[string]int{"54321": 54321, "4294967295": 0} {
		m := newMachine(t)
		m.run(task{pid: 10})
		m.write("proc/10/loginuid", login)
		equal(t, m.described(10).UID, want)
	}
}

func TestAGPUWithOnlyADisplayServerIsEmpty(t *testing.T) {
	m := newMachine(t)
	m.run(task{pid: 10, name: "Xorg"})
	r := m.report(10)
	equal(t, []any{r.Devices[0].Processes, r.Groups}, []any{[]int{}, nil})
}

func TestAProcessThatExitsInMidReadLeavesTheGPUUnknown(t *testing.T) {
	for _, gone := range []string{"proc/10", "proc/10/stat", "proc/10/status", "proc/10/cgroup"} {
		m := newMachine(t)
		m.run(task{pid: 10})
		m.remove(gone)
		r := m.report(10)
		equal(t, []any{r.Devices[0].Processes, r.Problems}, []any{nil, nil})
	}
}

func TestOutsideTheHostsPIDNamespaceNoGPUIsCalledEmpty(t *testing.T) {
	m := newMachine(t)
	m.write("proc/self/ns/mnt", "")
	os.Symlink("pid:[4026532999]", filepath.Join(m.root, "proc/self/ns/pid"))
	m.inspector, _ = NewInspector(m.inspector.procRoot, m.inspector.sysRoot)
	r := m.report()
	equal(t, []any{r.Devices[0].Processes, r.Problems}, []any{nil, []string{ProblemPIDNamespace}})
}

func TestHints(t *testing.T) {
	mapped := func(paths ...string) (maps string) {
		for _, path := range paths {
			maps += "7f00-7f10 r-xp 00000000 08:01 42   " + path + "\n"
		}
		return maps
	}
	const packages = "/home/a/venv/lib/python3.12/site-packages"
	for _, c := range []struct {
		task
		want []string
	}{
		{task{maps: mapped(packages+"/torch/lib/libtorch_cuda.so", packages+"/nvidia/nccl/lib/libnccl.so.2")}, []string{"nccl", "pytorch"}},
		{task{maps: mapped(packages + "/jaxlib/xla_extension.so")}, []string{"jax"}},
		{task{name: "VLLM::EngineCor"}, []string{"vllm"}},
		{task{cmdline: "python|/opt/venv/bin/vllm|serve"}, []string{"server", "vllm"}},
		{task{cmdline: "python|/opt/venv/bin/vllm|run-batch"}, []string{"vllm"}},
		{task{cmdline: "python|-m|ipykernel_launcher"}, []string{"jupyter"}},
		{task{name: "gmx_mpi"}, []string{"simulation"}},
		{task{name: "lmp"}, []string{"simulation"}},
		{task{environ: "SLURM_PTY_PORT=1"}, []string{"interactive"}},
		{task{cmdline: "python|train.py|--output|vllm.log", maps: mapped("/envs/vllm/lib/libz.so", "/envs/vllm/site-packages/numpy/core.so")}, nil},
	} {
		m := newMachine(t)
		c.pid = 10
		m.run(c.task)
		equal(t, m.described(10).Hints, c.want)
	}
}

func TestAnEngineIsAServerOnlyUnderAServer(t *testing.T) {
	const script = "python|app.py"
	for name, c := range map[string]struct {
		parent       task
		port, socket int
		environ      string
		thread       string
		want         []string
	}{
		"the API server":        {parent: task{cmdline: "python|-m|vllm.entrypoints.openai.api_server"}, want: []string{"server", "vllm"}},
		"a script that listens": {parent: task{cmdline: script}, port: 8000, socket: 77, want: []string{"server", "vllm"}},
		"a rollout server":      {parent: task{cmdline: "python|/venv/bin/trl|vllm-serve"}, port: 8000, socket: 77, want: []string{"rl", "vllm"}},
		"a trainer's metrics":   {parent: task{cmdline: script}, port: 8000, socket: 77, thread: "pt_autograd_3", want: []string{"server", "training", "vllm"}},
		"served gradients":      {parent: task{cmdline: "/venv/bin/uvicorn|app"}, thread: "pt_autograd_0", want: []string{"server", "vllm"}},
		"a batch script":        {parent: task{cmdline: script}, want: []string{"vllm"}},
		"NCCL's own port":       {parent: task{cmdline: script}, port: 41523, socket: 77, want: []string{"vllm"}},
		"the rendezvous":        {parent: task{cmdline: script}, port: 8010, socket: 77, environ: "MASTER_PORT=8010", want: []string{"vllm"}},
		"a neighbour's socket":  {parent: task{cmdline: script}, port: 8000, socket: 78, want: []string{"vllm"}},
		"another user's server": {parent: task{cmdline: script, uid: 7}, port: 8000, socket: 77, want: []string{"vllm"}},
		"a server's shell":      {parent: task{name: "bash"}, port: 8080, socket: 77, want: []string{"vllm"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			c.parent.pid = 9
			m.run(c.parent)
			m.run(task{pid: 10, parent: 9, name: "VLLM::EngineCor", environ: c.environ})
			m.write("proc/9/net/tcp", fmt.Sprintf("sl local_address rem_address st\n"+
				"0: 00000000:%04X 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 77 1 0 100 0 0 10 0\n", c.port))
			m.write("proc/9/fd/0", "")
			m.write("proc/10/task/11/comm", c.thread+"\n")
			if err := os.Symlink(fmt.Sprintf("socket:[%d]", c.socket), filepath.Join(m.root, "proc/9/fd/3")); err != nil {
				t.Fatal(err)
			}
			equal(t, m.described(10).Hints, c.want)
		})
	}
}

func TestARealListeningSocketIsSeen(t *testing.T) {
	equal(t, roleHints("/proc", os.Getpid(), ""), nil)
	for port := 8150; port < 8200; port++ {
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			defer listener.Close()
			equal(t, roleHints("/proc", os.Getpid(), ""), []string{"server"})
			return
		}
	}
	t.Skip("no port from 8150 to 8199 is free")
}

func TestAReadThatBlocksIsLeftBehindAndNotRepeated(t *testing.T) {
	var b background[string]
	release := make(chan string)
	b.refresh(time.Now(), func() string { return <-release })
	b.refresh(time.Now().Add(time.Minute), func() string { return "a second read" })
	equal(t, b.latest(), "")
	release <- "late"
	for b.pending != nil && b.latest() == "" {
		time.Sleep(time.Millisecond)
	}
	equal(t, b.latest(), "late")
}
