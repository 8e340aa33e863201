# yaml-language-server: $schema=schema.json
shared:
  - &healthy { duty: 0.99, smActive: 0.88, smOccupancy: 0.3, tensorActive: 0.4, dramActive: 0.35, memoryUsedBytes: 6.5e10, powerWatts: [610, 640, 590] }
  - &tiny { duty: 0.96, smActive: [0.07, 0.09], smOccupancy: 0.03, tensorActive: 0.004, dramActive: 0.03, memoryUsedBytes: 8e9, powerWatts: [150, 165] }
  - &copying { duty: 0.98, engineActive: 0.55, smActive: 0.5, dramActive: 0.17, idleShare: 0, pcieRxBytesPerSecond: 2e10 }

cases:
  - name: tiny kernels
    for: 35m
    gpus: [{ signals: *tiny }]
    expect:
      fires: [{ rule: low-sm-activity, confidence: high, says: [96% utilisation, 8% of the SMs, Raise the batch size] }]
      nothingElse: true
  - name: JAX gets no advice from memory used
    for: 22m
    job: { hints: [jax] }
    gpus: [{ signals: *tiny }]
    expect: { fires: [{ rule: low-sm-activity, says: [jax.jit], neverSays: [memory is free, torch] }] }
  - name: DCGM's default fields, without SM activity
    for: 22m
    gpus: [{ signals: { <<: *tiny, smActive: null, smOccupancy: null } }]
    expect: { fires: [{ rule: low-sm-activity, confidence: low }], nothingElse: true }
  - name: no duty, as under MIG
    for: 22m
    gpus: [{ migProfile: 3g.40gb, signals: { <<: *tiny, duty: null } }]
    expect: { fires: [{ rule: low-sm-activity, confidence: low }], nothingElse: true }
  - name: memory bandwidth is the limit
    for: 35m
    gpus: [{ signals: { <<: *tiny, smActive: 0.18, dramActive: 0.6 } }]
    expect: { nothingElse: true }
  - name: an ordinary cluster's median job
    for: 35m
    gpus: [{ signals: { <<: *healthy, smActive: 0.34, tensorActive: 0.12, dramActive: 0.15 } }]
    expect: { nothingElse: true }
  - name: low power alone accuses nobody
    for: 35m
    gpus: [{ signals: { duty: 0.97, powerWatts: 200, memoryUsedBytes: 4e10 } }]
    expect: { nothingElse: true }
  - name: tiny kernels without duty are not idleness
    for: 22m
    gpus: [{ signals: { smActive: 0.01, dramActive: 0 } }]
    expect: { fires: [{ rule: low-sm-activity, confidence: low }], nothingElse: true }
  - name: copies that count as duty, while the SMs are half at work
    for: 22m
    gpus: [{ signals: *copying }]
    expect:
      fires: [{ rule: low-sm-activity, cause: host-copies, confidence: high, says: [43% of the time, Copy ahead], neverSays: [too small, compile] }]
      nothingElse: true
  - name: the same gap in an exporter's spot readings may be chance
    for: 22m
    gpus: [{ signals: { <<: *copying, idleShare: null } }]
    expect: { nothingElse: true }
  - name: the same gap without traffic is no copy from the host
    for: 22m
    gpus: [{ signals: { <<: *copying, pcieRxBytesPerSecond: 1e8 } }]
    expect: { nothingElse: true }
  - name: an exporter's readings name the copies once the SMs do little
    for: 22m
    gpus: [{ signals: { <<: *copying, idleShare: null, engineActive: 0.15, smActive: 0.12 } }]
    expect: { fires: [{ rule: low-sm-activity, cause: host-copies, confidence: medium }], nothingElse: true }
  - name: slightly fewer copies are no fix
    for: 50m
    gpus: [{ signals: *copying, phases: [{ for: 25m }, { signals: { engineActive: 0.72, smActive: 0.65 } }] }]
    expect: { fires: [low-sm-activity] }
