# yaml-language-server: $schema=schema.json
id: input-starvation
title: GPUs that often sit idle
scope: job
audience: owner
rank: 160
window: 10m
hides: [low-sm-activity, small-batch, memory-overreserved, communication-bound, tensor-cores-unused, checkpoint-stalls]
params:
  meanBusy: 0.6
  usualBusy: 0.65
  highBusy: 0.85
  mendedBusy: 0.7
  highPower: 0.75
  ordinarySm: 0.52
  coresFull: 0.85
  coresUnused: 0.5
  cpuThrottled: 0.2
  ioWait: 0.2
  copies: 2000000000
  copying: 0.1
  inputShare: 0.25
  longestValidation: 15m
  longestStartUp: 1h
  lowSmBetween: 0.35
  heavyWrites: 10000000
  steadyReads: 1000000
conditions:
  oftenIdle:
    any:
      - { condition: idleEveryMinute }
      - { fact: bursts.recur, operator: equal, value: true }
  idleEveryMinute:
    all:
      - { fact: busy.mean, operator: lessThan, value: { fact: params.meanBusy } }
      - { fact: busy.p75, operator: lessThan, value: { fact: params.usualBusy } }
      - { fact: busy.highestGpu, operator: lessThan, value: { fact: params.highBusy } }
      - { fact: activity.p50, operator: greaterThanInclusive, value: 0.02 }
  cpuThrottled: { fact: cpuThrottledShare.mean, operator: greaterThanInclusive, value: { fact: params.cpuThrottled } }
  waitsForStorage: { fact: ioWaitShare.mean, operator: greaterThanInclusive, value: { fact: params.ioWait } }
  waitsForWrites:
    all:
      - { condition: waitsForStorage }
      - { fact: writeBytesPerSecond.mean, operator: greaterThanInclusive, value: { fact: params.heavyWrites } }
      - { fact: writeBytesPerSecond.mean, operator: greaterThan, value: { fact: readBytesPerSecond.mean } }
  coresFull: { fact: cpuShare.mean, operator: greaterThanInclusive, value: { fact: params.coresFull } }
  coresUnused: { fact: cpuShare.mean, operator: lessThan, value: { fact: params.coresUnused } }
  heavyCopies: { fact: pcieTraffic.mean, operator: greaterThanInclusive, value: { fact: params.copies } }
  copiesBetweenKernels:
    all:
      - { condition: heavyCopies }
      - { fact: copyShare.p25, operator: greaterThanInclusive, value: { fact: params.copying } }
  waitsForInput: { fact: work.inputShare, operator: greaterThanInclusive, value: { fact: params.inputShare } }
  coreAtWork: { fact: cpuCoresUsed.mean, operator: greaterThanInclusive, value: 0.85 }
  oneCoreFull:
    all:
      - { condition: coreAtWork }
      - { fact: cpuCoresUsed.mean, operator: lessThan, value: 1.5 }
  hasNoLoader:
    any:
      - { fact: job.hints, operator: contains, value: rl }
      - { fact: job.hints, operator: contains, value: simulation }
      - { fact: job.isInference, operator: equal, value: true }
  profiledInput: { fact: profile.linePhase, operator: equal, value: input }
  profiledStartUp: { fact: profile.lineActivity, operator: in, value: [startup, compiling] }
headline: lets its {job.gpus|GPU|GPUs} sit idle much of the time
unless:
  - when: { fact: work.meetsBenchmark, operator: equal, value: true }
    because: It meets the operators' benchmark for its workload, whatever its counters show.
  - when:
      all:
        - { condition: profiledStartUp }
        - { fact: job.age, operator: lessThan, value: { fact: params.longestStartUp } }
        - { fact: profile.age, operator: lessThan, value: 15m }
    because: A profile shows that it is still starting up or compiling.
    withdraws: true
  - when:
      all:
        - { fact: busy.p90, operator: greaterThanInclusive, value: { fact: params.highBusy } }
        - { fact: bursts.recur, operator: equal, value: false }
    because: Its GPUs are busy {busy.p90} of the time in its better minutes.
  - when: { fact: smActive.p25, operator: greaterThanInclusive, value: { fact: params.ordinarySm } }
    because: Its SMs are {smActive.p25} at work even in its worse minutes, which is ordinary training.
  - when: { fact: job.kind, operator: equal, value: serving }
    because: It is a server, which waits for requests and has no data loader.
  - when:
      all:
        - { fact: job.kind, operator: equal, value: interactive }
        - { fact: busy.min, operator: lessThan, value: 0.05 }
    because: It is an interactive session that runs now and then.
  - when: { fact: powerShare.p50, operator: greaterThanInclusive, value: { fact: params.highPower } }
    because: It draws {powerShare.p50} of the power limit, which a starved GPU does not.
  - when:
      all:
        - { fact: gpu.isMig, operator: equal, value: true }
        - { fact: gpu.share, operator: greaterThan, value: 0.2 }
        - { fact: gpu.share, operator: lessThan, value: 0.5 }
        - { fact: activity.p50, operator: greaterThanInclusive, value: 0.3 }
    because: Engine activity reads at most a half on 2g and a third on 3g MIG instances.
  - when:
      all:
        - { fact: job.roles, operator: greaterThan, value: 1 }
        - { fact: life.peakBusy, operator: greaterThanInclusive, value: { fact: params.highBusy } }
    because: Its roles take turns, and keep their GPUs busy when it is their turn.
  - when: { fact: job.isMidCycle, operator: equal, value: true }
    because: This may be one phase of a cycle.
  - when:
      all:
        - { fact: hour.busyAtMost, operator: greaterThanInclusive, value: { fact: params.usualBusy } }
        - { fact: slump.for, operator: lessThan, value: { fact: params.longestValidation } }
    because: >-
      By the last hour its usual duty may be as high as {hour.busyAtMost}, so a low window may be a validation phase, or
      chance in the readings.
  - when: { fact: turns.arePossible, operator: equal, value: true }
    because: Its GPUs' duties move against each other, and GPUs that wait on the host move together.
  - when:
      all:
        - { fact: busy.p50, operator: lessThan, value: 0.2 }
        - { fact: memory.isClimbing, operator: equal, value: true }
    because: Its GPU memory is climbing steadily, as it does while a model loads.
  - when:
      all:
        - { fact: busy.max, operator: greaterThanInclusive, value: { fact: params.highBusy } }
        - { fact: writeBytesPerSecond.p50, operator: greaterThanInclusive, value: { fact: params.heavyWrites } }
    because: It works in full between pauses in which it writes heavily, which checkpoint-stalls judges.
clears:
  when: { fact: busy.mean, operator: greaterThanInclusive, value: { fact: params.mendedBusy } }
checks:
  # A wait for the loader costs nothing while queued kernels still run, so the GPUs must show gaps too.
  - confidence: high
    cause: data-loader
    overrules: true
    when:
      all:
        - { condition: waitsForInput }
        - { fact: busy.p75, operator: lessThan, value: { fact: params.highBusy } }
        - { fact: work.meetsBenchmark, operator: equal, value: false }
    says: By its own timing it waits for input {work.inputShare} of the time, and its {job.gpus|GPU sits|GPUs sit} idle {gaps.share} of the time.
  - confidence: medium
    when:
      all:
        - { condition: oftenIdle }
        - { fact: gaps.seconds, operator: greaterThan, value: 0 }
    says: >-
      The {job.gpus|GPU sits|GPUs sit} idle {gaps.share} of the time, with gaps of about {gaps.seconds}, and {job.gpus|runs|run} at {smActiveWhileBusy.mean} SM
      activity in between.
  - confidence: medium
    when:
      all:
        - { condition: oftenIdle }
        - { fact: gaps.seconds, operator: greaterThan, value: 0 }
    says: The {job.gpus|GPU sits|GPUs sit} idle {gaps.share} of the time, with gaps of about {gaps.seconds}.
  - confidence: medium
    when: { condition: oftenIdle }
    says: The {job.gpus|GPU sits|GPUs sit} idle {gaps.share} of the time.
causes:
  - cause: cpu-limit
    confidence: high
    when: { condition: cpuThrottled }
    headline: is held back by its CPU limit
  # Writing waits on storage too, and faster input would not help it.
  - cause: checkpoints
    confidence: high
    when: { fact: profile.linePhase, operator: equal, value: checkpoint }
    headline: loses much of its time to saving checkpoints
  - cause: logging
    confidence: high
    when: { fact: profile.linePhase, operator: equal, value: logging }
    headline: loses much of its time to logging
  - cause: storage
    confidence: high
    when: { condition: waitsForWrites }
    headline: is waiting on storage
    says: It writes {writeBytesPerSecond.mean}{job.gpus|| for each GPU}, which is more than it reads.
  - cause: storage
    confidence: high
    when: { condition: waitsForStorage }
    headline: is waiting on storage
  - cause: storage
    confidence: high
    when: { fact: profile.lineActivity, operator: equal, value: storage }
    headline: is waiting on storage
  - cause: network
    confidence: high
    when: { fact: profile.lineActivity, operator: equal, value: network }
    headline: is waiting on the network
  - cause: data-loader
    confidence: high
    when: { condition: profiledInput }
    headline: is waiting on its input pipeline
  - cause: blocking-wait
    confidence: high
    when: { fact: profile.linePhase, operator: equal, value: waiting }
    headline: leaves its {job.gpus|GPU|GPUs} idle while it waits
  - cause: start-up
    confidence: high
    when: { fact: profile.linePhase, operator: equal, value: startup }
    headline: loses much of its time to loading or compiling
  # A copy leaves no frame of its own, so the stacks give its line but not what it does.
  - cause: host-copies
    confidence: high
    when:
      all:
        - { condition: copiesBetweenKernels }
        - { fact: profile.lineActivity, operator: equal, value: unknown }
    headline: &copies is waiting on copies between host and GPU
  - cause: slow-step
    confidence: high
    when: { fact: profile.linePhase, operator: equal, value: other }
    headline: is held up by a step that leaves its {job.gpus|GPU|GPUs} idle
  - cause: data-loader
    confidence: high
    when: { condition: waitsForInput }
    headline: is waiting on its input pipeline
  - cause: host-copies
    when: { condition: copiesBetweenKernels }
    headline: *copies
  - cause: kernel-launches
    when:
      all:
        - { condition: oneCoreFull }
        - { fact: gaps.areShort, operator: equal, value: true }
        - { fact: gaps.smBetween, operator: lessThan, value: { fact: params.lowSmBetween } }
    headline: &launches seems limited by how fast it can launch kernels
    says: >-
      One CPU core is full, the gaps are short, and only {gaps.smBetween} of the SMs work while a kernel runs. Either its
      kernels end sooner than the CPU can launch the next, or other work on that core comes between them.
  - cause: kernel-launches
    when:
      all:
        - { fact: profile.compute, operator: greaterThanInclusive, value: 0.8 }
        - { fact: profile.busy, operator: lessThan, value: { fact: params.usualBusy } }
        - { fact: profile.oddRanks, operator: equal, value: 0 }
    headline: *launches
    says: >-
      In a profile it spent {profile.compute} of its time in the model's own code, with its {job.gpus|GPU|GPUs} only {profile.busy} busy. The
      model's kernels may end sooner than the CPU can launch the next, or part of the model may run on the CPU.
  - cause: cpu-work
    when:
      all:
        - { condition: coreAtWork }
        - { not: { condition: waitsForInput } }
    headline: &cpuWork is waiting on work on the CPU
  - cause: cpu-limit
    confidence: high
    when: { condition: coresFull }
    headline: is short of CPU cores
  - cause: cpu-work
    when:
      all:
        - { condition: coreAtWork }
        - { condition: hasNoLoader }
    headline: *cpuWork
  # The traffic of ranks may be their exchanges, or their polling while they wait for one another.
  - cause: host-copies
    when:
      all:
        - { condition: heavyCopies }
        - { fact: job.isCoupled, operator: equal, value: false }
    headline: *copies
  - cause: data-loader
    when:
      all:
        - { condition: coreAtWork }
        - { fact: readBytesPerSecond.p25, operator: greaterThanInclusive, value: { fact: params.steadyReads } }
    headline: seems to be waiting on its input pipeline
    says: Its use of CPU cores is {cpuCoresUsed.mean} for each GPU, and it reads {readBytesPerSecond.mean} all the while.
  - cause: cpu-work
    when: { condition: coreAtWork }
    headline: *cpuWork
notes:
  - for: [unknown]
    says: >-
      These readings do not show why. The usual reasons are slow input, other work on the CPU, many tiny kernels, or a wait
      for requests{job.gpus|| or for another GPU}.
  - when: { not: { condition: waitsForInput } }
    says: By its own timing it waits for input only {work.inputShare} of the time, so the rest is lost inside the step.
  - when: { condition: cpuThrottled }
    says: The job hits its CPU limit in {cpuThrottledShare.mean} of scheduling periods.
  - when: { condition: waitsForStorage }
    says: It waits for storage {ioWaitShare.mean} of the time.
  - when: { condition: coresFull }
    says: Its CPU cores, {cpu.coresPerGpu} for each GPU, are {cpuShare.mean} full.
  - when: { condition: coresUnused }
    says: Its CPU cores, {cpu.coresPerGpu} for each GPU, are only {cpuShare.mean} in use.
  - when: { condition: heavyCopies }
    says: The job moves {pcieTraffic.mean} over PCIe{job.gpus|| for each GPU}.
  - when: { fact: ranks.firstLeads, operator: equal, value: true }
    says: Its first GPU is busier and holds more memory than the others, as with nn.DataParallel, where the others wait for it.
  - when: { fact: job.isSweep, operator: equal, value: true }
    says: These are short trials, so the start-up of each counts too.
fixes:
  - group: cause
    for: [unknown, cpu-work, host-copies]
    when: { fact: job.isInference, operator: equal, value: true }
    says: >-
      It runs an inference engine, which stays busy only while prompts are queued. Check whether the script sends them one or
      a few at a time. If so, pass them all in one call, and prepare and score them apart from generating.
  - group: cause
    for: [unknown, cpu-work, host-copies]
    when:
      any:
        - { fact: job.hints, operator: contains, value: rl }
        - { fact: job.roles, operator: greaterThan, value: 1 }
    says: >-
      In reinforcement learning the wait is often for environments or rewards. Compare the times that it logs for each phase.
      If so, run more of them at once, and overlap them with training.
  - group: cause
    for: [unknown, cpu-work, host-copies]
    when: { fact: job.hints, operator: contains, value: simulation }
    says: >-
      Read the timing table in the simulation's log, to see which parts of a step run on the CPU. Move those to the GPU, write
      output less often, or run several simulations on each GPU.
  - group: cause
    for: [kernel-launches]
    when: { fact: job.isInference, operator: equal, value: true }
    says: Give the engine all its prompts in one call, and decode with CUDA graphs. With vLLM, leave out enforce_eager=True.
  - group: cause
    for: [kernel-launches]
    when:
      all:
        - { fact: job.framework, operator: in, value: [pytorch, unknown] }
        - { fact: job.hints, operator: doesNotContain, value: simulation }
    says: Launch the kernels as CUDA graphs.
    paste: model = torch.compile(model, mode="reduce-overhead")
    test: pytorch/compile_model
  - group: cause
    for: [kernel-launches]
    says: Launch the kernels as CUDA graphs, or compile the whole step.
  - for: [kernel-launches]
    when:
      all:
        - { fact: job.hints, operator: doesNotContain, value: simulation }
        - { fact: job.isInference, operator: equal, value: false }
    says: Use a larger batch, so that each kernel does more. That changes the training, so retune the learning rate.
  - group: cause
    for: [cpu-limit]
    when:
      all:
        - { condition: cpuThrottled }
        - { fact: job.scheduler, operator: equal, value: kubernetes }
    says: >-
      Raise the pod's CPU limit, by changing these values in its container. The node has {cpu.fairCoresPerGpu} cores for
      each GPU.
    paste: |-
      resources:
        requests: {{ cpu: "{cpu.suggestedCoresPerPod:raw}" }}
        limits: {{ cpu: "{cpu.suggestedCoresPerPod:raw}" }}
    test: kubernetes/more_cores
  - group: cause
    for: [cpu-limit]
    when: { condition: cpuThrottled }
    says: Raise or remove the job's CPU limit, or start fewer threads than the limit allows.
  - group: cause
    for: [storage]
    when: { condition: waitsForWrites }
    says: >-
      If it is saving checkpoints, save less often, such as every half hour. Write anything else in the background, or to the
      node's own disk.
  - group: cause
    for: [storage]
    says: >-
      Storage is the limit, so more cores will not help. Copy the data to the node's own disk first, and pack small
      files into large shards.
  - group: cause
    for: [cpu-limit, data-loader]
    when:
      all:
        - { condition: coresFull }
        - { fact: job.scheduler, operator: equal, value: slurm }
        - { fact: job.framework, operator: in, value: [pytorch, unknown] }
        - { not: { condition: hasNoLoader } }
    says: >-
      Ask for more cores, in place of its --cpus-per-task (-c) option, since sbatch refuses the two together. The node has
      {cpu.fairCoresPerGpu} cores for each GPU.
    paste: |-
      #SBATCH --cpus-per-gpu={cpu.suggestedCoresPerGpu:raw}
    test: slurm/more_cores
    also:
      says: If it loads data with a DataLoader, give that workers to use them.
      paste: loader = DataLoader(..., num_workers={cpu.suggestedWorkers:raw}, pin_memory=True, persistent_workers=True)
      test: pytorch/loader_workers
  - group: cause
    for: [cpu-limit, data-loader]
    when:
      all:
        - { condition: coresFull }
        - { fact: job.scheduler, operator: equal, value: slurm }
    says: >-
      Ask for more cores, in place of its --cpus-per-task (-c) option, since sbatch refuses the two together. The node has
      {cpu.fairCoresPerGpu} cores for each GPU.
    paste: "#SBATCH --cpus-per-gpu={cpu.suggestedCoresPerGpu:raw}"
    test: slurm/more_cores
  - group: cause
    for: [cpu-limit, data-loader]
    when:
      all:
        - { condition: coresFull }
        - { fact: job.scheduler, operator: equal, value: kubernetes }
    says: Give it more cores by changing these values in its container. A data loader can then have {cpu.suggestedWorkers} workers for each GPU.
    paste: |-
      resources:
        requests: {{ cpu: "{cpu.suggestedCoresPerPod:raw}" }}
        limits: {{ cpu: "{cpu.suggestedCoresPerPod:raw}" }}
    test: kubernetes/more_cores
  - group: cause
    for: [cpu-limit, data-loader]
    when: { condition: coresFull }
    says: Give it {cpu.suggestedCoresPerGpu} cores for each GPU. A data loader can then have {cpu.suggestedWorkers} workers.
  - group: cause
    for: [cpu-limit, data-loader]
    when: { condition: coresFull }
    says: >-
      Its cores are full, so make each sample cheaper. Preprocess once and cache the result, or decode and augment on the GPU.
  - group: cause
    for: [host-copies]
    when:
      all:
        - { condition: heavyCopies }
        - { fact: job.framework, operator: in, value: [pytorch, unknown] }
    says: >-
      Copies between host and GPU stall it. Pin the memory and copy without blocking, and keep .item(), .cpu() and
      printing of tensors out of the step.
    paste: |-
      loader = DataLoader(..., pin_memory=True)
      for batch in loader:
          batch = batch.to(device, non_blocking=True)
    test: pytorch/pinned_copies
  - group: cause
    for: [host-copies]
    when: { condition: heavyCopies }
    says: Copies between host and GPU stall it. Prefetch batches to the device, and read results back less often.
  - group: cause
    for: [data-loader]
    when:
      all:
        - { condition: profiledInput }
        - { fact: profile.workers, operator: greaterThanInclusive, value: { fact: cpu.workersThatFit } }
        - { fact: profile.workers, operator: greaterThan, value: 0 }
    says: &cheaper Make each sample cheaper. Do that work once and store the result, or decode and augment on the GPU.
  - group: cause
    for: [data-loader]
    when: { fact: job.framework, operator: in, value: [jax, tensorflow] }
    says: Prepare batches in parallel and ahead of the step. With tf.data, put this in place of its map call.
    paste: dataset = dataset.map(prepare, num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)
    test: tensorflow/prefetch
  - group: cause
    for: [data-loader]
    when:
      all:
        - { condition: coresUnused }
        - { fact: cpu.workersThatFit, operator: greaterThanInclusive, value: 2 }
    says: It has cores to spare, so give the loader more workers.
    paste: loader = DataLoader(..., num_workers={cpu.workersThatFit:raw}, pin_memory=True, persistent_workers=True)
    test: pytorch/loader_workers
  - group: cause
    for: [data-loader]
    when: { fact: profile.workers, operator: greaterThanInclusive, value: 4 }
    says: *cheaper
  - group: cause
    for: [data-loader]
    says: Give the loader more workers, and a core for each.
    paste: loader = DataLoader(..., num_workers=4, pin_memory=True, persistent_workers=True)
    test: pytorch/loader_workers
  - group: cause
    for: [checkpoints]
    says: Save less often, such as every half hour, or to the node's own disk.
  - for: [checkpoints]
    when: { fact: job.framework, operator: in, value: [pytorch, unknown] }
    says: Write checkpoints in the background, on every rank. This needs a Gloo group beside NCCL, and dcp.load reads the result.
    paste: |-
      import torch.distributed as dist, torch.distributed.checkpoint as dcp
      group = dist.new_group(backend="gloo") if dist.is_initialized() else None  # once
      saving = dcp.async_save(state_dict, checkpoint_id=path, process_group=group)  # at each checkpoint
      saving.result()  # only before the next checkpoint, and before exit
    test: pytorch/async_checkpoint
  - group: cause
    for: [logging]
    says: Log less often, such as every 50 steps, and leave images, histograms and large tables out of the step.
  - group: cause
    for: [network]
    says: Take the requests out of the step. Fetch the data beforehand, or send many requests at once from background threads.
  - group: cause
    for: [blocking-wait]
    says: Take that wait out of the step, or do what it waits for in the background, ahead of the step that needs it.
  - group: cause
    for: [start-up]
    says: >-
      Load and compile once, outside the loop. If it compiles again and again, its inputs probably change shape, so pad them to a
      few fixed sizes.
  - group: cause
    for: [slow-step]
    says: Move that step out of the loop, run it on the GPU for the whole batch, or overlap it with training in other processes.
  - group: cause
    when: { fact: job.scheduler, operator: notEqual, value: kubernetes }
    says: >-
      Profile half a minute of it, which will show where its time goes. This records the process of {ranks.pidGpu}; run it on
      that node, outside any container. It may need sudo.
    paste: py-spy record --pid {ranks.pid:raw} --idle --duration 30 --output rank.svg
    test: shell/py_spy_record
  - group: cause
    says: Profile a minute of it, which will show what it does while the {job.gpus|GPU waits|GPUs wait}.
    paste: nsys profile --trace=cuda,osrt --delay=120 --duration=60 --kill=none python train.py
    source: >-
      the Nsight Systems user guide, under Command Line Options: https://docs.nvidia.com/nsight-systems/UserGuide/index.html
  - for: [host-copies]
    when: { fact: memory.roomTimes, operator: greaterThanInclusive, value: 2 }
    says: >-
      If it offloads weights, activations or the optimizer to the host, offload less. {memory.freeBytes} of GPU memory is
      free.
  - for: [kernel-launches]
    says: If the step also works on the CPU, as with environments or rewards, time that part. It may be what takes longest.
  - for: [cpu-work]
    when:
      all:
        - { condition: coresUnused }
        - { fact: cpu.workersThatFit, operator: greaterThanInclusive, value: 2 }
        - { fact: job.framework, operator: in, value: [pytorch, unknown] }
        - { not: { condition: hasNoLoader } }
    says: It has cores to spare, so spread that work over them. If the profile shows a DataLoader, give it more workers.
    paste: loader = DataLoader(..., num_workers={cpu.workersThatFit:raw}, pin_memory=True, persistent_workers=True)
    test: pytorch/loader_workers
  - when: { fact: job.isSweep, operator: equal, value: true }
    says: Run several trials in one process, or side by side on one GPU.
gain: Without the gaps it would run up to {gaps.speedUp} times faster.
recoverable: gaps.gpus
about:
  realRecordings: true
  meaning: >-
    The GPUs have nothing to run much of the time, minute after minute or between bursts that keep coming. Duty alone shows
    that, and never why, so the cause is named only from the agent's readings of the host, the job's own timing or a profile. A job that
    usually does better is given 15 minutes for a validation phase. The gain is bounded by the duty of the job's whole life,
    and a fix never asks for more than the node's cores divided among its GPUs.
  leaveOff: For servers that nothing marks as servers, and for codes that use the GPU for one part of each step by design.
