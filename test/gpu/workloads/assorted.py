"""Further kinds of model, each at a size that suits the card."""

import encoders
import language
import small
import torch
from torchvision import models
from transformers import T5Config, T5ForConditionalGeneration, WhisperConfig, WhisperForConditionalGeneration


def train_on(model, **inputs):
    optimizer = torch.optim.AdamW(model.cuda().parameters(), 1e-5, fused=True)
    inputs = {name: value.cuda() for name, value in inputs.items()}
    while True:
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = model(**inputs).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        yield len(inputs["labels"])


def t5_bf16():
    model = T5ForConditionalGeneration(T5Config(d_model=768, d_ff=3072, num_heads=12, decoder_start_token_id=0))
    return train_on(model, input_ids=torch.randint(32_000, (96, 512)), labels=torch.randint(32_000, (96, 128)))


def whisper_bf16():
    sizes = {"d_model": 768, "encoder_attention_heads": 12, "decoder_attention_heads": 12, "encoder_layers": 12}
    model = WhisperForConditionalGeneration(WhisperConfig(**sizes))
    return train_on(model, input_features=torch.randn(48, 80, 3000), labels=torch.randint(50_000, (48, 64)))


class Flattened(torch.nn.Sequential):
    def forward(self, images):
        return super().forward(images)["out"].flatten(1)


def segmentation_bf16():
    model = Flattened(models.segmentation.deeplabv3_resnet50(weights_backbone=None))
    return encoders.train_classifier(model, encoders.same_images(128), torch.bfloat16)


def wide_mlp_fp32():
    """Without attention or convolutions, nothing in it uses the tensor cores."""
    layers = (part for _ in range(8) for part in (torch.nn.Linear(4096, 4096), torch.nn.ReLU()))
    for count in small.train(torch.nn.Sequential(*layers).cuda(), torch.randn(16_384, 4096, device="cuda")):
        torch.cuda.synchronize()
        yield count


def products_of(multiply, dtype):
    matrix = (torch.randn(16_384, 16_384, device="cuda") * 3).to(dtype)
    while True:
        for _ in range(8):
            product = multiply(matrix, matrix.T)
        product[0, 0].item()
        yield 8


def fp8_products():
    one = torch.ones((), device="cuda")
    return products_of(lambda a, b: torch._scaled_mm(a, b, one, one, out_dtype=torch.bfloat16), torch.float8_e4m3fn)


def int8_products():
    return products_of(torch._int_mm, torch.int8)


def generate_many_prompts():
    return language.generate(language.llama(num_hidden_layers=16), 256, 256)
