"""Tells gpu-waste what a training job gets done. One file, no dependencies, Python 3.8 or later.

Call step(batch) after each optimiser step, or give a trainer HuggingFaceCallback() or LightningCallback().
It needs GPU_WASTE_URL, and GPU_WASTE_TOKEN from `/gpu-waste token`. Nothing here waits or raises.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import getpass
import importlib
import json
import logging
import math
import os
import re
import socket
import sys
import threading
import urllib.error
import urllib.request
from collections import deque
from pathlib import Path
from time import monotonic
from typing import Any, Callable, Iterable, Iterator, Literal, TypeVar, cast, get_args

Phase = Literal["input", "communication", "checkpoint", "evaluation"]
_T = TypeVar("_T")
_Loader = TypeVar("_Loader", bound=Iterable[Any])
_Function = TypeVar("_Function", bound=Callable[..., None])

_SEND_TIMEOUT = 10.0
_EXIT_WAIT = 1.0
# These phases are short and come at every step, when the GPU is still at work on what was queued before.
_TIMED_ON_GPU = ("input", "communication")
_LONG_PHASE = 60.0
_NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_RANKS = {"RANK": "WORLD_SIZE", "OMPI_COMM_WORLD_RANK": "OMPI_COMM_WORLD_SIZE", "SLURM_PROCID": "SLURM_STEP_NUM_TASKS"}
_EXPERT_COUNTS = ("num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts")
_EXPERTS_PER_TOKEN = ("num_experts_per_tok", "num_experts_per_token", "moe_topk", "moe_top_k", "moe_k", "top_k_experts")
_OTHER_MODALITIES = re.compile("vision|visual|audio|multi_modal_projector")  # No text token passes through these.
_warned: set[str] = set()


def _warn(message: str) -> None:
    if message not in _warned and len(_warned) < 20:
        _warned.add(message)
        logging.getLogger("gpu_waste").warning("gpu-waste: %s", message)


def _harmless(function: _Function) -> _Function:
    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> None:
        try:
            function(*args, **kwargs)
        except Exception as error:
            _warn(f"{function.__name__} was skipped: {error}")

    return cast("_Function", guarded)


def _job_id() -> str:
    env = os.environ
    if named := env.get("GPU_WASTE_JOB"):
        return named
    if "SLURM_ARRAY_JOB_ID" in env and "SLURM_ARRAY_TASK_ID" in env:
        return f"{env['SLURM_ARRAY_JOB_ID']}_{env['SLURM_ARRAY_TASK_ID']}"
    if "KUBERNETES_SERVICE_HOST" in env and "SLURM_JOB_ID" not in env:
        namespace = env.get("POD_NAMESPACE") or _NAMESPACE_FILE.read_text().strip()
        return f"{namespace}/{env.get('POD_NAME') or socket.gethostname()}"
    return env.get("SLURM_JOB_ID") or f"{getpass.getuser()}@{socket.gethostname()}"


def _rank_and_size() -> tuple[int, int]:
    group = sys.modules.get("torch.distributed")
    if group and group.is_available() and group.is_initialized():
        return group.get_rank(), group.get_world_size()
    for rank, size in _RANKS.items():
        if rank in os.environ and size in os.environ:
            return int(os.environ[rank]), int(os.environ[size])
    return 0, 1


class _Count:
    """A number that may still be on a GPU. Reading one there would wait for every kernel queued before it."""

    def __init__(self, value: Any) -> None:
        self.value, self.copied = value, None
        device = getattr(value, "device", "cpu")
        kind = getattr(device, "type", device)
        if kind == "cuda":
            cuda = sys.modules["torch"].cuda
            self.value, self.copied = value.detach().to("cpu", non_blocking=True), cuda.Event()
            self.copied.record(cuda.current_stream(device))
        elif kind != "cpu":
            raise TypeError("counts on this kind of device cannot be read without waiting; pass plain numbers")


def _gpu_in_use() -> int | None:
    """The GPU on which PyTorch holds most. Asking for the current one could open a GPU that another rank uses."""
    with contextlib.suppress(Exception):
        cuda = sys.modules["torch"].cuda
        if cuda.is_initialized():
            held, gpu = max((cuda.memory_reserved(gpu), gpu) for gpu in range(cuda.device_count()))
            return gpu if held else None
    return None


def _mark_on(gpu: int | None) -> Any:
    """Queues an event behind the GPU's kernels, which notes when they have ended. Gives None where it cannot."""
    with contextlib.suppress(Exception):
        cuda = sys.modules["torch"].cuda if gpu is not None else None
        if cuda and not cuda.is_current_stream_capturing():
            event = cuda.Event(enable_timing=True)
            event.record(cuda.current_stream(gpu))
            return event
    return None


def _examples_in(batch: Any, ids: Any, mask: Any) -> Any:
    """Counts the examples in rows that may each hold several, without reading a value on the GPU."""
    for name in ("cu_seq_lens_q", "cu_seqlens"):
        if getattr(batch.get(name), "ndim", 0) == 1:
            return batch[name].shape[0] - 1
    index, positions = (_as_rows(batch.get(name)) for name in ("seq_idx", "position_ids"))
    if getattr(positions, "shape", None) == ids.shape:
        # Positions restart with each example. Those that only repeat to the end of the row are padding.
        advanced = (positions != positions[:, :1]).cumsum(1)
        starts = (positions[:, 1:] <= positions[:, :-1]) & (advanced[:, 1:] < advanced[:, -1:])
    elif index is not None or mask is not None:
        # Some collators number the examples in the mask itself: 1, 1, 2, 2, 0.
        numbers = mask if index is None else index
        starts = numbers[:, 1:] != numbers[:, :-1]
    else:
        return ids.shape[0]
    if mask is not None:
        starts = starts & (mask[:, 1:] != 0) & (mask[:, :-1] != 0)
    return starts.sum() + ids.shape[0]


def _as_rows(tokens: Any) -> Any:
    dimensions = getattr(tokens, "ndim", 0)
    return tokens[None] if dimensions == 1 else tokens if dimensions == 2 else None


def _measure(batch: Any) -> dict[str, Any]:
    if hasattr(batch, "keys"):
        mask, ids = _as_rows(batch.get("attention_mask")), _as_rows(batch.get("input_ids"))
        if mask is not None:
            samples = _examples_in(batch, mask, mask)
            return {"samples": samples, "realTokens": (mask != 0).sum(), "allTokens": math.prod(mask.shape)}
        if ids is not None:
            return {"samples": _examples_in(batch, ids, None), "realTokens": math.prod(ids.shape)}
        batch = list(batch.values())
    parts = batch if isinstance(batch, (list, tuple)) else [batch]
    return next(({"samples": part.shape[0]} for part in parts if getattr(part, "ndim", 0) > 0), {})


class _Reporter:
    """Counts on the training thread and sends running totals from its own, so a lost post loses nothing."""

    def __init__(self) -> None:
        self.started = self.phase_since = monotonic()
        self.totals: dict[str, float] = {"steps": 0, "discardedSteps": 0}
        self.phase: str | None = None
        self.gpu: int | None = None
        self.phase_mark: Any = None
        self.unread_phases: deque[tuple[str | None, Any, Any]] = deque(maxlen=4096)
        self.last_step: float | None = None
        self.in_step: deque[dict[str, _Count]] = deque(maxlen=4096)
        self.unread: deque[dict[str, _Count]] = deque(maxlen=4096)
        self.step_times: deque[float] = deque(maxlen=1000)
        self.lock = threading.RLock()  # Never held across I/O; re-entrant for signal handlers that save.
        self.closed = threading.Event()
        self.sender: threading.Thread | None = None
        self.unanswered_since: float | None = None

    def add(self, name: str, amount: float) -> None:
        self.totals[name] = self.totals.get(name, 0) + amount

    def add_phase_by_clock(self) -> None:
        now = monotonic()
        if self.phase:
            self.add(f"{self.phase}Seconds", now - self.phase_since)
        if self.phase in ("checkpoint", "evaluation") and self.last_step is not None:
            self.last_step += now - self.phase_since
        self.phase_since, self.phase_mark = now, None

    def enter(self, phase: str | None) -> None:
        with self.lock:
            mark = _mark_on(self.gpu) if self.phase_mark or phase in _TIMED_ON_GPU else None
            if self.phase_mark and mark:
                self.unread_phases.append((self.phase, self.phase_mark, mark))
                self.phase_since = monotonic()
            else:
                self.add_phase_by_clock()
            self.phase, self.phase_mark = phase, mark if phase in _TIMED_ON_GPU else None

    def end_step(self, discarded: bool) -> None:
        with self.lock:
            self.enter(self.phase)
            if self.last_step is not None:
                self.step_times.append(round(max(0.0, self.phase_since - self.last_step), 6))
            self.last_step = self.phase_since
            self.add("discardedSteps" if discarded else "steps", 1)
            if not discarded:
                self.unread.extend(self.in_step)
            self.in_step.clear()
            if self.sender is None:
                self.gpu = _gpu_in_use()
                self.sender = threading.Thread(target=self.send_all, args=_rank_and_size(), daemon=True)
                self.sender.start()
                atexit.register(self.finish)
            self.read_phases()
            self.read_counts()

    def read_phases(self) -> None:
        while self.unread_phases and all(mark.query() for mark in self.unread_phases[0][1:]):
            phase, start, end = self.unread_phases.popleft()
            self.add(f"{phase}Seconds", max(0.0, start.elapsed_time(end) / 1000))

    def read_counts(self) -> None:
        while self.unread and all(part.copied is None or part.copied.query() for part in self.unread[0].values()):
            counts = {name: float(part.value) for name, part in self.unread.popleft().items()}
            if "allTokens" in counts:
                counts["paddingTokens"] = counts.pop("allTokens") - counts["realTokens"]
            if not all(0 <= amount < math.inf for amount in counts.values()):
                raise ValueError("a count is negative or not finite")
            for name, amount in counts.items():
                self.add(name, amount)

    def body(self, copies: int) -> dict[str, Any]:
        with self.lock:
            # A call to CUDA from this thread could spoil a graph that is being captured.
            if not self.phase_mark or monotonic() - self.phase_since > _LONG_PHASE:
                self.add_phase_by_clock()
            body: dict[str, Any] = {**self.totals, "elapsedSeconds": monotonic() - self.started}
            body["stepSeconds"] = list(self.step_times)
            self.step_times.clear()
        body.update({name: body[name] * copies for name in ("samples", "realTokens", "paddingTokens") if name in body})
        return body

    @_harmless
    def send_all(self, rank: int, size: int) -> None:
        if rank != 0:
            return
        env = os.environ
        token_file = env.get("GPU_WASTE_TOKEN_FILE")
        token = (Path(token_file).read_text("utf-8-sig") if token_file else env.get("GPU_WASTE_TOKEN", "")).strip()
        if not env.get("GPU_WASTE_URL") or not token or not token.isprintable():
            return _warn("not reporting; set GPU_WASTE_URL, and GPU_WASTE_TOKEN from `/gpu-waste token`")
        url = f"{env['GPU_WASTE_URL'].strip().rstrip('/')}/v1/progress"
        every = max(0.05, float(env.get("GPU_WASTE_EVERY", "30")))
        fixed = {"job": _job_id(), "cluster": env.get("GPU_WASTE_CLUSTER"), "stream": os.urandom(8).hex()}
        failures, done = 0, False
        while not done:
            done = self.closed.is_set()
            model = dict(_model)
            body = self.body(model.pop("dataParallel", size))
            per_token = model.pop("flopsPerToken", 0)
            if per_token and body.get("realTokens") and body["steps"]:
                model.setdefault("flopsPerStep", per_token * body["realTokens"] / body["steps"])
            self.unanswered_since = self.unanswered_since or monotonic()
            problem = _post(url, token, {**fixed, **model, **body, "done": done})
            failures = failures + 1 if problem else 0
            if not problem:
                self.unanswered_since = None
            elif failures >= 4 or done:  # A job is unknown for its first minute or so.
                _warn(f"progress is not being recorded: {problem}")
            self.closed.wait(every)

    @_harmless
    def finish(self) -> None:
        """At exit, gives the last post a moment, unless the service has already failed to answer for that long."""
        self.closed.set()
        if self.sender and self.sender.is_alive():
            self.sender.join(max(0.0, (self.unanswered_since or monotonic()) + _EXIT_WAIT - monotonic()))


def _post(url: str, token: str, body: dict[str, Any]) -> str | None:
    """Returns what went wrong."""
    try:
        data = json.dumps({name: value for name, value in body.items() if value is not None}).encode()
        request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
        request.add_unredirected_header("Authorization", f"Bearer {token}")
        with urllib.request.urlopen(request, timeout=_SEND_TIMEOUT):
            return None
    except urllib.error.HTTPError as refusal:
        with contextlib.suppress(Exception), refusal:
            return str(json.loads(refusal.read(4096))["error"])
        return f"HTTP {refusal.code}"
    except Exception as error:
        return str(error)


_model: dict[str, Any] = {}
_reporters: list[_Reporter] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reporters.clear)


def _reporter() -> _Reporter:
    if not _reporters:
        _reporters.append(_Reporter())
    return _reporters[0]


@_harmless
def configure(*, workload: str = "", parameters: int = 0, flops_per_step: float = 0, data_parallel: int = 0) -> None:
    """Describes the run. `flops_per_step` is for all ranks; `data_parallel` ranks each read different data."""
    numbers = {"parameters": parameters, "flopsPerStep": flops_per_step, "dataParallel": data_parallel}
    _model.update({name: int(value) for name, value in numbers.items() if value})
    _model.update({"workload": str(workload)} if workload else {})


@_harmless
def count(batch: Any = None, *, samples: Any = None, tokens: Any = None, padding: Any = None) -> None:
    """Adds one of this rank's micro-batches to the step under way. `tokens` are the real ones."""
    counts = _measure(batch)
    counts.update({"realTokens": tokens, "paddingTokens": padding, "allTokens": None} if tokens is not None else {})
    counts.update({"samples": samples} if samples is not None else {})
    _reporter().in_step.append({name: _Count(value) for name, value in counts.items() if value is not None})


@_harmless
def step(batch: Any = None, *, discarded: bool = False, **counts: Any) -> None:
    """Ends one optimiser step, and takes what count() does. A discarded step's samples and tokens do not count."""
    count(batch, **counts)
    _reporter().end_step(bool(discarded))


@contextlib.contextmanager
def timing(phase: Phase) -> Iterator[None]:
    """Counts the time inside the block as a phase. Steps that pause for an evaluation have not hung."""
    reporter = _reporter()
    outer = reporter.phase
    if phase in get_args(Phase):
        reporter.enter("evaluation" if outer == "evaluation" else phase)
    else:
        _warn(f"{phase!r} is not a phase; use input, communication, checkpoint or evaluation")
    try:
        yield
    finally:
        reporter.enter(outer)


def _timed_epoch(start: Callable[[], Iterator[_T]]) -> Iterator[_T]:
    end = object()
    with timing("input"):
        iterator = start()
    while True:
        with timing("input"):
            batch = next(iterator, end)
        if batch is end:
            return
        yield cast("_T", batch)


class _StandIn:
    """Passes everything on to a loader that cannot be subclassed safely, such as a list or a generator."""

    def __init__(self, loader: Any) -> None:
        vars(self)["_loader"] = loader

    def __iter__(self) -> Iterator[Any]:
        return cast("Iterator[Any]", iter(self._loader))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._loader, name, value)


def _timed(base: type, state: dict[str, Any]) -> Any:
    """Makes an object that has this very state, and differs from `base` only in timing its epochs."""
    begun: list[Any] = []  # Holds the epoch that next() has begun, which a loop then goes on with.

    class Timed(base):  # type: ignore[misc]
        def __iter__(self) -> Iterator[Any]:
            epoch = begun.pop() if begun else None
            return epoch if epoch and epoch.gi_frame else _timed_epoch(super().__iter__)

        def __next__(self) -> Any:
            if not begun:
                begun.append(_timed_epoch(super().__iter__))
            return next(begun[0])

        def __reduce__(self) -> tuple[Any, ...]:
            return _timed, (base, vars(self))

    if base is _StandIn:
        # Python looks these up on the class, and callers test for them to tell whether a loader has a length.
        for name in ("__len__", "__getitem__"):
            if hasattr(state["_loader"], name):
                setattr(Timed, name, staticmethod(getattr(state["_loader"], name)))
    timed = object.__new__(Timed)
    object.__setattr__(timed, "__dict__", state)
    return timed


def batches(loader: _Loader) -> _Loader:
    """Returns a loader to use in this one's place, for any number of epochs, which counts each wait as input time."""
    data = sys.modules.get("torch.utils.data")
    # Trainers shard a loader among the ranks only if it is a DataLoader, so a DataLoader has to stay one.
    inner = loader if data and issubclass(type(loader), data.DataLoader) else _StandIn(loader)
    return cast("_Loader", _timed(type(inner), vars(inner)))


@_harmless
def close() -> None:
    """Says that training is over, for a process that goes on to other work. It does not wait."""
    if _reporters:
        _reporters[0].enter(None)
        _reporters.pop().closed.set()


def _count_forward(model: Any, _args: Any, inputs: Any) -> None:
    torch = sys.modules["torch"]
    # Under torch.compile the hook is traced, and must then do nothing at all.
    if not torch.compiler.is_compiling() and model.training and torch.is_grad_enabled():
        count(inputs)


def _size_of(weights: Any) -> int:
    """DeepSpeed keeps only a shard of each tensor, and bitsandbytes packs two weights into a byte."""
    packed = 2 * weights.element_size() if type(weights).__name__ == "Params4bit" else 1
    return int(getattr(weights, "ds_numel", None) or weights.numel() * packed)


def _parameters_of(model: Any) -> int:
    return sum(_size_of(weights) for weights in model.parameters())


def _settings_in(config: dict[Any, Any], names: tuple[str, ...]) -> set[Any]:
    """The values that are set under any of these names, at any depth of a config."""
    found = {
        str(config[name]) if isinstance(config[name], list) else config[name] for name in names if config.get(name)
    }
    return found.union(*(_settings_in(inner, names) for inner in config.values() if isinstance(inner, dict)))


def _flops_per_token(model: Any) -> float:
    """Counts the weights that a token passes through. Gives 0 where that cannot be told, and so no MFU."""
    config = model.config.to_dict()
    experts, chosen = _settings_in(config, _EXPERT_COUNTS), _settings_in(config, _EXPERTS_PER_TOKEN)
    is_sparse = bool(experts - {1})
    if _settings_in(config, ("is_encoder_decoder", "zero_expert_num")):
        return 0
    if is_sparse and [type(number) for number in (*experts, *chosen)] != [int, int]:
        return 0

    embedding = sys.modules["torch"].nn.Embedding
    lookups = {id(module.weight) for module in model.modules() if isinstance(module, embedding)}
    dense = routed = 0
    for name, weights in model.named_parameters():
        if id(weights) in lookups or _OTHER_MODALITIES.search(name):
            continue
        # Two FLOPs a weight forwards and two backwards, and two more where it is trained.
        flops = _size_of(weights) * (6 if weights.requires_grad else 4)
        shape = getattr(weights, "ds_shape", weights.shape)
        is_stacked = is_sparse and len(shape) == 3 and shape[0] in experts
        if is_stacked or "experts" in name.split("."):
            routed += flops
        else:
            dense += flops
    if bool(routed) != is_sparse:
        return 0
    return dense + (routed * chosen.pop() / experts.pop() if routed else 0)


class _HuggingFaceHooks:
    hook: Any = None
    between_steps = False

    @_harmless
    def on_init_end(self, _args: Any, _state: Any, _control: Any, model: Any = None, **_: Any) -> None:
        _model.update(parameters=_parameters_of(model), flopsPerToken=0)
        _model["flopsPerToken"] = _flops_per_token(model)

    @_harmless
    def on_train_begin(self, args: Any, _state: Any, _control: Any, model: Any = None, **_: Any) -> None:
        layout = getattr(args, "parallelism_config", None)
        sharing = getattr(layout, "non_data_parallel_size", None) or getattr(model, "tp_size", None) or 1
        _model.setdefault("dataParallel", max(1, args.world_size // sharing))
        if self.hook is None and hasattr(getattr(sys.modules["torch"], "compiler", None), "is_compiling"):
            self.hook = model.register_forward_pre_hook(_count_forward, with_kwargs=True)

    @_harmless
    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self.between_steps = False
        _reporter().enter(None)

    @_harmless
    def on_step_end(self, args: Any, state: Any, control: Any, optimizer: Any = None, **_: Any) -> None:
        unseen = None if _reporter().in_step else args.train_batch_size * args.gradient_accumulation_steps
        step(samples=unseen, discarded=getattr(optimizer, "step_was_skipped", False))
        self.between_steps = True
        self.on_log(args, state, control)

    @_harmless
    def on_log(self, _args: Any, _state: Any, control: Any, **_: Any) -> None:
        """Between steps the Trainer logs, evaluates, saves and fetches, in that order, clearing each flag."""
        if self.between_steps:
            after_log = "evaluation" if control.should_evaluate else "checkpoint" if control.should_save else "input"
            _reporter().enter(None if control.should_log else after_log)

    on_evaluate = on_save = on_epoch_end = on_log

    @_harmless
    def on_train_end(self, *_: Any, **__: Any) -> None:
        close()
        hook, self.hook, self.between_steps = self.hook, None, False
        if hook:
            hook.remove()


def _entering(phase: Phase | None) -> Callable[..., None]:
    return lambda *_, **__: _reporter().enter(phase)


class _LightningHooks:
    global_step = 0

    @_harmless
    def setup(self, _trainer: Any, module: Any, stage: str) -> None:
        configure(parameters=_parameters_of(module))

    @_harmless
    def on_train_batch_start(self, trainer: Any, _module: Any, batch: Any, *_: Any, **__: Any) -> None:
        self.global_step = trainer.global_step
        _reporter().enter(None)
        count(batch)

    @_harmless
    def on_train_batch_end(self, trainer: Any, *_: Any, **__: Any) -> None:
        if trainer.global_step != self.global_step:
            step()
        _reporter().enter("input")

    on_validation_start = _entering("evaluation")
    on_save_checkpoint = _entering("checkpoint")
    on_validation_end = on_train_epoch_start = on_train_epoch_end = _entering(None)

    def on_train_end(self, *_: Any, **__: Any) -> None:
        close()

    on_exception = on_train_end


def __getattr__(name: str) -> type:
    """Makes each callback's class on first use, so that importing this file imports no framework."""
    if name == "HuggingFaceCallback":
        bases = [_HuggingFaceHooks, importlib.import_module("transformers").TrainerCallback]
    elif name == "LightningCallback":
        in_use = [package for package in ("lightning.pytorch", "pytorch_lightning") if package in sys.modules]
        bases = [_LightningHooks, *(importlib.import_module(it).Callback for it in in_use or ["lightning.pytorch"])]
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    callback = globals()[name] = type(name, tuple(bases), {"__module__": __name__})
    return callback
