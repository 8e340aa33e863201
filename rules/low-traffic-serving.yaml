# yaml-language-server: $schema=schema.json
id: low-traffic-serving
title: A server that mostly waits
scope: job
audience: owner
rank: 130
window: 30m
clearAfter: 30m
hides: [input-starvation, low-sm-activity, small-batch, memory-overreserved, communication-bound, tensor-cores-unused]
params: { meanBusy: 0.35, highBusy: 0.55, lowSm: 0.25, rests: 0.05, fullCore: 0.85 }
headline: is a server that mostly waits for requests
unless:
  - when: { fact: work.meetsBenchmark, operator: equal, value: true }
    because: It meets the operators' benchmark for its workload, whatever its counters show.
  - when: { fact: job.kind, operator: notEqual, value: serving }
    because: Nothing shows that it is a server.
  - when: { fact: serving.waiting, operator: greaterThanInclusive, value: 1 }
    because: Requests are queued, so it is not waiting for them.
  - when:
      all:
        - { fact: gpu.isMig, operator: equal, value: true }
        - { fact: activity.p50, operator: equal, value: 0 }
        - { fact: cpuCoresUsed.p50, operator: greaterThanInclusive, value: 0.5 }
    because: Its CPU is at work, and a MIG instance has no duty or power by which to tell stuck counters from idleness.
clears:
  when: { fact: activity.mean, operator: greaterThanInclusive, value: { fact: params.meanBusy } }
checks:
  - confidence: high
    cause: low-traffic
    when: { fact: day.busy, operator: lessThan, value: { fact: params.meanBusy } }
    says: Over the last day its {job.gpus|GPU was|GPUs were} busy {day.busy} of the time, and {day.busiestHour} in the busiest hour.
  - confidence: medium
    cause: low-traffic
    when:
      all:
        - { fact: busy.mean, operator: lessThan, value: { fact: params.meanBusy } }
        - { fact: busy.p90, operator: lessThan, value: { fact: params.highBusy } }
    says: Its {job.gpus|GPU was|GPUs were} busy {busy.mean} of the time over {job.judgedOver}. It has not been watched for a whole day, so busier hours may come.
  - confidence: low
    when:
      all:
        - { fact: smActive.p90, operator: lessThan, value: { fact: params.lowSm } }
        - { fact: dramActive.p90, operator: lessThan, value: { fact: params.lowSm } }
    says: Its SMs were at work {smActive.mean} of the time over {job.judgedOver}. It has not been watched for a whole day, so busier hours may come.
causes:
  # Some engines keep a core full while they wait, so a full core alone does not show that the CPU is the limit.
  - cause: cpu-work
    confidence: medium
    when:
      all:
        - { fact: idleShare.p90, operator: lessThan, value: { fact: params.rests } }
        - { fact: busy.p25, operator: greaterThanInclusive, value: 0.02 }
        - { fact: cpuCoresUsed.p25, operator: greaterThanInclusive, value: { fact: params.fullCore } }
    headline: is a server that may be limited by its CPU
    says: >-
      Yet its work never pauses, and its use of CPU cores stays near {cpuCoresUsed.mean} for each GPU. Either the CPU cannot
      keep up, or its requests are light and frequent.
notes:
  - says: >-
      It answers {serving.responsesPerSecond} requests a second, with {serving.running} running at once, and its KV cache
      has been at most {serving.kvCachePeak} full.
fixes:
  - for: [cpu-work]
    says: >-
      If requests queue, handle several in one batch, move tokenising and decoding to other processes, or serve with an engine
      that uses CUDA graphs.
  - for: [cpu-work]
    says: If they do not, serve it on a smaller GPU, or share this one.
  - group: scale
    for: [low-traffic, unknown]
    when:
      all:
        - { fact: day.replicasNeeded, operator: lessThan, value: { fact: day.replicas } }
        - { fact: job.workloadType, operator: equal, value: deployment }
    says: >-
      Run {day.replicasNeeded} of its {day.replicas} replicas. That would have left the GPUs at most 70% busy in the busiest hour.
      If an autoscaler or an operator sets its replicas, change them there instead.
    paste: kubectl -n {job.namespace} scale deployment/{job.name} --replicas={day.replicasNeeded:raw}
    test: kubernetes/fewer_replicas
  - group: scale
    for: [low-traffic, unknown]
    when: { fact: day.replicasNeeded, operator: lessThan, value: { fact: day.replicas } }
    says: Run {day.replicasNeeded} of its {day.replicas} replicas. That would have left the GPUs at most 70% busy in the busiest hour.
  - group: scale
    for: [low-traffic, unknown]
    when: { fact: day.gpusNeeded, operator: lessThan, value: { fact: job.gpus } }
    says: If the model fits, {day.gpusNeeded} of its {job.gpus} GPUs would have been at most 70% busy in the busiest hour.
  - group: scale
    for: [low-traffic, unknown]
    when: { fact: job.gpus, operator: greaterThan, value: 1 }
    says: Run fewer replicas, or serve the model on fewer GPUs.
  - for: [low-traffic, unknown]
    says: Scale with the traffic, down to zero when nobody calls, or share an endpoint that already serves this model.
about:
  realRecordings: true
  meaning: >-
    The job is a server, and its GPUs wait most of the time. A server listens for requests, is a Deployment, or has a
    server's name or container name; loading an engine such as vLLM is not enough. With 20 hours of
    history it is judged over the day, so a quiet night is not held against it. A server whose CPU is its limit leaves its
    GPUs idle too, and only the agent's readings or vLLM's queue tell the two apart. A log without the agent's hints needs
    `analyze --kind serving`.
  leaveOff: For production endpoints that are sized for rare peaks or for availability.
