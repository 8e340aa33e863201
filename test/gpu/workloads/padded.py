"""Trains a Llama under Trainer, and reports its progress. python padded.py max_length|longest"""

import sys
import tempfile

import torch
import transformers
from tokenizers import Tokenizer, models

import gpu_waste

sizes = {"hidden_size": 2048, "intermediate_size": 5632, "num_hidden_layers": 8, "use_cache": False}
with torch.device("cuda"):
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes))
words = Tokenizer(models.WordLevel({"<pad>": 0}, unk_token="<pad>"))
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", model_max_length=1024)
examples = [{"input_ids": torch.randint(1, 32_000, (128 + number % 257,)).tolist()} for number in range(4096)]


def collate(rows):
    batch = tokenizer.pad(rows, padding=sys.argv[1], return_tensors="pt")
    return {**batch, "labels": batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)}


steps = {"per_device_train_batch_size": 32, "max_steps": 10**6, "bf16": True, "dataloader_num_workers": 2}
quiet = {"report_to": [], "save_strategy": "no", "disable_tqdm": True}
arguments = transformers.TrainingArguments(tempfile.mkdtemp(), **steps, **quiet)
transformers.Trainer(model, arguments, collate, examples, callbacks=[gpu_waste.HuggingFaceCallback()]).train()
