"""Takes a fitted generator apart into data, puts it together again, and changes its options."""

from collections.abc import Mapping
from typing import Any, get_origin

import attrs
import numpy as np

from melodyfw.music.batch import Melodies
from melodyfw.plugins.protocols import Codec, StoresState
from melodyfw.runs.recipe import Recipe

_SCALARS = (str, int, float, bytes, type(None), np.bool_, np.integer, np.floating)
_COLLECTIONS = (list, tuple, set, frozenset)


class NotData(Exception):
    """A fitted generator holds something that cannot be stored."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem
        self.path: list[str] = []
        """The names that lead from the generator to it."""

    def __str__(self) -> str:
        subject = f"its field {'.'.join(self.path)}" if self.path else "it"
        return f"{subject} {self.problem}"


def take_apart(value: Any) -> Any:
    """Down to the plain values, bytes, arrays and melodies that an archive holds."""
    if isinstance(value, (*_SCALARS, Melodies)):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            raise NotData("is an array of Python objects")
        return value
    if _stores_state(type(value)):
        return take_apart(_state_of(value))
    if attrs.has(type(value)):
        return _mapping_apart(attrs.asdict(value, recurse=False))
    if isinstance(value, Mapping):
        return _mapping_apart(value)
    if isinstance(value, _COLLECTIONS):
        return [take_apart(item) for item in value]
    raise NotData(f"is of the type {type(value).__name__}, which is not data and has no to_state")


def _stores_state(kind: Any) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, StoresState)


def _state_of(value: StoresState) -> object:
    try:
        return value.to_state()
    except Exception as error:
        raise NotData(f"failed in to_state ({type(error).__name__}: {error})") from error


def _mapping_apart(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    """JSON's keys are text, and the archive keeps those that begin with $ for itself."""
    items = {}
    for key, item in mapping.items():
        if not _is_plain_key(key):
            raise NotData(f"has a key of the type {type(key).__name__}")
        try:
            items[key] = take_apart(item)
        except NotData as error:
            error.path.insert(0, str(key))
            raise
    if all(type(key) is str and not key.startswith("$") for key in items):
        return items
    return {"$pairs": list(items.items())}


def _is_plain_key(key: object) -> bool:
    return all(map(_is_plain_key, key)) if isinstance(key, tuple) else isinstance(key, _SCALARS)


def put_together(data: Any, recipe: Recipe) -> object:
    """The fitted generator, by the types of its fields. Stored fields that it lacks are ignored."""

    def codec(value: Any, _: Any) -> Any:
        return _converter(recipe.tokeniser_options).structure(value, recipe.codec_class())

    converter = _converter(recipe.options)
    converter.register_structure_hook_func(lambda kind: kind is Codec, codec)
    return converter.structure(data, recipe.sampler_class())


def _converter(options: Any) -> Any:
    import cattrs
    from cattrs.strategies import configure_union_passthrough

    def is_stored_whole(kind: Any) -> bool:
        return kind is Melodies or (get_origin(kind) or kind) is np.ndarray

    def stored_whole(value: Any, kind: Any) -> Any:
        expected = (Melodies,) if kind is Melodies else (np.ndarray, *_SCALARS)
        if not isinstance(value, expected):
            raise TypeError(f"a {type(value).__name__} was stored in its place")
        return value

    def from_state(state: Any, kind: type[StoresState]) -> Any:
        return kind.from_state(state, options)

    converter = cattrs.Converter()
    configure_union_passthrough(str | bytes | bool | int | float | None, converter)
    converter.register_structure_hook_func(is_stored_whole, stored_whole)
    converter.register_structure_hook_func(_stores_state, from_state)
    return converter


def why_unfit(error: Exception) -> str:
    """The first fault that `put_together` met, with the field that it was in."""
    import cattrs

    def described(fault: BaseException, _: Any) -> str:
        return "nothing was stored" if isinstance(fault, KeyError) else str(fault)

    fault, _, field = cattrs.transform_error(error, "", described)[0].rpartition(" @ ")
    return f"{field.lstrip('.')}: {fault}" if field else fault


def with_options(value: Any, old: Any, new: Any) -> Any:
    """`value` with the options `new` wherever it held `old`. It is `value` itself if it held none.

    A copy of the options that the generator altered keeps what else it altered.
    """
    if isinstance(value, (*_SCALARS, np.ndarray, Melodies)):
        return value
    if type(value) is type(old):
        names = attrs.fields_dict(type(old))
        changed = [name for name in names if getattr(old, name) != getattr(new, name)]
        return attrs.evolve(value, **{name: getattr(new, name) for name in changed})
    if attrs.has(type(value)):
        fields = [field for field in attrs.fields(type(value)) if field.init]
        held = {field.alias: getattr(value, field.name) for field in fields}
        changes = _changed_items(held, old, new)
        if changes:
            return attrs.evolve(value, **changes)
    if _stores_state(type(value)):
        return value.from_state(value.to_state(), new)
    if isinstance(value, dict):
        changes = _changed_items(value, old, new)
        return value | changes if changes else value
    if isinstance(value, list | tuple):
        changes = _changed_items(dict(enumerate(value)), old, new)
        if changes:
            items = [changes.get(place, item) for place, item in enumerate(value)]
            kind: Any = type(value)
            is_named_tuple = kind not in (list, tuple)
            return kind(*items) if is_named_tuple else kind(items)
    return value


def _changed_items(items: Mapping[Any, Any], old: Any, new: Any) -> dict[Any, Any]:
    replaced = {key: with_options(item, old, new) for key, item in items.items()}
    return {key: item for key, item in replaced.items() if item is not items[key]}
