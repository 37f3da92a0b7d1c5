"""Reading the results that experiments leave in an output folder."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from padma_gpu.errors import InputError

Chart = TypeVar("Chart")


def read_chart(path: Path, command: str, build: Callable[[Any], Chart]) -> Chart:
    """The chart that `build` makes of the JSON file that `padma <command>` writes."""
    try:
        if document := json.loads(path.read_bytes()):
            return build(document)
        raise ValueError("empty")
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; `padma {command}` writes it") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: damaged, or not written by `padma {command}`") from error
