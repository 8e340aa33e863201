package host

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// kinds gives each hint its signs: how a program or Python module's name begins, or a part of a mapped file's path.
var kinds = []struct{ hint, programs, files string }{
	{"pytorch", "torchrun pt_main_thread", "/libtorch"},
	{"jax", "", "/jaxlib/"},
	{"tensorflow", "", "/libtensorflow"},
	{"nccl", "", "/libnccl"},
	{"deepspeed", "deepspeed", "/deepspeed/ops/"},
	{"vllm", "vllm", "/vllm/"},
	{"sglang", "sglang", "/sgl_kernel/"},
	{"triton-server", "tritonserver triton_python_backend", "/libtritonserver"},
	{"tensorrt-llm", "trtllm-", "/libtensorrt_llm"},
	{"tgi", "text-generation-", ""},
	{"ollama", "ollama", ""},
	{"llama-cpp", "llama-server", "/libggml-cuda"},
	{"ray", "ray::", "/ray/_raylet"},
	{"jupyter", "ipykernel jupyter", ""},
	{"rl", "verl. openrlhf.", "/libmujoco /ale_py/ /isaacgym/ /isaacsim/ /envpool/"},
	{"simulation", "gmx mdrun lmp_ namd pmemd vasp_ cp2k pw.x qmcpack acemd", "/libgromacs /liblammps /libopenmm /hoomd/ /libkokkos /libquda /libamrex"},
	// PyTorch loads this library only at the first factorisation or solve on a GPU.
	{"solver", "", "/libtorch_cuda_linalg"},
	{"mps", "nvidia-cuda-mps", ""},
}

// The only keys of a process's environment that are looked at. The job id alone is sent.
const (
	slurmJobKey   = "SLURM_JOB_ID"
	masterPortKey = "MASTER_PORT"
)

var hintOfKey = map[string]string{"SLURM_PTY_PORT": "interactive", "JPY_PARENT_PID": "jupyter", "JPY_SESSION_NAME": "jupyter"}

const (
	maxCommandLineBytes = 4 << 10
	maxEnvironmentBytes = 1 << 20
	maxMapsBytes        = 16 << 20
)

// insides is all that is kept of a process's command line, environment and memory map.
type insides struct {
	hints    []string
	slurmJob string
	// masterPort is where a training job's ranks meet. It is used on the node and never sent.
	masterPort string
	denied     bool
}

func lookInside(procRoot string, pid int, name string) (found insides) {
	folder := filepath.Join(procRoot, strconv.Itoa(pid))
	open := func(name string, limit int64, use func(io.Reader)) {
		file, err := os.Open(filepath.Join(folder, name))
		if err != nil {
			found.denied = found.denied || errors.Is(err, fs.ErrPermission)
			return
		}
		defer file.Close()
		use(io.LimitReader(file, limit))
	}
	found.matchProgram(name)
	open("cmdline", maxCommandLineBytes, found.readCommandLine)
	open("environ", maxEnvironmentBytes, found.readEnvironment)
	open("maps", maxMapsBytes, found.readMaps)
	found.hints = append(found.hints, roleHints(procRoot, pid, found.masterPort)...)
	slices.Sort(found.hints)
	found.hints = slices.Compact(found.hints)
	return found
}

// command is a program or module that a command line runs, with the word after it.
type command struct{ program, argument string }

// Only the program, an interpreter's first argument and a `-m` module count: `--output vllm.log` says nothing.
func commandsIn(commandLine io.Reader) (commands []command) {
	text, _ := io.ReadAll(io.LimitReader(commandLine, maxCommandLineBytes))
	words := strings.Split(string(text)+"\x00", "\x00")
	for i, word := range words[:len(words)-1] {
		isInstalledScript := i == 1 && path.Base(path.Dir(word)) == "bin"
		if i == 0 || isInstalledScript || words[i-1] == "-m" {
			commands = append(commands, command{path.Base(word), words[i+1]})
		}
	}
	return commands
}

func (found *insides) readCommandLine(file io.Reader) {
	for _, c := range commandsIn(file) {
		found.matchProgram(c.program)
	}
}

func (found *insides) matchProgram(name string) {
	name = strings.ToLower(name)
	if name == "lmp" {
		name = "lmp_" // LAMMPS's plain name is too short to match as a beginning
	}
	for _, kind := range kinds {
		for start := range strings.FieldsSeq(kind.programs) {
			if strings.HasPrefix(name, start) {
				found.hints = append(found.hints, kind.hint)
			}
		}
	}
}

func (found *insides) readEnvironment(file io.Reader) {
	text, _ := io.ReadAll(file)
	for entry := range bytes.SplitSeq(text, []byte{0}) {
		key, value, _ := bytes.Cut(entry, []byte("="))
		if hint, ok := hintOfKey[string(key)]; ok {
			found.hints = append(found.hints, hint)
		}
		if string(key) == masterPortKey {
			found.masterPort = string(value)
		}
		if string(key) == slurmJobKey && jobSegment.MatchString("job_"+string(value)) {
			found.slurmJob = string(value)
		}
	}
}

// A Python package shows in the map through its compiled parts. Only the end of a path is matched, from the package
// down, so that an environment or a home folder named after a framework says nothing.
func (found *insides) readMaps(file io.Reader) {
	for lines := bufio.NewScanner(file); lines.Scan(); {
		line := lines.Bytes()
		if !bytes.Contains(line, []byte(" r-xp ")) || !bytes.Contains(line, []byte(".so")) {
			continue
		}
		_, tail, isPackage := bytes.Cut(line, []byte("-packages"))
		if !isPackage {
			tail = line[max(0, bytes.LastIndexByte(line, '/')):]
		}
		found.matchFile(strings.ToLower(string(tail)))
	}
}

func (found *insides) matchFile(tail string) {
	for _, kind := range kinds {
		for part := range strings.FieldsSeq(kind.files) {
			if strings.Contains(tail, part) && !slices.Contains(found.hints, kind.hint) {
				found.hints = append(found.hints, kind.hint)
			}
		}
	}
}
