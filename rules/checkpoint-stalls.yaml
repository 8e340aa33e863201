# yaml-language-server: $schema=schema.json
id: checkpoint-stalls
title: Stopping often to write checkpoints
scope: job
audience: owner
rank: 150
window: 45m
clearAfter: 30m
hides: [memory-overreserved]
params: { share: 0.2, shareWithoutWrites: 0.45, heavyWrites: 10000000, longPause: 1m, longPauseWithoutWrites: 4m }
headline: spends {pauses.share} of its time writing checkpoints
unless:
  - when: { fact: work.meetsBenchmark, operator: equal, value: true }
    because: It meets the operators' benchmark for its workload, whatever its counters show.
  - when:
      any:
        - { fact: job.kind, operator: notEqual, value: batch }
        - { fact: job.isInference, operator: equal, value: true }
        - { fact: job.isIndependent, operator: equal, value: true }
    because: Inference, interactive sessions and short trials pause for other reasons.
  - when: { fact: efficiency.p90, operator: lessThan, value: 0.4 }
    because: It does little between pauses too.
  - when:
      any:
        - { fact: pauses.count, operator: lessThan, value: 2 }
        - { fact: pauses.share, operator: lessThan, value: { fact: params.share } }
    because: It has {pauses.count} whole pauses in the window, which take {pauses.share} of its time.
clears:
  when: { fact: efficiency.p25, operator: greaterThanInclusive, value: 0.4 }
checks:
  - confidence: high
    cause: checkpoints
    when:
      all:
        - { fact: pauses.length, operator: greaterThanInclusive, value: { fact: params.longPause } }
        - { fact: pauses.regularity, operator: greaterThanInclusive, value: 0.6 }
        - { fact: pauses.writeRate, operator: greaterThanInclusive, value: { fact: params.heavyWrites } }
        - { fact: pauses.writeContrast, operator: greaterThanInclusive, value: 3 }
    says: >-
      Every {pauses.every} its {job.gpus|GPU stops|GPUs stop} for about {pauses.length} while it writes {pauses.writtenBytes}. That is
      {pauses.share} of its recent time.
  - confidence: low
    headline: spends {pauses.share} of its time in regular pauses
    when:
      all:
        - { fact: pauses.length, operator: greaterThanInclusive, value: { fact: params.longPauseWithoutWrites } }
        - { fact: pauses.regularity, operator: greaterThanInclusive, value: 0.6 }
        - { fact: pauses.share, operator: greaterThanInclusive, value: { fact: params.shareWithoutWrites } }
        - { fact: job.roles, operator: equal, value: 1 }
        - { fact: job.hints, operator: doesNotContain, value: rl }
    says: >-
      Every {pauses.every} its {job.gpus|GPU stops|GPUs stop} for about {pauses.length}. That is {pauses.share} of its recent time. Its writes are not
      measured, so these may be checkpoints or another step that runs on the CPU.
fixes:
  - group: background
    when: { fact: job.framework, operator: equal, value: jax }
    says: Write checkpoints in the background, with Orbax. The path must be absolute.
    paste: |-
      import orbax.checkpoint as ocp
      checkpointer = ocp.AsyncCheckpointer(ocp.StandardCheckpointHandler())  # once
      checkpointer.save(path, state)  # at each checkpoint
      checkpointer.wait_until_finished()  # only before exit
    test: jax/async_checkpoint
  - group: background
    when:
      all:
        - { fact: job.hints, operator: doesNotContain, value: simulation }
        - { fact: job.framework, operator: notEqual, value: tensorflow }
    says: Write checkpoints in the background, on every rank. This needs a Gloo group beside NCCL, and dcp.load reads the result.
    paste: |-
      import torch.distributed as dist, torch.distributed.checkpoint as dcp
      group = dist.new_group(backend="gloo") if dist.is_initialized() else None  # once
      saving = dcp.async_save(state_dict, checkpoint_id=path, process_group=group)  # at each checkpoint
      saving.result()  # only before the next checkpoint, and before exit
    test: pytorch/async_checkpoint
  - says: Save less often, or to the node's own disk, and copy from there.
gain: Up to {pauses.lifeShare} of the run's time would come back.
recoverable: { fact: pauses.gpus, times: 0.8 }
about:
  realRecordings: true
  meaning: >-
    The GPUs stop at regular intervals for a minute or more while the job writes heavily. One pause, or pauses that take
    under a fifth of the run, reach nobody. Writes are known only from the agent. The real recordings are of
    training and of saving, played in turn.
  leaveOff: On pre-emptible capacity, where frequent checkpoints are worth their cost.
