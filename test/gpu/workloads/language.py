"""Language models, with random weights and tokens."""

import time

import torch
from transformers import GPT2Config, GPT2LMHeadModel, LlamaConfig, LlamaForCausalLM


def gpt(batch, length=1024):
    sizes = {"n_embd": 1024, "n_layer": 24, "n_head": 16, "vocab_size": 50304}
    with torch.device("cuda"):
        model = GPT2LMHeadModel(GPT2Config(n_positions=max(length, 1024), use_cache=False, **sizes))
        tokens = torch.randint(50304, (batch, length))
    return model, tokens, torch.optim.AdamW(model.parameters(), 1e-5, fused=True)


def steps_of(model, tokens, optimizer, bf16=True):
    while True:
        with torch.autocast("cuda", dtype=torch.bfloat16, enabled=bf16):
            loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        yield tokens.numel()


def train_gpt(batch, length=1024, bf16=True):
    return steps_of(*gpt(batch, length), bf16)


def gpt_bf16():
    return train_gpt(16)


def gpt_fp32():
    return train_gpt(16, bf16=False)


def gpt_fp32_long():
    return train_gpt(4, 4096, bf16=False)


def gpt_tf32():
    torch.set_float32_matmul_precision("high")
    return train_gpt(16, bf16=False)


def gpt_one_short_sequence():
    return train_gpt(1, 128)


def llama(**sizes):
    torch.set_default_dtype(torch.bfloat16)
    with torch.device("cuda"):
        return LlamaForCausalLM(LlamaConfig(**sizes)).eval()


def generate(model, batch, length):
    prompts = torch.randint(1000, (batch, length), device="cuda")
    while True:
        model.generate(prompts, min_new_tokens=16, max_new_tokens=16, do_sample=False, pad_token_id=0)
        yield 16 * batch


def generate_one_prompt():
    model = llama(hidden_size=2048, intermediate_size=8192, num_hidden_layers=16, num_key_value_heads=8)
    return generate(model, 1, 64)


@torch.no_grad()
def decode_in_graph():
    """Reads 7 billion weights for every eight tokens, as an inference engine's decoding does."""
    layers = [torch.nn.Linear(8192, 8192, bias=False, device="cuda", dtype=torch.bfloat16) for _ in range(104)]
    model = torch.nn.Sequential(*(part for layer in layers for part in (layer, torch.nn.RMSNorm(8192, 1e-6, False))))
    states = torch.randn(8, 8192, device="cuda", dtype=torch.bfloat16)
    model(states)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        output = model(states)
    while True:
        graph.replay()
        output[0, 0].item()
        yield 8


def model_left_loaded():
    model = llama()
    model(torch.ones(1, 8, dtype=torch.long, device="cuda"))
    while True:
        time.sleep(0.2)
        yield 0


def gpt_between_sleeps():
    """Trains for about a second, and then sleeps for two."""
    steps = train_gpt(16)
    while True:
        tokens = sum(next(steps) for _ in range(6))
        time.sleep(2)
        yield tokens


def gpt_offloaded():
    """Its weights go to the host and back at every step, through pageable memory."""
    model, tokens, _ = gpt(4)
    copies = [weight.detach().cpu() for weight in model.parameters()]
    while True:
        with torch.autocast("cuda", dtype=torch.bfloat16):
            model(tokens, labels=tokens).loss.backward()
        for weight, copy in zip(model.parameters(), copies):
            copy.copy_(weight.detach())
            weight.data.copy_(copy)
        model.zero_grad()
        yield tokens.numel()


def llama_with_adapters():
    """Only small adapters are trained, and activations are computed again for the backward pass."""
    from peft import LoraConfig, get_peft_model

    model = llama(num_hidden_layers=16).train()
    model.gradient_checkpointing_enable()
    model = get_peft_model(model, LoraConfig(target_modules=["q_proj", "v_proj"]))
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], 1e-5)
    tokens = torch.randint(32_000, (8, 2048), device="cuda")
    while True:
        loss = model(tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        yield tokens.numel()


@torch.no_grad()
def read_prompts(model, batch, length=2048):
    tokens = torch.randint(32_000, (batch, length), device="cuda")
    while True:
        model(tokens, logits_to_keep=1).logits[0, 0, 0].item()
        yield tokens.numel()


def llama_long_prompt():
    return read_prompts(llama(), 1, 16_384)
