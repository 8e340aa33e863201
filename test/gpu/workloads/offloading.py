"""Models that keep part of their state in the host's memory, and the same models once that is fixed."""

import torch
from language import llama, read_prompts, train_gpt


def streamed_llama(stream=None):
    """Each layer's weights come from pinned memory just before it runs, or with a stream, while the one before runs."""
    model = llama(num_hidden_layers=8)
    layers = list(model.model.layers)
    for number, layer in enumerate(layers):
        wanted = layers[(number + 1) % len(layers)] if stream else layer
        pairs = [(weight.data, weight.data.cpu().pin_memory()) for weight in wanted.parameters()]

        def fetch(*_, pairs=pairs):
            if stream:
                torch.cuda.current_stream().wait_stream(stream)
                stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                for weight, copy in pairs:
                    weight.copy_(copy, non_blocking=True)

        layer.register_forward_pre_hook(fetch)
    return model


def llama_streamed_from_host():
    return read_prompts(streamed_llama(), 1)


def llama_streamed_large_batch():
    return read_prompts(streamed_llama(), 6)


def llama_streamed_ahead():
    return read_prompts(streamed_llama(torch.cuda.Stream()), 6)


def llama_resident():
    return read_prompts(llama(num_hidden_layers=8), 1)


def llama_under_accelerate():
    from accelerate import cpu_offload

    return read_prompts(cpu_offload(llama(num_hidden_layers=8).cpu(), torch.device("cuda", 0)), 4)


def gpt_activations_on_host():
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        yield from train_gpt(4)


def copies_within_the_card():
    source, target = torch.empty(2, 2**31, device="cuda")
    while True:
        target.copy_(source)[0].item()
        yield 1
