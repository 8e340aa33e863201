# yaml-language-server: $schema=schema.json
shared:
  - &healthy { duty: 0.99, smActive: 0.88, smOccupancy: 0.3, tensorActive: 0.4, dramActive: 0.35, memoryUsedBytes: 6.5e10, powerWatts: [610, 640, 590] }
  - &idle { duty: 0, smActive: 0, smOccupancy: 0, tensorActive: 0, dramActive: 0, powerWatts: 110 }
  - &quiet { duty: [0.1, 0.25, 0.15], smActive: 0.1, tensorActive: 0.01, dramActive: 0.1, memoryUsedBytes: 7.5e10, powerWatts: 170 }

cases:
  - name: a server that mostly waits gets no advice about loaders or memory
    for: 42m
    job: { hints: [vllm, server] }
    gpus: [{ signals: *quiet }]
    expect: { fires: [{ rule: low-traffic-serving, confidence: medium, neverSays: [DataLoader, batch size] }], nothingElse: true }
  - name: with a day of history, a number of GPUs
    for: 24h
    job: { kind: serving }
    gpus: [{ count: 4, signals: *quiet }]
    expect: { fires: [{ rule: low-traffic-serving, confidence: high, says: [Over the last day, 1 of its 4 GPUs] }], nothingElse: true }
  - name: a server whose work never pauses beside a full core is not told to scale down
    for: 24h
    job: { kind: serving }
    gpus: [{ count: 4, signals: { <<: *quiet, idleShare: 0, cpuCoresUsed: 1 } }]
    expect:
      fires: [{ rule: low-traffic-serving, confidence: medium, says: [may be limited by its CPU], neverSays: [waits for requests, of its 4 GPUs, Scale] }]
      nothingElse: true
  - name: a server with a queue is not waiting for requests
    for: 45m
    job: { hints: [vllm, server] }
    gpus: [{ signals: *quiet }]
    serving: { responsesPerSecond: 5, tokensPerSecond: 200, running: 1, waiting: 40 }
    expect: { nothingElse: true }
  - name: memory-bound decoding is work
    for: 45m
    job: { hints: [vllm, server] }
    gpus: [{ signals: { <<: *quiet, duty: 0.96, smActive: 0.64, tensorActive: 0.03, dramActive: 0.65 } }]
    expect: { nothingElse: true }
  - name: a quiet night after a busy day
    for: 30h
    job: { hints: [vllm, server] }
    gpus: [{ signals: *healthy, phases: [{ for: 23h }, { signals: *idle }] }]
    expect: { nothingElse: true }
  - name: a MIG instance whose counters stick while its CPU stays at work
    for: 70m
    job: { hints: [vllm, server] }
    gpus:
      - migProfile: 1g.10gb
        signals: { engineActive: 0.95, smActive: 0.65, dramActive: 0.6, cpuCoresUsed: 1.5 }
        phases: [{ for: 15m }, { signals: { engineActive: 0, smActive: 0, dramActive: 0 } }]
    expect: { nothingElse: true }
  - name: batch inference that mostly waits is no server, and has no loader
    for: 45m
    job: { hints: [pytorch, vllm] }
    gpus: [{ signals: *quiet }]
    expect: { fires: [{ rule: input-starvation, says: [all in one call], neverSays: [DataLoader, traffic] }], nothingElse: true }
  - name: reinforcement learning is no server, even with one for its rollouts
    for: 70m
    job: { hints: [pytorch, vllm, server, rl] }
    gpus: [{ signals: *quiet }]
    expect: { fires: [{ rule: input-starvation, says: [environments], neverSays: [DataLoader, prompts] }], nothingElse: true }
  - name: a finished batch job that still holds its GPU is idle
    for: 70m
    job: { hints: [pytorch, vllm] }
    gpus: [{ signals: *healthy, phases: [{ for: 30m }, { signals: *idle }] }]
    expect: { fires: [{ rule: idle-gpus, says: [keeping it alive], neverSays: [no requests] }], nothingElse: true }
  - name: batch inference on one of its GPUs needs more copies, not a training launcher
    for: 25m
    job: { hints: [pytorch, vllm] }
    gpus: [{ signals: *healthy }, { count: 3, signals: *idle }]
    expect: { fires: [{ rule: idle-siblings, says: [Split the prompts], neverSays: [torchrun, vllm serve] }], nothingElse: true }
