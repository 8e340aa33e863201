# yaml-language-server: $schema=schema.json
id: hung-job
title: Hung, while its GPUs look busy
scope: job
audience: both
severity: urgent
rank: 100
# Shorter than the windows of the rules that it hides, or a symptom would reach the owner a minute before it.
window: 8m
hides: [gpus-take-turns, idle-siblings, straggler, communication-bound, low-sm-activity, input-starvation, small-batch, checkpoint-stalls, memory-overreserved, tensor-cores-unused, below-baseline]
params:
  ranks: 2
  lowPower: 0.4
  fallenPower: 0.55
  farFall: 0.3
  quietLinks: 50000000
  quietMemory: 0.02
  arithmetic: 0.001
  quietReads: 1000000
  powerFall: 0.15
  busy: 0.5
  lowSm: 0.2
  stallTimes: 5
  stallSeconds: 1200
  silenceSeconds: 1800
conditions:
  busyWithoutSteps:
    all:
      - { fact: busy.p25, operator: greaterThanInclusive, value: { fact: params.busy } }
      - { fact: work.stallTimes, operator: greaterThanInclusive, value: { fact: params.stallTimes } }
  # One GPU at a steady pace beside idle ones is no hang, unless all of them were working and its power has fallen.
  oneSpinsAndTheRestStopped:
    all:
      - { fact: ranks.spinning, operator: greaterThanInclusive, value: 1 }
      - { fact: gpus.stopped, operator: greaterThanInclusive, value: 1 }
      - { fact: ranks.powerFall, operator: greaterThanInclusive, value: { fact: params.powerFall } }
  # Some cards draw over two fifths of their limit just to keep their clocks up.
  fellToAHighFloor:
    all:
      - { fact: ranks.spinningPowerShare, operator: lessThan, value: { fact: params.fallenPower } }
      - { fact: ranks.powerFall, operator: greaterThanInclusive, value: { fact: params.farFall } }
      - { fact: ranks.areStill, operator: equal, value: true }
  spinning:
    all:
      - any:
          - { fact: ranks.spinning, operator: greaterThanInclusive, value: { fact: params.ranks } }
          - { condition: oneSpinsAndTheRestStopped }
      - any:
          - { fact: ranks.spinningPowerShare, operator: lessThan, value: { fact: params.lowPower } }
          - { condition: fellToAHighFloor }
  neverLoadedAModel:
    all:
      - { fact: ranks.areEmpty, operator: equal, value: true }
      - { fact: ranks.areStill, operator: equal, value: true }
  noOddRankOrPowerFall:
    all:
      - { fact: ranks.odd, operator: equal, value: 0 }
      - { fact: ranks.powerFall, operator: lessThan, value: { fact: params.powerFall } }
headline: looks hung
unless:
  - when: { fact: work.meetsBenchmark, operator: equal, value: true }
    because: It meets the operators' benchmark for its workload, whatever its counters show.
  - when: { fact: work.stalledFor, operator: lessThan, value: 5m }
    because: It reports that its steps still advance.
  - when: { fact: profile.keptWorking, operator: equal, value: true }
    because: A profile shows that its ranks go on from line to line of the model.
    withdraws: true
  - when: { fact: job.isCoupled, operator: equal, value: false }
    because: Its GPUs are not ranks of one computation.
  - when: { fact: ranks.active, operator: greaterThan, value: 0 }
    because: Some of its ranks are at work, with duty or power that varies.
  - when: { fact: dramActive.highestGpu, operator: greaterThanInclusive, value: { fact: params.quietMemory } }
    because: Its GPUs are moving memory, which a hung rank does not.
  - when: { fact: fp32Active.lowestGpu, operator: greaterThanInclusive, value: { fact: params.arithmetic } }
    because: Every one of its GPUs is doing arithmetic, which a rank that waits does not.
  - when:
      all:
        - { fact: linkTraffic.p90, operator: greaterThanInclusive, value: { fact: params.quietLinks } }
        - { fact: links.onlyPoll, operator: equal, value: false }
    because: Its GPUs' links carry traffic.
  - when:
      all:
        - { fact: linkTraffic.p90, operator: greaterThanInclusive, value: { fact: params.quietLinks } }
        - { condition: noOddRankOrPowerFall }
        - { not: { condition: neverLoadedAModel } }
        - { fact: ranks.computeNothing, operator: equal, value: false }
    because: >-
      Its PCIe traffic may only be polling, but without an odd rank, a fall in power, empty GPUs or readings that show no
      arithmetic, it may also be that of tiny kernels.
  - when:
      all:
        - { fact: writeBytesPerSecond.p50, operator: greaterThanInclusive, value: 20000000 }
        - { fact: slump.for, operator: lessThan, value: 30m }
    because: It is writing heavily, so the ranks may be waiting for a checkpoint.
  - when:
      all:
        - { fact: ranks.spinning, operator: greaterThan, value: 0 }
        - { fact: job.isMidCycle, operator: equal, value: true }
    because: This may be one phase of a cycle.
  - when:
      all:
        - { fact: links.allMeasured, operator: equal, value: false }
        - { condition: noOddRankOrPowerFall }
        - { not: { condition: neverLoadedAModel } }
    because: Without link traffic, an odd rank, a fall in power or empty GPUs, a hang looks the same as tiny kernels.
  - when:
      all:
        - { fact: ranks.spinning, operator: greaterThan, value: 0 }
        - { fact: memory.isClimbing, operator: equal, value: true }
    because: Its GPU memory is climbing steadily, as it does while a model loads.
  - when:
      all:
        - { fact: readBytesPerSecond.p25, operator: greaterThanInclusive, value: { fact: params.quietReads } }
        - { condition: noOddRankOrPowerFall }
    because: It goes on reading {readBytesPerSecond.p25} for each GPU, and has never drawn much more power.
clears:
  when: { fact: ranks.active, operator: greaterThan, value: 0 }
checks:
  - confidence: high
    cause: steps-stopped
    overrules: true
    when:
      all:
        - { condition: busyWithoutSteps }
        - { fact: work.stallConfirmed, operator: equal, value: true }
        - { fact: work.stalledFor, operator: greaterThanInclusive, value: 8m }
        - { fact: smActive.p90, operator: lessThan, value: { fact: params.lowSm } }
    says: >-
      By its own count it has made no step for {work.stalledFor}; its longest gap before was {work.longestGap}. Its {job.gpus|GPU shows|GPUs show}
      {busy.mean} utilisation, with only {smActive.mean} of the SMs at work.
  - confidence: high
    cause: steps-stopped
    overrules: true
    when:
      all:
        - { condition: busyWithoutSteps }
        - { fact: work.stallConfirmed, operator: equal, value: true }
        - { fact: work.stalledFor, operator: greaterThanInclusive, value: { fact: params.stallSeconds } }
    says: >-
      By its own count it has made no step for {work.stalledFor}; its longest gap before was {work.longestGap}. Its {job.gpus|GPU still shows|GPUs still show}
      {busy.mean} utilisation.
  - confidence: medium
    overrules: true
    when:
      all:
        - { condition: busyWithoutSteps }
        - { fact: work.stalledFor, operator: greaterThanInclusive, value: { fact: params.silenceSeconds } }
    says: >-
      It has posted no progress for {work.stalledFor}; its longest gap before was {work.longestGap}. Its {job.gpus|GPU still shows|GPUs still show}
      {busy.mean} utilisation.
  - confidence: high
    cause: stuck-collective
    when:
      all:
        - { condition: spinning }
        - any:
            - { fact: linkTraffic.p90, operator: lessThan, value: { fact: params.quietLinks } }
            - { fact: links.onlyPoll, operator: equal, value: true }
    says: >-
      {ranks.spinning} {ranks.spinning|GPU shows|GPUs show} 100% utilisation, but power is flat at {ranks.spinningWatts} and the links show
      no exchange of data. That is how ranks look when they wait in a collective that never completes.
  - confidence: medium
    cause: stuck-collective
    when: { condition: spinning }
    says: >-
      {ranks.spinning} {ranks.spinning|GPU shows|GPUs show} 100% utilisation, but power is flat at {ranks.spinningWatts}. That is how ranks
      look when they wait in a collective that never completes.
notes:
  - says: "The odd {ranks.odd|one out is|ones out are} {ranks.oddNames}: the wait is probably for {ranks.odd|it|them}."
  - when: { fact: slump.for, operator: greaterThan, value: 0 }
    says: It was working until {slump.for} ago.
  - when:
      all:
        - { condition: neverLoadedAModel }
        - { condition: noOddRankOrPowerFall }
    says: It has never held more than {memory.peakBytes} on a GPU, so it may have hung as its ranks first connected.
fixes:
  - group: stacks
    when: { fact: profile.oddRanks, operator: greaterThan, value: 0 }
    says: >-
      A profile shows {profile.oddRanks|one rank|some ranks} apart from the others. Look at what holds {profile.oddRanks|it|them} there, then restart from the last checkpoint.
      A call that needs every rank, such as gathering a sharded model, hangs when only some of them make it.
  - group: stacks
    when: { fact: profile.stoodStill, operator: equal, value: true }
    says: >-
      In a profile, all the sampled ranks stood still. A rank that has died, or a failed GPU or link, can do
      that. Look for the first error in the ranks' logs, then restart from the last checkpoint.
  - group: stacks
    when:
      all:
        - { fact: job.hints, operator: doesNotContain, value: simulation }
        - { fact: job.scheduler, operator: notEqual, value: kubernetes }
    says: >-
      See whether its log still advances. If not, find where it stands, then restart from the last checkpoint. This shows
      the process of {ranks.pidGpu}; run it on that node, outside any container. It may need sudo.
    paste: py-spy dump --pid {ranks.pid:raw}
    test: shell/py_spy_dump
  - group: stacks
    when: { fact: job.hints, operator: doesNotContain, value: simulation }
    says: >-
      See whether its log still advances. If not, find where each rank stands, then restart from the last checkpoint. Run
      this on its nodes or in its pods; py-spy needs permission to trace.
    paste: for pid in $(pgrep -u "$(id -u)" -f python); do py-spy dump --pid "$pid"; done
    test: shell/py_spy_dump_all
  - group: stacks
    says: >-
      See whether its log still advances. If not, find where each rank stands with a debugger, then restart from the last
      checkpoint.
  - group: pause
    when:
      all:
        - { fact: work.stalledFor, operator: greaterThanInclusive, value: 8m }
        - { fact: work.stallConfirmed, operator: equal, value: true }
    says: If it is evaluating, mark that in the code. If training is over, call gpu_waste.close().
    paste: |-
      with gpu_waste.timing("evaluation"):
          evaluate(model)
    test: reporter/evaluation
  - group: pause
    when: { fact: work.stallConfirmed, operator: equal, value: false }
    says: 'If training is over and it has gone on to other work, post "done": true.'
  - when:
      all:
        - { fact: job.framework, operator: in, value: [pytorch, unknown] }
        - { fact: job.hints, operator: doesNotContain, value: simulation }
    says: >-
      With PyTorch, make the next NCCL timeout end the job and record the collective that stuck. Each rank writes
      nccl_trace_rank_N in the folder that the job starts from, and torchfrtrace reads those files.
    paste: |-
      export TORCH_NCCL_ASYNC_ERROR_HANDLING=3 TORCH_NCCL_DUMP_ON_TIMEOUT=1 TORCH_NCCL_TRACE_BUFFER_SIZE=2000
      export TORCH_NCCL_DEBUG_INFO_TEMP_FILE="$PWD/nccl_trace_rank_"
    test: shell/flight_recorder
    source: >-
      PyTorch's watchdog in ProcessGroupNCCL.cpp, where mode 3 skips the abort that some releases make before the dump, and
      https://github.com/pytorch/pytorch/blob/0605b0f1d674bb8d9da228f79a9b8bc4915a69b2/docs/source/torch_nccl_environment_variables.md
recoverable: job.cards
lastedFor: work.stalledFor
about:
  realRecordings: true
  meaning: >-
    A rank that waits in NCCL runs one kernel for ever, so dashboards show full utilisation while nothing moves. The rank
    that the others wait for is often idle, or draws different power. A failed link or GPU can cause it, so on-call is told too.
    A job that [reports its steps](../progress.md) is hung when they stop for far longer than ever before while its GPUs stay busy.
    Waiting ranks poll the host, which showed on PCIe as 35 MB/s for each of NCCL's channels, or over 5 GB/s in the protocols
    for small messages. Such traffic moves no GPU memory, and does not count as work.
    The real recordings are of one waiting rank on an H200, copied side by side.
  leaveOff: Where jobs busy-wait on their GPUs by design, as some low-latency servers do.
