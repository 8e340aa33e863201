package host

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// Commands that do nothing but serve, as the last part of a program's path or a module's name, with any subcommand.
var serverCommands = []string{
	"vllm serve", "vllm.entrypoints.openai.api_server", "vllm.entrypoints.api_server", "sglang serve", "sglang.launch_server",
	"trtllm-serve", "llama-server", "llama_cpp.server", "kserve", "mlserver", "uvicorn", "gunicorn",
}

// TRL's server generates the rollouts of a trainer beside it.
var rolloutCommands = []string{"trl vllm-serve", "trl.scripts.vllm_serve"}

// A server's workers are its descendants: vLLM's API server starts an engine, which starts a worker for each GPU.
const serverGenerations = 4

// Whatever started a shell, such as an editor's web server or sshd, is not part of what the shell runs.
var shells = strings.Fields("sh bash dash zsh fish csh tcsh ksh")

// Training jobs listen too: NCCL, Gloo, Ray and PyTorch's rendezvous all do. So only the ports that model servers
// and web frameworks use by default count, with the range after 8000, where people put further copies.
func isServingPort(port uint64) bool {
	return port >= 8000 && port < 8200 || slices.Contains([]uint64{80, 443, 5000, 7860, 8500, 8501, 11434, 30000}, port)
}

// roleHints gives "server" if a process, or a near ancestor of the same user, runs a server's command or listens on a
// server's port, and "rl" if that server generates rollouts. A trainer may listen too, to export its metrics, so without
// a server's command it also gives "training" where that shows. masterPort is the job's rendezvous port, if any.
func roleHints(procRoot string, pid int, masterPort string) (hints []string) {
	fs, err := procfs.NewFS(procRoot)
	if err != nil {
		return nil
	}
	var owner uint64
	gpuProcess := pid
	for generation := range serverGenerations {
		proc, err := fs.Proc(pid)
		if err != nil {
			break
		}
		stat, statErr := proc.Stat()
		status, statusErr := proc.NewStatus()
		if generation == 0 {
			owner = status.UIDs[0]
		}
		if statErr != nil || statusErr != nil || status.UIDs[0] != owner || slices.Contains(shells, stat.Comm) {
			break
		}
		folder := filepath.Join(procRoot, strconv.Itoa(pid))
		commands := commandsOf(folder)
		if runsAny(commands, rolloutCommands) {
			return []string{"rl"}
		}
		if runsAny(commands, serverCommands) {
			return []string{"server"}
		}
		if hints == nil && listens(proc, folder, masterPort) {
			hints = []string{"server"}
		}
		pid = stat.PPID
	}
	if hasRunBackward(fs, gpuProcess) {
		hints = append(hints, "training")
	}
	return hints
}

// PyTorch starts a thread for each GPU at the first backward pass, and keeps it.
func hasRunBackward(fs procfs.FS, pid int) bool {
	threads, _ := fs.AllThreads(pid)
	return slices.ContainsFunc(threads, func(thread procfs.Proc) bool {
		name, _ := thread.Comm()
		return strings.HasPrefix(name, "pt_autograd_")
	})
}

func commandsOf(folder string) []command {
	file, err := os.Open(filepath.Join(folder, "cmdline"))
	if err != nil {
		return nil
	}
	defer file.Close()
	return commandsIn(file)
}

func runsAny(commands []command, wanted []string) bool {
	return slices.ContainsFunc(commands, func(c command) bool {
		return slices.Contains(wanted, c.program) || slices.Contains(wanted, c.program+" "+c.argument)
	})
}

// A process's net folder lists every socket of its network namespace, so a socket counts only if the process has it open.
func listens(proc procfs.Proc, folder, masterPort string) bool {
	const listening = 0x0A
	open, _ := proc.FileDescriptorTargets()
	namespace, err := procfs.NewFS(folder)
	if err != nil || !slices.ContainsFunc(open, func(target string) bool { return strings.HasPrefix(target, "socket:") }) {
		return false
	}
	//lint:ignore SA1019 Netlink would answer for the agent's own network namespace, not for a container's.
	v4, _ := namespace.NetTCP()
	//lint:ignore SA1019 As above.
	v6, _ := namespace.NetTCP6()
	for _, socket := range append(v4, v6...) {
		if socket.St == listening && isServingPort(socket.LocalPort) && strconv.FormatUint(socket.LocalPort, 10) != masterPort &&
			slices.Contains(open, "socket:["+strconv.FormatUint(socket.Inode, 10)+"]") {
			return true
		}
	}
	return false
}
