"""Vision and text encoders, on made-up batches that are already on the GPU unless a workload says otherwise."""

import itertools
import re
import tempfile
import zlib

import torch
from torchvision import models
from transformers import BertConfig, BertModel


def train_classifier(model, batches, dtype):
    model = model.to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
    scaler = torch.amp.GradScaler(enabled=dtype == torch.float16)
    for images in batches:
        with torch.autocast("cuda", dtype=dtype or torch.bfloat16, enabled=dtype is not None):
            loss = model(images).logsumexp(1).mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        loss.item()
        yield len(images)


def same_images(count):
    return itertools.repeat(torch.randn(count, 3, 224, 224, device="cuda").to(memory_format=torch.channels_last))


def vit_fp16():
    return train_classifier(models.vit_b_16(), same_images(384), torch.float16)


def vit_fp32():
    return train_classifier(models.vit_b_16(), same_images(192), None)


def convnext_bf16():
    return train_classifier(models.convnext_base(), same_images(256), torch.bfloat16)


def mobilenet_bf16():
    return train_classifier(models.mobilenet_v3_large(), same_images(1024), torch.bfloat16)


def vit_with_prefetched_frames():
    """It copies gigabytes a second from pinned memory, but on another stream, so the GPU does not wait for them."""
    frames = torch.rand(384, 3, 448, 448).pin_memory()
    stream = torch.cuda.Stream()

    def batches():
        arriving = frames.cuda()
        while True:
            torch.cuda.current_stream().wait_stream(stream)
            batch = torch.nn.functional.avg_pool2d(arriving, 2)
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                arriving.copy_(frames, non_blocking=True)
            yield batch

    return train_classifier(models.vit_b_16(), batches(), torch.bfloat16)


def vit_saved_every_step():
    model = models.vit_b_16()
    with tempfile.NamedTemporaryFile() as file:
        for count in train_classifier(model, same_images(256), torch.bfloat16):
            torch.save(model.state_dict(), file.name)
            yield count


@torch.no_grad()
def embed(batches, dtype):
    model = BertModel(BertConfig()).to("cuda", dtype).eval()
    for tokens in batches:
        model(tokens.cuda()).pooler_output.cpu()
        yield len(tokens)


def embed_same_tokens(batch, length=256, dtype=torch.float16):
    return embed(itertools.repeat(torch.randint(30_000, (batch, length))), dtype)


def bert_fp16():
    return embed_same_tokens(2048)


def bert_fp32():
    return embed_same_tokens(512, dtype=torch.float32)


def bert_one_sentence():
    return embed_same_tokens(1, 32)


def bert_tokenised_in_loop():
    text = " ".join(f"Word{number}" for number in range(256))

    def tokenise():
        return [zlib.crc32(re.sub(r"\W", "", word.lower()).encode()) % 30_000 for word in text.split()]

    return embed((torch.tensor([tokenise() for _ in range(512)]) for _ in itertools.count()), torch.float16)


@torch.no_grad()
def bert_left_on_cpu():
    """It has made a CUDA context, but the model was never moved."""
    torch.zeros(1, device="cuda")
    model, tokens = BertModel(BertConfig()).eval(), torch.randint(30_000, (4, 128))
    while True:
        model(tokens)
        yield len(tokens)
