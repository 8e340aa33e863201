# yaml-language-server: $schema=schema.json
id: communication-bound
title: Waiting on GPU-to-GPU communication
scope: job
audience: owner
rank: 170
window: 10m
hides: [low-sm-activity, small-batch, memory-overreserved]
params: { mended: 0.33, busy: 0.6, lowSm: 0.22, lowDram: 0.3, traffic: 1000000000, modestSm: 0.45, copying: 0.3 }
conditions:
  busyWithLowSm:
    all:
      - { fact: busy.p25, operator: greaterThanInclusive, value: { fact: params.busy } }
      - { fact: smActive.p90, operator: lessThan, value: { fact: params.lowSm } }
  linksBusy: { fact: linkTraffic.p25, operator: greaterThanInclusive, value: { fact: params.traffic } }
  offNvlink:
    all:
      - { fact: gpu.hasNvlink, operator: equal, value: true }
      - { fact: job.gpus, operator: greaterThan, value: { fact: job.nodes } }
      - { fact: pcieTraffic.p25, operator: greaterThanInclusive, value: { fact: params.traffic } }
      - { fact: nvlinkTraffic.p90, operator: lessThan, value: 100000000 }
headline: spends its time communicating between GPUs
unless:
  - when: { fact: work.meetsBenchmark, operator: equal, value: true }
    because: It meets the operators' benchmark for its workload, whatever its counters show.
  - when: { fact: job.isCoupled, operator: equal, value: false }
    because: Its GPUs are not ranks of one computation.
  - when: { fact: links.carryNoExchange, operator: equal, value: true }
    because: Its GPUs receive far more over PCIe than they send, as when they fetch kernels or input from the host, or poll it.
  - when:
      all:
        - { fact: links.holdUpKernels, operator: equal, value: true }
        - { fact: copyShare.p25, operator: greaterThanInclusive, value: { fact: params.copying } }
    because: For {copyShare.mean} of the time its GPUs copy with no kernel running, whereas a collective is a kernel.
  - when:
      all:
        - { fact: smActive.p90, operator: greaterThanInclusive, value: { fact: params.lowSm } }
        - { fact: smActive.mean, operator: lessThan, value: { fact: params.modestSm } }
        - { fact: busy.p25, operator: greaterThanInclusive, value: { fact: params.busy } }
        - { condition: linksBusy }
    because: >-
      Its ranks probably wait on each other part of the time: each moves {linkTraffic.mean} over its links, at {smActive.mean} SM
      activity. That is too common for a message, but fewer GPUs or fewer exchanges of gradients may speed it up.
  - when: { fact: smActive.p90, operator: greaterThanInclusive, value: { fact: params.lowSm } }
    because: Its SMs are {smActive.p90} at work in its better minutes.
  - when: { fact: dramActive.p90, operator: greaterThanInclusive, value: { fact: params.lowDram } }
    because: It uses {dramActive.p90} of the memory bandwidth, which is real work.
  - when: { fact: job.isMidCycle, operator: equal, value: true }
    because: This may be one phase of a cycle.
clears:
  when: { fact: efficiency.mean, operator: greaterThanInclusive, value: { fact: params.mended } }
checks:
  - confidence: high
    cause: communication
    when:
      all:
        - { condition: busyWithLowSm }
        - { condition: linksBusy }
    says: >-
      Its {job.gpus} GPUs show {busy.mean} utilisation, but only {smActive.mean} of the SMs are at work, while each moves
      {linkTraffic.mean} over its links. The ranks mostly wait for each other.
  - confidence: medium
    cause: communication
    when:
      all:
        - { fact: smActive.p90, operator: lessThan, value: { fact: params.lowSm } }
        - { fact: activity.p25, operator: greaterThanInclusive, value: 0.02 }
        - { condition: linksBusy }
    says: >-
      Only {smActive.mean} of the SMs of its {job.gpus} GPUs are at work, while each moves {linkTraffic.mean} over its links.
      The ranks mostly wait for each other.
  - confidence: medium
    cause: communication
    when:
      all:
        - { fact: job.nodes, operator: greaterThan, value: 1 }
        - { condition: busyWithLowSm }
        - { fact: networkBytesPerSecond.p25, operator: greaterThanInclusive, value: { fact: params.traffic } }
    says: >-
      Its {job.gpus} GPUs show {busy.mean} utilisation, but only {smActive.mean} of the SMs are at work, while its nodes
      move {networkBytesPerSecond.mean} for each GPU. The ranks mostly wait for each other.
  - confidence: low
    when:
      all:
        - { fact: busy.p25, operator: greaterThanInclusive, value: 0.9 }
        - { fact: tensorActive.p90, operator: lessThan, value: 0.06 }
        - { fact: dramActive.p90, operator: lessThan, value: 0.08 }
        - { fact: powerShare.p90, operator: lessThan, value: 0.35 }
        - { condition: linksBusy }
    says: >-
      Its {job.gpus} GPUs show {busy.mean} utilisation, but use {dramActive.mean} of their memory bandwidth and
      {powerShare.mean} of their power, while each moves {linkTraffic.mean} over its links.
notes:
  - when: { condition: offNvlink }
    says: That traffic is on PCIe, though the node has NVLink.
fixes:
  - when: { condition: offNvlink }
    says: >-
      Let NCCL use NVLink. Put this before the launch, and let every rank see all of the job's GPUs on its node. NCCL's log
      should then say "via P2P".
    paste: |-
      unset NCCL_P2P_DISABLE NCCL_P2P_LEVEL
      export NCCL_DEBUG=INFO
      nvidia-smi topo -p2p n
    source: >-
      NCCL's user guide, env.rst and troubleshooting/, at
      https://github.com/NVIDIA/nccl/tree/5067397c2676d5aed50042fc39e5c8ee96eb0027/docs/userguide/source
  - group: fewer
    when: { fact: memory.peakShare, operator: lessThan, value: 0.45 }
    says: Fewer GPUs would probably be faster. It peaks at {memory.peakShare} of their memory, so half as many would hold it.
  - group: fewer
    when: { fact: job.isInference, operator: equal, value: true }
    says: Fewer GPUs for each replica would probably be faster. Use the smallest tensor-parallel size that holds the model.
  - group: fewer
    says: If the model fits on fewer GPUs, try that. It may well be faster.
  - when:
      all:
        - { fact: job.isInference, operator: equal, value: false }
        - { fact: job.hints, operator: doesNotContain, value: simulation }
        - { fact: job.framework, operator: in, value: [pytorch, unknown] }
    says: >-
      With DistributedDataParallel, exchange gradients once for several micro-batches. The forward pass must be inside
      no_sync too. If that makes each step's batch larger, retune the learning rate.
    paste: |-
      import contextlib
      for i, batch in enumerate(micro_batches, 1):
          with model.no_sync() if i < len(micro_batches) else contextlib.nullcontext():
              loss = model(batch) / len(micro_batches)
              loss.backward()
      optimizer.step()
      optimizer.zero_grad()
    test: pytorch/no_sync
recoverable: { fact: waste.gpus, times: 0.5 }
about:
  realRecordings: true
  meaning: >-
    A rank that waits in a collective counts as busy, so duty is high while the SMs do little and the links carry traffic.
    The thresholds come from published runs of tensor-parallel decoding over PCIe and over NVLink. The real recording is of
    two ranks that share an H200, copied side by side.
  leaveOff: For network benchmarks, and for models that fit only when spread over GPUs without a fast link.
