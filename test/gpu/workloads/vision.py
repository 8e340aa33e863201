"""ResNet-50, on one made-up JPEG that is decoded and augmented for every sample."""

import os
import tempfile

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision import models, transforms


class Photos(Dataset):
    def __init__(self):
        self.path = os.path.join(tempfile.mkdtemp(), "photo.jpg")
        Image.fromarray(np.random.randint(0, 255, (96, 128, 3), "uint8")).resize((500, 375)).save(self.path, quality=90)
        self.augment = transforms.Compose([transforms.RandomResizedCrop(224), transforms.PILToTensor()])

    def __len__(self):
        return 10**7

    def __getitem__(self, index):
        return self.augment(Image.open(self.path)), index % 1000


def train_resnet(batches, bf16=True):
    model = models.resnet50().to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)
    for images, labels in batches:
        images = images.to("cuda", non_blocking=True).to(torch.float32, memory_format=torch.channels_last) / 255
        with torch.autocast("cuda", dtype=torch.bfloat16, enabled=bf16):
            loss = torch.nn.functional.cross_entropy(model(images), labels.to("cuda", non_blocking=True))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        yield len(labels)


def resnet_no_workers():
    return train_resnet(DataLoader(Photos(), 256))


def resnet_one_worker():
    return train_resnet(DataLoader(Photos(), 256, num_workers=1))


def resnet_many_workers():
    return train_resnet(DataLoader(Photos(), 256, num_workers=12, pin_memory=True, persistent_workers=True))


def resnet_default_precision():
    """PyTorch's defaults, under which convolutions use TF32."""
    return train_resnet(DataLoader(Photos(), 256, num_workers=12, pin_memory=True), bf16=False)


def resnet_fp32():
    torch.backends.cudnn.allow_tf32 = False
    return resnet_default_precision()


def resnet_on_large_frames():
    """It copies full frames from pageable memory, and uses one pixel in 25 of them."""
    frames, labels = torch.rand(64, 3, 1120, 1120), torch.zeros(64, dtype=torch.long)
    return train_resnet((frames.cuda()[..., ::5, ::5], labels) for _ in range(10**7))


def resnet_fp32_few_workers():
    torch.backends.cudnn.allow_tf32 = False
    return train_resnet(DataLoader(Photos(), 256, num_workers=1), bf16=False)
