"""Close the self-contacts that video pose estimators miss, from wrist-to-wrist bioimpedance.

    result = biotuch.refine("take.mp4", impedance="take.csv")
    result.touches, result.vertices(24)

Importing this is quick: whatever is slow to load waits until it is used.
"""

import importlib
from typing import TYPE_CHECKING

from biotuch_core.errors import BioTuchError

from biotuch.api import detect, export, load, refine, refine_all, review, summary

if TYPE_CHECKING:
    from biotuch.api.contacts_found import Detection
    from biotuch.api.refinement import Refinement
    from biotuch.api.study_summary import Summary

__version__ = "0.1.0"
__all__ = [
    "BioTuchError",
    "Detection",
    "Refinement",
    "Summary",
    "detect",
    "export",
    "load",
    "refine",
    "refine_all",
    "review",
    "summary",
]
_MODULES = {
    "Detection": "biotuch.api.contacts_found",
    "Refinement": "biotuch.api.refinement",
    "Summary": "biotuch.api.study_summary",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'biotuch' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULES[name]), name)
