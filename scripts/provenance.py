"""Where and when a recorded result was made."""

import os
import platform
import subprocess
from datetime import date
from pathlib import Path

import numpy as np
import torch

import dropout_ref


def describe() -> dict[str, str]:
    return {
        "Date": date.today().isoformat(),
        "Processor": f"{_processor()}, {os.cpu_count()} logical cores",
        "GPU": torch.cuda.get_device_name() if torch.cuda.is_available() else "none",
        "System": f"{platform.system()} {platform.machine()}",
        "Versions": f"dropout_ref {dropout_ref.__version__}, Python {platform.python_version()}, "
        f"NumPy {np.__version__}, torch {torch.__version__}",
        "Commit": _commit(),
    }


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()


def _commit() -> str:
    def git(*arguments: str) -> str:
        folder = Path(__file__).parents[1]
        return subprocess.check_output(["git", *arguments], cwd=folder, text=True, stderr=-1)

    try:
        edited = git("status", "--porcelain", "--", "dropout_ref", "scripts")
        return git("rev-parse", "--short", "HEAD").strip() + (", edited" if edited else "")
    except (OSError, subprocess.CalledProcessError):  # an unpacked archive has no history
        return "unknown"
