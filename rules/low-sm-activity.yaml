# yaml-language-server: $schema=schema.json
id: low-sm-activity
title: Busy, but doing little
scope: job
audience: owner
rank: 180
window: 10m
hides: [small-batch, memory-overreserved]
params: { mended: 0.3, busy: 0.6, lowSm: 0.2, lowDram: 0.3, copying: 0.3, polling: 3000000000 }
conditions:
  busyWithLowSm:
    all:
      - { fact: busy.p25, operator: greaterThanInclusive, value: { fact: params.busy } }
      - { fact: smActive.p90, operator: lessThan, value: { fact: params.lowSm } }
  onlyPolls: { fact: links.onlyPoll, operator: equal, value: true }
  waitsForCopies:
    all:
      - { fact: links.holdUpKernels, operator: equal, value: true }
      - { fact: copyShare.p25, operator: greaterThanInclusive, value: { fact: params.copying } }
headline: looks busy, but its {job.gpus|GPU does|GPUs do} little
unless:
  - when: { fact: work.meetsBenchmark, operator: equal, value: true }
    because: It meets the operators' benchmark for its workload, whatever its counters show.
  - when: { fact: smActive.p90, operator: greaterThanInclusive, value: { fact: params.lowSm } }
    because: Its SMs are {smActive.p90} at work in its better minutes.
  - when: { fact: dramActive.p90, operator: greaterThanInclusive, value: { fact: params.lowDram } }
    because: It uses {dramActive.p90} of the memory bandwidth, which is real work.
  - when: { fact: videoActive.p50, operator: greaterThanInclusive, value: 0.3 }
    because: Its work is on the video engines.
  - when: { fact: powerShare.p50, operator: greaterThanInclusive, value: 0.85 }
    because: It draws {powerShare.p50} of the power limit, so the SM counter is not to be trusted.
  - when:
      all:
        - { fact: efficiency.p90, operator: lessThan, value: 0.3 }
        - { fact: job.isMidCycle, operator: equal, value: true }
    because: This may be one phase of a cycle.
  - when:
      all:
        - { fact: job.isCoupled, operator: equal, value: true }
        - { fact: busy.min, operator: lessThan, value: 0.02 }
        - { fact: busy.p50, operator: greaterThanInclusive, value: 0.985 }
        - { fact: dramActive.max, operator: lessThan, value: 0.02 }
    because: Its ranks have only just started, and move no memory, so it may yet prove to be hung.
clears:
  when:
    all:
      - { fact: efficiency.mean, operator: greaterThanInclusive, value: { fact: params.mended } }
      - { fact: links.holdUpKernels, operator: equal, value: false }
checks:
  # An exporter's duty is a spot reading, which can exceed engine activity by chance. Only the agent gives idleShare.
  - confidence: high
    cause: host-copies
    overrules: true
    when:
      all:
        - { condition: waitsForCopies }
        - { fact: idleShare.p50, operator: lessThan, value: 0.5 }
        - { fact: busy.p25, operator: greaterThanInclusive, value: { fact: params.busy } }
        - { fact: work.meetsBenchmark, operator: equal, value: false }
        - { fact: job.isMidCycle, operator: equal, value: false }
    says: Dashboards show {busy.mean} utilisation, but only {smActive.mean} of the SMs are at work.
  - confidence: medium
    when:
      all:
        - { condition: busyWithLowSm }
        - { fact: dramActive.p90, operator: lessThan, value: { fact: params.lowDram } }
    says: >-
      Dashboards show {busy.mean} utilisation, but only {smActive.mean} of the SMs are at work, and {dramActive.mean} of the
      memory bandwidth.
  - confidence: medium
    when: { condition: busyWithLowSm }
    says: Dashboards show {busy.mean} utilisation, but only {smActive.mean} of the SMs are at work.
  - confidence: low
    headline: does little with its {job.gpus|GPU|GPUs}
    when:
      all:
        - { fact: smActive.p90, operator: lessThan, value: { fact: params.lowSm } }
        - { fact: activity.p25, operator: greaterThanInclusive, value: 0.002 }
        - { fact: job.kind, operator: notEqual, value: serving }
    says: Only {smActive.mean} of the SMs are at work. Without duty, small kernels and waits for input look alike.
  - confidence: low
    when:
      all:
        - { fact: busy.p25, operator: greaterThanInclusive, value: 0.8 }
        - { fact: tensorActive.p90, operator: lessThan, value: 0.02 }
        - { fact: dramActive.p90, operator: lessThan, value: 0.05 }
        - { fact: powerShare.p90, operator: lessThan, value: 0.4 }
    says: >-
      Dashboards show {busy.mean} utilisation, but it uses {dramActive.mean} of the memory bandwidth, {tensorActive.mean} of
      the tensor cores and {powerShare.mean} of the power limit. SM activity is not measured here.
# A rank that waits in a collective shows the same counters, so the cause is certain only where none can be waiting.
causes:
  - cause: host-copies
    when: { condition: waitsForCopies }
    headline: is waiting on copies between host and GPU
    says: >-
      It copies {pcieTraffic.mean} over PCIe{job.gpus|| for each GPU}. Copies count as utilisation, and for {copyShare.mean} of the time
      no kernel runs beside them.
  - cause: small-kernels
    confidence: high
    when:
      all:
        - { condition: busyWithLowSm }
        - { fact: dramActive.p90, operator: lessThan, value: { fact: params.lowDram } }
        - { fact: job.isCoupled, operator: equal, value: false }
        - { not: { condition: onlyPolls } }
    says: &small Its kernels are too small to fill the GPU.
  - cause: small-kernels
    when:
      all:
        - { condition: busyWithLowSm }
        - { not: { condition: onlyPolls } }
        - { fact: job.isCoupled, operator: equal, value: false }
    says: *small
  # Ranks that exchange small messages through the host receive as much as those that fetch kernels, and send as little.
  - cause: small-kernels
    when:
      all:
        - { condition: busyWithLowSm }
        - { not: { condition: onlyPolls } }
        - { fact: links.allMeasured, operator: equal, value: true }
        - { fact: pcieTraffic.p25, operator: lessThan, value: { fact: params.polling } }
    says: *small
notes:
  - when: { condition: onlyPolls }
    says: Its PCIe traffic is like that of a rank that waits in NCCL.
  - for: [unknown]
    when: { fact: job.isCoupled, operator: equal, value: true }
    says: Either its kernels are too small to fill the GPU, or its ranks wait for each other.
fixes:
  - group: size
    for: [host-copies]
    when:
      all:
        - { fact: memory.isPreallocated, operator: equal, value: false }
        - { fact: memory.roomTimes, operator: greaterThanInclusive, value: 2 }
    says: >-
      If it offloads weights, activations or the optimizer to the host, offload less. {memory.freeBytes} of GPU memory is
      free.
  - group: size
    for: [host-copies]
    says: If it offloads weights to the host, use a larger batch, so that each copy serves more samples.
  - group: launch
    for: [host-copies]
    says: Copy ahead, from pinned memory and on a stream of its own, so that kernels run meanwhile.
  - group: size
    when: { condition: onlyPolls }
    says: See whether its log still advances. If not, find where each rank stands, then restart from the last checkpoint.
  - group: launch
    when: { condition: onlyPolls }
    says: If it does advance, profile its ranks to see whether they wait for one of them.
  - group: size
    when: { fact: job.hints, operator: contains, value: simulation }
    says: >-
      The system is too small for this GPU. Run several simulations side by side on it, under MPS. Start them from the shell
      that ran this.
    paste: |-
      export CUDA_MPS_PIPE_DIRECTORY="$(mktemp -d)" CUDA_MPS_LOG_DIRECTORY="$(mktemp -d)"
      nvidia-cuda-mps-control -d
    source: >-
      NVIDIA's steps for starting MPS as one user: https://docs.nvidia.com/deploy/topics/topic_6_1_2_1.html, and one run on an H100
  - group: size
    when: { fact: job.kind, operator: equal, value: serving }
    says: Batch requests together and decode with CUDA graphs. With vLLM, leave out --enforce-eager.
  - group: size
    when: { fact: job.isInference, operator: equal, value: true }
    says: Give the engine all its prompts in one call, and decode with CUDA graphs. With vLLM, leave out enforce_eager=True.
  - group: size
    when:
      all:
        - { fact: memory.isPreallocated, operator: equal, value: false }
        - { fact: memory.roomTimes, operator: greaterThanInclusive, value: 2 }
    says: >-
      Raise the batch size. {memory.freeBytes} of memory is free, room for about {memory.roomTimes} times as much. A larger
      batch changes the training, so retune the learning rate, or accumulate fewer gradients by the same factor.
  - group: launch
    when: { fact: job.framework, operator: equal, value: jax }
    says: Compile the whole step, and batch with vmap or scan in place of Python loops.
    paste: step = jax.jit(step)
    test: jax/jit
  - group: launch
    when: { fact: job.framework, operator: equal, value: tensorflow }
    says: Compile the whole step.
    paste: step = tf.function(step, jit_compile=True)
    test: tensorflow/jit
  - group: launch
    when:
      all:
        - { fact: job.hints, operator: doesNotContain, value: simulation }
        - { fact: job.isInference, operator: equal, value: false }
    says: Fuse the small kernels and launch them as CUDA graphs, and replace Python loops over samples with batched operations.
    paste: model = torch.compile(model, mode="reduce-overhead")
    test: pytorch/compile_model
  - for: [small-kernels, unknown]
    when:
      all:
        - { fact: memory.isPreallocated, operator: equal, value: false }
        - { not: { condition: onlyPolls } }
    says: Move it to a smaller GPU. This cluster's {smaller.name} would fit it.
recoverable: { fact: waste.gpus, times: 0.6 }
about:
  realRecordings: true
  meaning: >-
    Duty says only that a kernel was running. Here one nearly always is, and it occupies under a fifth of the SMs while memory
    bandwidth is not the limit either. Large clusters have a median SM activity of 34% to 50%, so anything above a fifth
    is left to the ledger. On an H100 and an H200, duty also counts the time of copies between host and GPU, so a job that
    offloads to the host can look fully busy. Engine activity leaves that time out, which tells such a job apart.
  leaveOff: For work that needs low latency more than throughput.
