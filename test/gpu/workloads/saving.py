"""The GPT and its checkpoints."""

import tempfile

import language
import torch
import torch.distributed.checkpoint as dcp


def writing_checkpoint():
    """Only the pause in which the weights are saved. The tests put training between such pauses."""
    model, tokens, _ = language.gpt(16)
    with torch.autocast("cuda", dtype=torch.bfloat16):
        model(tokens, labels=tokens).loss.backward()
    with tempfile.NamedTemporaryFile() as file:
        while True:
            torch.save(model.state_dict(), file.name)
            yield 1


def gpt_saved_in_background():
    """It starts the next checkpoint after every 30 steps."""
    model, tokens, optimizer = language.gpt(16)
    saving = None
    with tempfile.TemporaryDirectory() as folder:
        for step, count in enumerate(language.steps_of(model, tokens, optimizer)):
            if step % 30 == 0:
                if saving:
                    saving.result()
                saving = dcp.async_save(model.state_dict(), checkpoint_id=folder)
            yield count
