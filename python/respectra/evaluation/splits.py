"""Which scenes train, validate and test."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from respectra.evaluation.identity import digest
from respectra.evaluation.scenes import Scene
from respectra.io.text import read_text

ROLES = ("train", "validation", "test")
_FOLDS = (("AB", "C", "D"), ("AB", "D", "C"), ("CD", "A", "B"), ("CD", "B", "A"))
_FOLDER_NAMES = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val"),
    "test": ("test", "testing"),
}


@dataclass(frozen=True, eq=False)
class Split:
    name: str
    train: tuple[Scene, ...]
    validation: tuple[Scene, ...]
    test: tuple[Scene, ...]
    world: str = "real"

    def __post_init__(self) -> None:
        if not self.train or not self.test:
            raise ValueError(f"split {self.name} needs at least one train and one test scene")
        seen = set()
        for scene in self.scenes:
            origin = scene.source.resolve() if isinstance(scene.source, Path) else scene.name
            if origin in seen:
                raise ValueError(f"split {self.name} uses {scene.name!r} twice; give it one role")
            seen.add(origin)

    @property
    def scenes(self) -> tuple[Scene, ...]:
        return self.train + self.validation + self.test

    @cached_property
    def identity(self) -> str:
        return digest([[scene.identity for scene in getattr(self, role)] for role in ROLES])


def role_folders(folder: Any) -> dict[str, Path]:
    """The subfolder for each role, if this is a folder with both `train` and `test` in it."""
    if not isinstance(folder, str | os.PathLike) or not Path(folder).is_dir():
        return {}
    found = {
        role: path
        for path in sorted(Path(folder).iterdir())
        for role, names in _FOLDER_NAMES.items()
        if path.name.lower() in names and path.is_dir()
    }
    return found if {"train", "test"} <= found.keys() else {}


def make_splits(scenes: Mapping[str, Scene], plan: Any) -> tuple[Split, ...]:
    """Splits from "four-fold", "single", a JSON file, or mappings from role to scene names."""
    if plan in ("four-fold", "single"):
        return _four_fold(list(scenes.values()))[: 4 if plan == "four-fold" else 1]
    if isinstance(plan, str | os.PathLike):
        plan = _read_plan(Path(plan))
    plans = [plan] if isinstance(plan, Mapping) else plan
    if not isinstance(plans, Sequence) or not plans or not all(map(_is_plan, plans)):
        raise ValueError(
            'a split lists scenes by role: {"train": [...], "validation": [...], "test": [...]}'
        )
    return tuple(_given(str(number), scenes, roles) for number, roles in enumerate(plans, 1))


def _four_fold(scenes: list[Scene]) -> tuple[Split, ...]:
    """The thesis's experiments (3.1.3). Group A is every fourth scene from the first, and so on."""
    if len(scenes) < 4:
        raise ValueError(
            f"validation by groups needs 4 scenes or more, not {len(scenes)}; "
            "add scenes, or give your own splits"
        )

    def members(groups: str) -> tuple[Scene, ...]:
        return tuple(scene for at, scene in enumerate(scenes) if "ABCD"[at % 4] in groups)

    return tuple(Split("/".join(f), members(f[0]), members(f[1]), members(f[2])) for f in _FOLDS)


def _read_plan(path: Path) -> Any:
    if not path.is_file():
        raise ValueError(f"splits must be four-fold, single or a JSON file; there is no {path}")
    try:
        return json.loads(read_text(path))
    except ValueError as error:
        raise ValueError(f"{path} is not JSON: {error}") from error


def _is_plan(roles: Any) -> bool:
    return isinstance(roles, Mapping) and all(
        role in ROLES and isinstance(names, list | tuple | range) for role, names in roles.items()
    )


def _given(name: str, scenes: Mapping[str, Scene], roles: Mapping[str, Any]) -> Split:
    """Unless `roles` says which scenes validate, every fourth training scene does."""
    train, validation, test = (
        tuple(_find(scenes, key) for key in roles.get(role, ())) for role in ROLES
    )
    if "validation" not in roles:
        train, validation = tuple(s for at, s in enumerate(train) if at % 4 != 3), train[3::4]
    return Split(name, train, validation, test)


def _find(scenes: Mapping[str, Scene], key: Any) -> Scene:
    """A scene by its name, its file's name, or its position from 0."""
    if isinstance(key, int) and 0 <= key < len(scenes):
        return list(scenes.values())[key]
    for name in (str(key), str(key).rpartition(".")[0]):
        if name in scenes:
            return scenes[name]
    raise ValueError(
        f"a split names {key!r}, which is no scene; the first is {next(iter(scenes))!r}"
    )
