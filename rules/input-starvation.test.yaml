# yaml-language-server: $schema=schema.json
shared:
  - &healthy { duty: 0.99, smActive: 0.88, smOccupancy: 0.3, tensorActive: 0.4, dramActive: 0.35, memoryUsedBytes: 6.5e10, powerWatts: [610, 640, 590] }
  - &idle { duty: 0, smActive: 0, smOccupancy: 0, tensorActive: 0, dramActive: 0, powerWatts: 110 }
  - &starved { duty: [0.38, 0.45, 0.41], smActive: 0.3, tensorActive: 0.1, dramActive: 0.12, memoryUsedBytes: 4e10, powerWatts: 220 }

cases:
  - name: duty alone decides, and the cause is left open
    for: 22m
    gpus: [{ signals: { duty: [0.3, 0.5, 0.45] } }]
    expect:
      fires:
        - rule: input-starvation
          confidence: medium
          cause: unknown
          says: [sits idle 60% of the time, The usual reasons, nsys profile]
          neverSays: [input pipeline, DataLoader, host]
      nothingElse: true
  - name: full cores
    for: 22m
    schedule: { scheduler: slurm, cpuCores: 96 }
    gpus:
      - count: 8
        signals: { <<: *starved, idleShare: 0.58, gapsPerMinute: 17, smActiveWhileBusy: 0.81, cpuCoresAllowed: 1, cpuCoresUsed: 0.99 }
    expect:
      fires:
        - rule: input-starvation
          confidence: high
          cause: cpu-limit
          says: [gaps of about 2 s, 81% SM activity, --cpus-per-gpu=8, num_workers=7, 2.4 times faster]
      nothingElse: true
  - name: never more cores than the node has
    for: 22m
    schedule: { scheduler: slurm, cpuCores: 16 }
    gpus: [{ count: 4, signals: { <<: *starved, cpuCoresAllowed: 4, cpuCoresUsed: 3.9 } }]
    expect: { fires: [{ rule: input-starvation, says: [make each sample cheaper], neverSays: [cpus-per-gpu] }] }
  - name: unused cores
    for: 22m
    gpus: [{ signals: { <<: *starved, cpuCoresAllowed: 12, cpuCoresUsed: 1 } }]
    expect: { fires: [{ rule: input-starvation, cause: cpu-work, confidence: medium, says: [cores to spare, num_workers=11] }] }
  - name: a pod at its CPU limit
    for: 22m
    schedule: { scheduler: kubernetes, cpuCores: 64 }
    gpus: [{ count: 2, signals: { <<: *starved, cpuCoresAllowed: 1, cpuCoresUsed: 1, cpuThrottledShare: 0.8 } }]
    expect: { fires: [{ rule: input-starvation, cause: cpu-limit, says: [CPU limit, 'cpu: "16"'], neverSays: [SBATCH] }] }
  - name: slow storage
    for: 22m
    gpus: [{ signals: { <<: *starved, cpuCoresAllowed: 12, cpuCoresUsed: 1, ioWaitShare: 0.5 } }]
    expect: { fires: [{ rule: input-starvation, cause: storage, says: [Storage is the limit], neverSays: [num_workers] }] }
  - name: a job that waits for its writes is not told to move its input
    for: 22m
    gpus: [{ signals: { <<: *starved, ioWaitShare: 0.4, readBytesPerSecond: 2e7, writeBytesPerSecond: 3e8 } }]
    expect: { fires: [{ rule: input-starvation, cause: storage, says: [It writes 300 MB/s, save less often], neverSays: [shards] }] }
  - name: one that reads more than it writes is
    for: 22m
    gpus: [{ signals: { <<: *starved, ioWaitShare: 0.4, readBytesPerSecond: 3e8, writeBytesPerSecond: 2e7 } }]
    expect: { fires: [{ rule: input-starvation, cause: storage, says: [shards], neverSays: [checkpoints] }] }
  - name: copies to the GPU
    for: 22m
    gpus: [{ signals: { <<: *starved, pcieRxBytesPerSecond: 8e9 } }]
    expect: { fires: [{ rule: input-starvation, cause: host-copies, says: [non_blocking] }] }
  - name: ranks that exchange gradients over PCIe between their waits for the loader
    for: 22m
    gpus:
      - count: 4
        signals:
          <<: *starved
          engineActive: [0.38, 0.45, 0.41]
          pcieRxBytesPerSecond: 3e9
          pcieTxBytesPerSecond: 3e9
          cpuCoresAllowed: 12
          cpuCoresUsed: 2
          readBytesPerSecond: 4e7
    expect: { fires: [{ rule: input-starvation, cause: data-loader }] }
  - name: ranks whose copies show as duty without kernels
    for: 22m
    gpus: [{ count: 4, signals: { <<: *starved, engineActive: 0.2, smActive: 0.15, pcieRxBytesPerSecond: 8e9 } }]
    expect: { fires: [{ rule: input-starvation, cause: host-copies }] }
  - name: reinforcement learning is judged over whole cycles, and gets no DataLoader advice
    for: 55m
    job: { hints: [rl, pytorch] }
    gpus: [{ signals: *starved }]
    expect: { fires: [{ rule: input-starvation, says: [environments], neverSays: [DataLoader] }] }
  - name: a sweep of trials that each end within the grace
    for: 45m
    job: { name: trial-1, restartsEvery: 6m }
    gpus: [{ signals: *starved }]
    expect: { fires: [{ rule: input-starvation, says: [The sweep, short trials] }], nothingElse: true }
  - name: a healthy sweep whose trials spend half their time starting
    for: 45m
    job: { name: trial-1, restartsEvery: 6m }
    gpus: [{ signals: *healthy, phases: [{ cycle: [{ for: 3m, signals: *idle }, { for: 3m }] }] }]
    expect: { nothingElse: true }
  - name: rollouts that alternate with training
    for: 90m
    job: { hints: [rl] }
    gpus: [{ count: 2, signals: *healthy, phases: [{ cycle: [{ for: 14m, signals: *starved }, { for: 6m }] }] }]
    expect: { nothingElse: true }
  - name: a five-minute evaluation has the same mean
    for: 45m
    gpus: [{ signals: *healthy, phases: [{ for: 25m }, { for: 5m, signals: { duty: 0.1, smActive: 0.05 } }, {}] }]
    expect: { nothingElse: true }
  - name: a server has no data loader
    for: 25m
    job: { kind: serving }
    gpus: [{ signals: *starved }]
    expect: { nothingElse: true }
  - name: engine activity is capped on a 2g instance
    for: 25m
    gpus: [{ migProfile: 2g.20gb, signals: { engineActive: 0.49 } }]
    expect: { nothingElse: true }
  - name: ordinary training whose spot readings of duty happen to be low
    for: 25m
    gpus: [{ signals: { duty: [0.5, 0.5, 0, 0.5], smActive: 0.55 } }]
    expect: { nothingElse: true }
  - name: one busy core that reads all the while
    for: 22m
    gpus: [{ signals: { <<: *starved, cpuCoresAllowed: 12, cpuCoresUsed: 1, readBytesPerSecond: 5e7 } }]
    expect: { fires: [{ rule: input-starvation, cause: data-loader, confidence: medium, says: [num_workers=11] }] }
  - name: a simulation's busy core is no loader
    for: 22m
    job: { hints: [simulation] }
    gpus: [{ signals: { <<: *starved, cpuCoresAllowed: 12, cpuCoresUsed: 1, readBytesPerSecond: 5e7 } }]
    expect: { fires: [{ rule: input-starvation, cause: cpu-work, neverSays: [DataLoader, input pipeline] }] }
  - name: one full core, short gaps and few SMs at work are kernel launches
    for: 22m
    gpus:
      - signals: { <<: *starved, smActive: 0.06, idleShare: 0.02, gapsPerMinute: 3, cpuCoresAllowed: 12, cpuCoresUsed: 1 }
    expect:
      fires: [{ rule: input-starvation, cause: kernel-launches, says: [CUDA graphs, larger batch], neverSays: [workers] }]
      nothingElse: true
  - name: launch-bound batch inference is not told to change its training
    job: { hints: [pytorch, vllm] }
    for: 22m
    gpus:
      - signals: { <<: *starved, smActive: 0.06, idleShare: 0.02, gapsPerMinute: 3, cpuCoresAllowed: 12, cpuCoresUsed: 1 }
    expect:
      fires: [{ rule: input-starvation, cause: kernel-launches, says: [enforce_eager], neverSays: [torch.compile, learning rate] }]
      nothingElse: true
  - name: a cause does not give way to a few minutes of other evidence
    for: 36m
    gpus:
      - signals: { <<: *starved, ioWaitShare: 0.22 }
        phases: [{ for: 28m }, { signals: { ioWaitShare: 0.1 } }]
    expect: { fires: [{ rule: input-starvation, cause: storage }] }
  - name: a cause gives way to evidence that lasts
    for: 50m
    gpus:
      - signals: { <<: *starved, ioWaitShare: 0.22 }
        phases: [{ for: 28m }, { signals: { ioWaitShare: 0.1 } }]
    expect: { fires: [{ rule: input-starvation, cause: unknown }] }
  - name: a burst every five minutes
    for: 45m
    gpus: [{ phases: [{ cycle: [{ for: 15s, signals: { duty: 0.3 } }, { for: 285s, signals: { duty: 0 } }] }] }]
    expect: { fires: [{ rule: input-starvation, neverSays: [no activity] }], nothingElse: true }
  - name: two minutes of full work in every seven
    for: 45m
    gpus: [{ phases: [{ cycle: [{ for: 2m, signals: { duty: 1 } }, { for: 5m, signals: { duty: 0 } }] }] }]
    expect: { fires: [input-starvation], nothingElse: true }
  - name: a validation of twelve minutes in a job that usually does well
    for: 70m
    gpus: [{ signals: { duty: 0.78 }, phases: [{ for: 40m }, { for: 12m, signals: { duty: 0.3 } }, {}] }]
    expect: { nothingElse: true }
  - name: the gain is bounded by the whole life
    for: 120m
    gpus: [{ signals: { duty: 0.8 }, phases: [{ for: 100m }, { signals: { duty: 0.3 } }] }]
    expect: { fires: [{ rule: input-starvation, says: [idle 70% of the time, 1.4 times faster] }] }
  - name: the minutes after it has stopped do not count as gaps
    for: 35m
    gpus: [{ signals: { duty: 0.5 }, phases: [{ for: 30m }, { signals: { duty: 0 } }] }]
    expect: { fires: [{ rule: input-starvation, says: [idle 50% of the time, up to 2 times faster] }] }
  - name: spot readings of a job at three quarters duty, with a run of bad luck
    for: 50m
    gpus: [{ signals: { duty: [1, 1, 0.5, 1, 1, 1, 0.5, 1, 1, 1, 1, 0.5, 1, 1, 1, 0.5, 0.5, 0, 0.5, 0.5, 1, 0.5, 0.5, 0.5, 0.5] } }]
    expect: { nothingElse: true }
  - name: a profile names the loader
    for: 25m
    gpus: [{ signals: { duty: 0.3 } }]
    profile:
      at: 22m
      ranks:
        - duty: 0.3
          stacks: |
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:58);_BaseDataLoaderIter.__next__ (/opt/env/lib/python3.11/site-packages/torch/utils/data/dataloader.py:740);Photos.__getitem__ (/home/user1/project/data/photos.py:88);Image.filter (/opt/env/lib/python3.11/site-packages/PIL/Image.py:1420) 140
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:62);Tensor.backward (/opt/env/lib/python3.11/site-packages/torch/_tensor.py:623) 60
    expect: { fires: [{ rule: input-starvation, cause: data-loader, confidence: high, says: [input pipeline, num_workers=4], neverSays: [py-spy, nsys, .py] }] }
  - name: a profile goes on naming the cause while the counters stay alike
    for: 60m
    gpus: [{ signals: { duty: 0.3 } }]
    profile:
      at: 22m
      ranks:
        - duty: 0.3
          stacks: |
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:70);save (/opt/env/lib/python3.11/site-packages/torch/serialization.py:970) 140
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:62);Tensor.backward (/opt/env/lib/python3.11/site-packages/torch/_tensor.py:623) 60
    expect: { fires: [{ rule: input-starvation, cause: checkpoints, confidence: high, says: [Save less often, async_save], neverSays: [py-spy, nsys, .py] }] }
  - name: a profile names logging
    for: 25m
    gpus: [{ signals: { duty: 0.3 } }]
    profile:
      at: 22m
      ranks:
        - duty: 0.3
          stacks: |
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:66);Run.log (/opt/env/lib/python3.11/site-packages/wandb/sdk/wandb_run.py:2030) 140
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:62);Tensor.backward (/opt/env/lib/python3.11/site-packages/torch/_tensor.py:623) 60
    expect: { fires: [{ rule: input-starvation, cause: logging, confidence: high, says: [Log less often], neverSays: [py-spy, nsys, .py] }] }
  - name: a profile names a blocking request
    for: 25m
    gpus: [{ signals: { duty: 0.3 } }]
    profile:
      at: 22m
      ranks:
        - duty: 0.3
          stacks: |
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:64);post (/opt/env/lib/python3.11/site-packages/requests/api.py:115);SocketIO.readinto (/opt/env/lib/python3.11/socket.py:718) 140
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:62);Tensor.backward (/opt/env/lib/python3.11/site-packages/torch/_tensor.py:623) 60
    expect: { fires: [{ rule: input-starvation, cause: network, confidence: high, says: [waiting on the network], neverSays: [py-spy, nsys, .py] }] }
  - name: a profile names a step of the owner's own
    for: 25m
    gpus: [{ signals: { duty: 0.3 } }]
    profile:
      at: 22m
      ranks:
        - duty: 0.3
          stacks: |
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:64);score (/home/user1/project/reward.py:12) 140
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:62);Tensor.backward (/opt/env/lib/python3.11/site-packages/torch/_tensor.py:623) 60
    expect: { fires: [{ rule: input-starvation, cause: slow-step, confidence: high, says: [Move that step], neverSays: [py-spy, nsys, .py] }] }
  - name: a line that explains little of the idle time is not the cause
    for: 25m
    gpus: [{ signals: { duty: 0.1 } }]
    profile:
      at: 22m
      ranks:
        - duty: 0.1
          stacks: |
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:66);Run.log (/opt/env/lib/python3.11/site-packages/wandb/sdk/wandb_run.py:2030) 60
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:60);Module._call_impl (/opt/env/lib/python3.11/site-packages/torch/nn/modules/module.py:1790);Net.forward (/home/user1/project/model.py:31) 140
    expect: { fires: [{ rule: input-starvation, cause: unknown }] }
  - name: a profile that is all in the model points to kernel launches
    for: 25m
    gpus: [{ signals: { duty: 0.3 } }]
    profile:
      at: 22m
      ranks:
        - duty: 0.3
          stacks: |
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:60);Module._call_impl (/opt/env/lib/python3.11/site-packages/torch/nn/modules/module.py:1790);Net.forward (/home/user1/project/model.py:31) 120
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:62);Tensor.backward (/opt/env/lib/python3.11/site-packages/torch/_tensor.py:623) 80
    expect: { fires: [{ rule: input-starvation, cause: kernel-launches, confidence: medium, says: [reduce-overhead], neverSays: [py-spy, nsys, .py] }] }
  - name: a profile from a busy moment shows nothing
    for: 25m
    gpus: [{ signals: { duty: 0.3 } }]
    profile:
      at: 22m
      ranks:
        - duty: 0.98
          stacks: |
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:64);score (/home/user1/project/reward.py:12) 190
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:62);Tensor.backward (/opt/env/lib/python3.11/site-packages/torch/_tensor.py:623) 10
    expect: { fires: [{ rule: input-starvation, cause: unknown }] }
  - name: a job that is still compiling is left alone
    for: 25m
    gpus: [{ signals: { duty: 0.3 } }]
    profile:
      at: 15m
      ranks:
        - duty: 0.1
          stacks: |
            <module> (/home/user1/project/train.py:90);main (/home/user1/project/train.py:60);_compile (/opt/env/lib/python3.11/site-packages/torch/_dynamo/convert_frame.py:1100);compile_fx (/opt/env/lib/python3.11/site-packages/torch/_inductor/compile_fx.py:2400) 200
    expect: { never: [input-starvation] }
