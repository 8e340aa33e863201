# yaml-language-server: $schema=schema.json
id: memory-overreserved
title: A small job on a big GPU
scope: job
audience: owner
severity: advice
rank: 220
window: 20m
clearAfter: 10m
# Without SM activity only memory speaks for a smaller GPU, so the job must fit an eighth of the card with room to spare.
params: { memory: 0.2, memoryWithoutSm: 0.1, partSm: 0.45, lowDram: 0.3, partBusy: 0.85, kvCache: 0.1, watchedSeconds: 3600 }
headline: needs much less GPU than it holds
unless:
  - when: { fact: work.meetsBenchmark, operator: equal, value: true }
    because: It meets the operators' benchmark for its workload, whatever its counters show.
  - when: { fact: memory.peakShare, operator: greaterThanInclusive, value: { fact: params.memory } }
    because: It has used {memory.peakShare} of the memory.
  - when: { fact: serving.kvCachePeak, operator: greaterThanInclusive, value: { fact: params.kvCache } }
    because: Its KV cache has been {serving.kvCachePeak} full, so it needs the memory that it took.
  - when: { fact: memory.isPreallocated, operator: equal, value: true }
    because: Its framework takes memory at start, so memory used says nothing of memory needed.
  - when: { fact: job.kind, operator: equal, value: interactive }
    because: An interactive session's next cell may need the memory.
  - when: { fact: gpu.isSmallestPart, operator: equal, value: true }
    because: It already has the smallest part of a card.
  - when: { fact: dramActive.p90, operator: greaterThanInclusive, value: { fact: params.lowDram } }
    because: It uses {dramActive.p90} of the memory bandwidth, so less GPU would slow it.
  - when:
      any:
        - { fact: activity.p25, operator: lessThan, value: 0.02 }
        - { fact: gpus.idle, operator: greaterThan, value: 0 }
    because: It is idle too much to tell what it needs.
  - when: { fact: job.isMidCycle, operator: equal, value: true }
    because: This may be one phase of a cycle.
  - when: { fact: links.onlyPoll, operator: equal, value: true }
    because: Its PCIe traffic is like that of a rank that waits in NCCL, which says nothing of what it needs.
checks:
  - confidence: medium
    overrules: true
    when:
      all:
        - { fact: serving.kvCachePeak, operator: lessThan, value: { fact: params.kvCache } }
        - { fact: serving.watchedFor, operator: greaterThanInclusive, value: { fact: params.watchedSeconds } }
        - { fact: smActive.p90, operator: lessThan, value: { fact: params.partSm } }
        - { fact: dramActive.p90, operator: lessThan, value: { fact: params.lowDram } }
        - { fact: work.meetsBenchmark, operator: equal, value: false }
    says: >-
      vLLM took {memory.peakBytes} of the {gpu.model} at start, but in {serving.watchedFor} its KV cache has been at most
      {serving.kvCachePeak} full. It keeps {smActive.mean} of the SMs at work.
  - confidence: high
    cause: oversized-gpu
    when:
      all:
        - { fact: memory.peakShare, operator: lessThan, value: { fact: params.memory } }
        - { fact: smActive.p90, operator: lessThan, value: { fact: params.partSm } }
    says: >-
      It has never used more than {memory.peakBytes} of the {memory.totalBytes} on its {gpu.model} ({memory.peakShare}), and
      keeps {smActive.mean} of the SMs at work.
  - confidence: medium
    when:
      all:
        - { fact: memory.peakShare, operator: lessThan, value: { fact: params.memoryWithoutSm } }
        - { fact: busy.p75, operator: lessThan, value: { fact: params.partBusy } }
    says: >-
      It has never used more than {memory.peakBytes} of the {memory.totalBytes} on its {gpu.model} ({memory.peakShare}), and
      keeps the GPU busy {busy.mean} of the time.
fixes:
  - when: { fact: serving.kvCachePeak, operator: lessThan, value: { fact: params.kvCache } }
    says: If the weights fit, serve it on a smaller card or a MIG instance, or lower --gpu-memory-utilization and share this one.
  - group: smaller
    when: { fact: job.scheduler, operator: equal, value: slurm }
    says: >-
      Next time ask for this cluster's {smaller.name}, in place of its --gres or --gpus option, and in a partition that has
      it. Its {smaller.usableBytes} and its compute fit the job with room to spare.
    paste: "{smaller.request}"
    test: slurm/smaller_gpu
  - group: smaller
    when: { fact: job.scheduler, operator: equal, value: kubernetes }
    says: >-
      Next time ask for this cluster's {smaller.name}, in place of the kind of GPU that the pod asks for now. Its
      {smaller.usableBytes} and its compute fit the job with room to spare.
    paste: "{smaller.request}"
    test: kubernetes/smaller_gpu
  - group: smaller
    says: Next time ask for this cluster's {smaller.name}. Its {smaller.usableBytes} and its compute fit the job with room to spare.
  - when:
      all:
        - { fact: job.hints, operator: doesNotContain, value: simulation }
        - { fact: job.kind, operator: equal, value: batch }
    says: >-
      Use the room. {memory.freeBytes} is free, enough for a batch about {memory.roomTimes} times as large. A larger batch
      changes the training, so retune the learning rate, or accumulate fewer gradients by the same factor.
  - group: share
    when: { fact: busy.mean, operator: lessThan, value: 0.5 }
    says: Run two or more such runs side by side on one GPU.
  - group: share
    says: Run two or more such runs side by side on one GPU, under NVIDIA's MPS. Without it they only take turns.
recoverable: smaller.freedGpus
about:
  realRecordings: true
  meaning: >-
    Over its whole life the job has used a small part of the memory, and it does not fill the SMs either. The message names
    the smallest MIG profile or card that the cluster has and that fits both. A job that fills the SMs, or keeps the GPU busy
    where SM activity is not measured, is never sent to a slice. It is advice: given after half an hour or at the job's end,
    once a week for a workload.
  leaveOff: Where there is only one kind of GPU and no queue for it.
