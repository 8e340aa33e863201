# yaml-language-server: $schema=schema.json
id: small-batch
title: Small batches, with memory to spare
scope: job
audience: owner
rank: 210
window: 10m
hides: [memory-overreserved]
params: { lowOccupancy: 0.15, partSm: 0.6, lowTensor: 0.1, lowDram: 0.3, memory: 0.3 }
conditions:
  lowOccupancy:
    all:
      - { fact: smOccupancy.p90, operator: lessThan, value: { fact: params.lowOccupancy } }
      - { fact: smActive.p90, operator: lessThan, value: { fact: params.partSm } }
  worksWithMemoryToSpare:
    all:
      - { fact: activity.p25, operator: greaterThanInclusive, value: 0.1 }
      - { fact: memory.peakShare, operator: lessThan, value: { fact: params.memory } }
headline: has room for a larger batch
unless:
  - when: { fact: work.meetsBenchmark, operator: equal, value: true }
    because: It meets the operators' benchmark for its workload, whatever its counters show.
  - when: { fact: smOccupancy.p90, operator: greaterThanInclusive, value: { fact: params.lowOccupancy } }
    because: Its occupancy is {smOccupancy.p90} in its better minutes.
  - when: { fact: tensorActive.p90, operator: greaterThanInclusive, value: { fact: params.lowTensor } }
    because: Its tensor cores are {tensorActive.p90} active; tensor kernels have low occupancy by design.
  - when: { fact: dramActive.p90, operator: greaterThanInclusive, value: { fact: params.lowDram } }
    because: It uses {dramActive.p90} of the memory bandwidth, which is real work.
  - when:
      any:
        - { fact: job.kind, operator: notEqual, value: batch }
        - { fact: job.hints, operator: contains, value: simulation }
        - { fact: memory.isPreallocated, operator: equal, value: true }
    because: It is a server, a session or a simulation, or its framework takes memory at start.
  - when: { fact: smActive.p90, operator: greaterThanInclusive, value: { fact: params.partSm } }
    because: Its SMs are {smActive.p90} at work in its better minutes.
  - when: { fact: job.roles, operator: greaterThan, value: 1 }
    because: Its GPUs have different roles, so their mean describes none of them.
  - when: { fact: job.isMidCycle, operator: equal, value: true }
    because: This may be one phase of a cycle.
  - when:
      all:
        - { fact: job.isCoupled, operator: equal, value: true }
        - { fact: busy.min, operator: lessThan, value: 0.02 }
        - { fact: busy.p50, operator: greaterThanInclusive, value: 0.985 }
        - { fact: dramActive.max, operator: lessThan, value: 0.02 }
    because: Its ranks have only just started, and move no memory, so it may yet prove to be hung.
  - when: { fact: links.onlyPoll, operator: equal, value: true }
    because: Its PCIe traffic is like that of a rank that waits in NCCL, which a larger batch would not help.
clears:
  when:
    any:
      - { fact: smOccupancy.mean, operator: greaterThanInclusive, value: { fact: params.lowOccupancy } }
      - { fact: efficiency.mean, operator: greaterThanInclusive, value: 0.8 }
      - { fact: memory.peakShare, operator: greaterThanInclusive, value: { fact: params.memory } }
checks:
  - confidence: medium
    when:
      all:
        - { condition: lowOccupancy }
        - { fact: dramActive.p90, operator: lessThan, value: { fact: params.lowDram } }
        - { condition: worksWithMemoryToSpare }
    says: &evidence >-
      Its kernels fill only {smOccupancy.mean} of the GPU's warp slots, and it has never used more than {memory.peakBytes}
      of {memory.totalBytes}.
  - confidence: medium
    when:
      all:
        - { condition: lowOccupancy }
        - { condition: worksWithMemoryToSpare }
    says: *evidence
fixes:
  - says: >-
      Raise the batch size. {memory.freeBytes} is free, room for about {memory.roomTimes} times as much. If you accumulate
      gradients, lower that by the same factor and the training stays the same; otherwise retune the learning rate.
  - says: >-
      If the batch size must stay, run several experiments side by side on each GPU, under NVIDIA's MPS. Without it they only
      take turns.
  - says: Move it to this cluster's {smaller.name}, which would fit it.
recoverable: { fact: waste.gpus, times: 0.5 }
about:
  realRecordings: true
  meaning: >-
    Each kernel has too little work to hide its waits, and most of the memory is free. Batch size was a quarter of the causes
    of low utilisation in a study at Microsoft. It needs SM occupancy, which DCGM's default fields lack.
  leaveOff: Where batch sizes are fixed by the experiments.
