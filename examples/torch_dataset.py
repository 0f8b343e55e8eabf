"""Load the results of `biotuch refine` into a torch Dataset: `python examples/torch_dataset.py OUT`.

It needs only NumPy and torch.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import ConcatDataset, DataLoader, Dataset

TRUSTED = ("refined", "free", "eased")
"""In the other frames nobody was in view, the sensor was silent, a contact was not closed, or a label excludes them."""


class Recording(Dataset):
    """The trusted frames of one poses.npz."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as result:
            kept = np.isin(result["status"], TRUSTED)
            self.frames = {key: torch.from_numpy(result[key][kept]) for key in ("poses", "trans", "time_s", "contact")}
            self.frames["on_face"] = torch.from_numpy(result["touched"][kept] == "face")  # left hand, right hand
            self.betas = torch.from_numpy(result["betas"])

    def __len__(self) -> int:
        return len(self.frames["poses"])

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        return {"betas": self.betas} | {key: values[index] for key, values in self.frames.items()}


if __name__ == "__main__":
    dataset = ConcatDataset([Recording(path) for path in sorted(Path(sys.argv[1]).rglob("poses.npz"))])
    on_face = sum(int(batch["on_face"].any(1).sum()) for batch in DataLoader(dataset, batch_size=64, shuffle=True))
    print(f"{len(dataset)} frames, {on_face} with a hand on the face")
