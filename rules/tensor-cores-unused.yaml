# yaml-language-server: $schema=schema.json
id: tensor-cores-unused
title: Full SMs, idle tensor cores
scope: job
audience: owner
rank: 200
window: 10m
hides: [memory-overreserved, small-batch]
params:
  fullSm: 0.65
  quietTensor: 0.03
  # Kernels without any matrix product can read this much.
  strayTensor: 0.005
  quietDram: 0.4
  leastDram: 0.02
  fp64: 0.05
  highPower: 0.7
  lowPower: 0.5
  earlierTensor: 0.06
  fp32: 0.1
  mostlyFp32: 0.4
  attentionTensor: 0.12
conditions:
  noTensorWork: { fact: tensorActive.max, operator: lessThan, value: { fact: params.strayTensor } }
  fullSms: { fact: smActive.p25, operator: greaterThanInclusive, value: { fact: params.fullSm } }
  quietTensorsAndMemory:
    all:
      - { fact: tensorActive.p90, operator: lessThan, value: { fact: params.quietTensor } }
      - { fact: dramActive.p90, operator: lessThan, value: { fact: params.quietDram } }
headline: is not using the tensor cores
unless:
  - when: { fact: work.meetsBenchmark, operator: equal, value: true }
    because: It meets the operators' benchmark for its workload, whatever its counters show.
  - when: { fact: tensorActive.p90, operator: greaterThanInclusive, value: { fact: params.quietTensor } }
    because: Its tensor cores are {tensorActive.p90} active in its better minutes.
  - when: { fact: life.peakTensor, operator: greaterThanInclusive, value: { fact: params.earlierTensor } }
    because: Its tensor cores were {life.peakTensor} active earlier, so its precision is not what keeps them idle now.
  - when: { fact: dramActive.max, operator: lessThan, value: { fact: params.leastDram } }
    because: It moves next to no memory, so either the counters are stuck or its work is not matrix products.
  - when:
      all:
        - { fact: job.hints, operator: contains, value: solver }
        - { condition: noTensorWork }
    because: It factorises or solves with matrices, which lower precision may spoil.
  - when:
      all:
        # Only the agent times the gaps, so this is known where it would have seen a framework.
        - { fact: idleShare.min, operator: greaterThanInclusive, value: 0 }
        - { fact: job.framework, operator: equal, value: unknown }
        - { condition: noTensorWork }
    because: The agent sees no framework for neural networks in it.
  - when: { fact: fp32Active.p90, operator: lessThan, value: { fact: params.fp32 } }
    because: Its FP32 units are only {fp32Active.p90} active, so its work is not matrix products in fp32.
  - when: { fact: powerShare.p90, operator: lessThan, value: { fact: params.lowPower } }
    because: It draws only {powerShare.p90} of the power limit, far less than matrix products on every SM do.
  - when: { fact: gpu.hasTensorCores, operator: equal, value: false }
    because: Its card has no tensor cores.
  - when: { fact: job.hints, operator: contains, value: simulation }
    because: It is a simulation code, which rightly leaves the tensor cores unused.
  - when:
      all:
        - any:
            - { fact: job.roles, operator: greaterThan, value: 1 }
            - { fact: job.hints, operator: contains, value: rl }
        - { fact: job.age, operator: lessThan, value: 50m }
    because: This may be one phase of a cycle.
clears:
  when: { fact: tensorActive.p50, operator: greaterThanInclusive, value: { fact: params.quietTensor } }
checks:
  # PyTorch's fused attention uses the tensor cores even in fp32, the more so the longer the sequences are.
  - confidence: medium
    overrules: true
    headline: runs most of its arithmetic without the tensor cores
    when:
      all:
        - { fact: fp32Active.p25, operator: greaterThanInclusive, value: { fact: params.mostlyFp32 } }
        - { fact: tensorActive.p90, operator: greaterThanInclusive, value: { fact: params.quietTensor } }
        - { fact: life.peakTensor, operator: lessThan, value: { fact: params.attentionTensor } }
        - { condition: fullSms }
        - { fact: dramActive.p90, operator: lessThan, value: { fact: params.quietDram } }
        - { fact: fp64Active.p50, operator: lessThan, value: { fact: params.fp64 } }
        - { fact: work.meetsBenchmark, operator: equal, value: false }
        - { fact: job.hints, operator: doesNotContain, value: simulation }
        - { fact: job.hints, operator: doesNotContain, value: rl }
        - { fact: job.roles, operator: equal, value: 1 }
    says: >-
      {smActive.mean} of the SMs are at work, but the tensor cores are only {tensorActive.mean} active, and memory bandwidth
      ({dramActive.mean}) is not the limit. Most of its matrix products seem to run in plain fp32.
  - confidence: medium
    when:
      all:
        - { condition: fullSms }
        - { condition: quietTensorsAndMemory }
        - { fact: fp64Active.p50, operator: lessThan, value: { fact: params.fp64 } }
    says: >-
      {smActive.mean} of the SMs are at work, but the tensor cores are only {tensorActive.mean} active, and memory bandwidth
      ({dramActive.mean}) is not the limit. Its matrix products seem to run in plain fp32.
  - confidence: medium
    when:
      all:
        - { condition: fullSms }
        - { condition: quietTensorsAndMemory }
    says: >-
      {smActive.mean} of the SMs are at work, but the tensor cores are only {tensorActive.mean} active, and memory bandwidth
      ({dramActive.mean}) is not the limit. Its matrix products seem to run in plain fp32. FP64 is not measured here; if the
      job needs double precision, this does not apply.
  # A little tensor activity, as from attention, tells a neural network from a simulation code.
  - confidence: low
    when:
      all:
        - { fact: busy.p25, operator: greaterThanInclusive, value: 0.9 }
        - { fact: powerShare.p25, operator: greaterThanInclusive, value: { fact: params.highPower } }
        - { fact: tensorActive.p50, operator: greaterThanInclusive, value: { fact: params.strayTensor } }
        - { condition: quietTensorsAndMemory }
    says: >-
      It draws {powerShare.mean} of the power limit, but the tensor cores are only {tensorActive.mean} active, and memory
      bandwidth ({dramActive.mean}) is not the limit. Its matrix products seem to run in plain fp32. SM activity and FP64
      are not measured here; if the job needs double precision, this does not apply.
causes:
  - cause: fp32
    confidence: high
    when:
      all:
        - { condition: fullSms }
        - { fact: fp32Active.p50, operator: greaterThanInclusive, value: { fact: params.fp32 } }
        - { fact: fp64Active.p50, operator: lessThan, value: { fact: params.fp64 } }
    says: Its FP32 units are {fp32Active.mean} active.
fixes:
  - group: mixed
    when:
      all:
        - { fact: gpu.hasBf16, operator: equal, value: false }
        - { fact: job.framework, operator: in, value: [pytorch, unknown] }
    says: Train in mixed precision. The {gpu.model} has fp16 tensor cores only, so scale the loss with a GradScaler.
    paste: |-
      scaler = torch.amp.GradScaler("cuda")  # once
      with torch.autocast("cuda", dtype=torch.float16):
          loss = model(batch)
      scaler.scale(loss).backward()
      scaler.step(optimizer)
      scaler.update()
    test: pytorch/autocast_fp16
  - group: mixed
    when: { fact: gpu.hasBf16, operator: equal, value: false }
    says: Compute in float16 with a scaled loss. The {gpu.model} has fp16 tensor cores only.
  - group: mixed
    when: { fact: job.framework, operator: equal, value: jax }
    says: >-
      Let matrix products use bf16, before anything is compiled. JAX uses TF32 by default, so also look for
      precision="highest" or 64-bit mode in the code.
    paste: jax.config.update("jax_default_matmul_precision", "BF16_BF16_F32")
    test: jax/bf16_products
  - group: mixed
    when: { fact: job.framework, operator: equal, value: tensorflow }
    says: Train in mixed precision. Put this before the model is built.
    paste: keras.mixed_precision.set_global_policy("mixed_bfloat16")
    test: tensorflow/mixed_precision
  - group: mixed
    when: { fact: gpu.hasBf16, operator: equal, value: true }
    says: Train in bf16.
    paste: |-
      with torch.autocast("cuda", dtype=torch.bfloat16):
          loss = model(batch)
      loss.backward()
    test: pytorch/autocast_bf16
  - group: mixed
    says: Train in bf16, on an A100 or anything newer.
    paste: |-
      with torch.autocast("cuda", dtype=torch.bfloat16):
          loss = model(batch)
      loss.backward()
    test: pytorch/autocast_bf16
  - when:
      all:
        - { fact: gpu.hasBf16, operator: equal, value: true }
        - { fact: job.framework, operator: in, value: [pytorch, unknown] }
    says: With one line and nearly the same numerics, allow TF32.
    paste: torch.set_float32_matmul_precision("high")
    test: pytorch/tf32
gain: Models that are mostly matrix products usually run at least twice as fast.
recoverable: { fact: job.cards, times: 0.5 }
about:
  realRecordings: true
  meaning: >-
    The SMs are full and the ledger records no waste, yet the card's fastest units stand still. On a real H100, an fp32 run
    with padding was 26 times slower than its tuned twin at the same duty and SM activity. Lookups and graph networks also fill the SMs
    without the tensor cores. Only the FP32 units' activity tells them apart for certain, so collect it. Solvers and filters in fp32
    look like matrix products, and are left alone only where the agent sees no framework, or PyTorch's library of solvers.
  leaveOff: Where jobs are not mostly matrix products, such as rendering, genomics or simulation codes that nothing marks as such.
