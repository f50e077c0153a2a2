"""Users' objects and enums. Fields that are ever assigned live in cells, which aliases share."""

from __future__ import annotations

import contextlib
import dataclasses
import dis
import enum
import functools
import inspect
import operator
from collections.abc import Sequence
from types import FunctionType
from typing import Any

from udfkit.lower import protocol, reads, status
from udfkit.lower.body import signature_of
from udfkit.lower.calls import Named
from udfkit.lower.classes import BOXED, is_generated, is_plain_class, own_method, shape_of
from udfkit.lower.errors import Refusal, Restart
from udfkit.lower.expressions import Expressions
from udfkit.lower.operators import SCALARS
from udfkit.lower.overloads import special
from udfkit.lower.source import is_fixed
from udfkit.lower.types import (
    NONE,
    Const,
    Record,
    Shape,
    Union,
    Value,
    constant,
    known,
    record,
    unpack,
)

_MAX_MEMBERS = 64
_ABSENT = object()
_NO_SPEC = constant("")


@special(protocol.construct, fold=False, keywords=True)
def _construct(code: Expressions, kind: Value, /, *args: Value, **named: Value) -> Value:
    cls, site = known(kind), code.site
    reads.current().constant(cls)
    if issubclass(cls, enum.Enum) and len(args) == 1 and not named:
        return _member(code, [(member.value, member) for member in cls], args[0], _no_value(cls))
    if (shape := shape_of(cls)) and issubclass(cls, tuple) and is_generated(cls.__new__):
        return record(shape, list(_bind(cls, cls.__new__, args, named).values())[1:])
    if not is_plain_class(cls):
        raise Refusal(f"making a {cls.__name__} is not compiled")
    if shape and is_generated(cls.__init__):
        fields = _fields(code, cls, args, named)
        if cls not in code.assigned_classes and len(fields) == len(shape.names):
            made = record(shape, list(fields.values()))
        else:
            made = _new_object(code, site, cls)
            for name, value in fields.items():
                _put(code, made, constant(name), value)
        if hasattr(cls, "__post_init__"):
            code.invoke(cls.__post_init__, made)
        return made
    made = _new_object(code, site, cls)
    if code.call(constant(cls.__init__), [made, *args], named).type != NONE:
        raise code.fail(TypeError)
    return made


def _bind(cls: type, maker: Any, args: Sequence[Value], named: Named) -> dict[str, Value]:
    # What a library's class generated is no more the user's to change than the class is.
    with reads.current().recording() if is_fixed(cls.__module__) else contextlib.nullcontext():
        signature, defaults = signature_of(maker)
    if (bound := signature.bind([Value(NONE), *args], named, defaults)) is None:
        raise Refusal(f"the arguments do not fit {cls.__name__}()")
    return bound


def _fields(code: Expressions, cls: Any, args: Sequence[Value], named: Named) -> dict[str, Value]:
    """The fields that a dataclass's generated `__init__` sets."""
    given, found = _bind(cls, cls.__init__, args, named), {}
    if len(given) - 1 != sum(field.init for field in dataclasses.fields(cls)):
        raise Refusal(f"{cls.__name__} has an InitVar")
    site, defaults = code.site, signature_of(cls.__init__)[1]
    for field in dataclasses.fields(cls):
        value = given.get(field.name)
        if field.default_factory is not dataclasses.MISSING and value == defaults.get(field.name):
            value = code.adopt((site, field.name), code.invoke(field.default_factory))
        elif not value and field.default is not dataclasses.MISSING:
            value = constant(field.default)
        if value:
            found[field.name] = value
    return found


def _new_object(code: Expressions, site: Any, cls: type) -> Value:
    """With an empty cell for each field, and for each attribute that a method assigns."""
    members = (x for base in cls.__mro__ for x in vars(base).values())
    declared = shape.names if (shape := shape_of(cls)) else ()
    names = tuple(dict.fromkeys([*declared, *(name for x in members for name in _assigned_by(x))]))
    if any(_has_setter(inspect.getattr_static(cls, name, None)) for name in names):
        raise Refusal(f"a property of {cls.__name__} is assigned")
    made = record(Shape(cls, names, True, BOXED), [code.new_cell((site, name)) for name in names])
    for name in sorted(set(names) - {*declared, *_assigned_by(own_method(cls, "__init__"))}):
        default = inspect.getattr_static(cls, name, _ABSENT)
        if default is not _ABSENT and not hasattr(default, "__get__"):
            reads.current().attribute(cls, name)
            _put(code, made, constant(name), constant(default))  # Reading it finds the class's.
    return made


def _assigned_by(member: Any) -> list[str]:
    steps = dis.get_instructions(member) if type(member) is FunctionType else ()
    return [step.argval for step in steps if step.opname == "STORE_ATTR"]


def _has_setter(member: Any) -> bool:
    return inspect.isdatadescriptor(member) and not inspect.ismemberdescriptor(member)


@special(object.__init__, fold=False)
def _initialize(code: Expressions, *args: Value) -> Value | None:
    return Value(NONE) if len(args) == 1 else None


# Every named tuple has methods of its own, with the same code as those of any other.
@special(dataclasses.replace, Value._replace.__code__, fold=False, keywords=True)
def _replace(code: Expressions, /, *args: Value, **changes: Value) -> Value | None:
    if len(args) != 1 or not (shape := shape_of(args[0].type.python)) or not shape.names:
        return None
    kept = {name: code.attribute(args[0], name) for name in shape.names}
    return code.call(constant(shape.python), [], {**kept, **changes})


@special(Value._asdict.__code__, fold=False)
def _as_dict(code: Expressions, value: Value) -> Value | None:
    shape, items = shape_of(value.type.python), unpack(value)
    return code.new_dict(dict(zip(shape.names, items))) if shape and items else None


@special(dict, fold=False, keywords=True)
def _dict_of_keywords(code: Expressions, /, *args: Value, **named: Value) -> Value | None:
    is_flat = not any(value.type.has_list for value in named.values())
    return code.new_dict(named) if named and not args and is_flat else None


def _text(code: Expressions, value: Value, methods: Sequence[str], *args: Value) -> Value | None:
    """By the first of these methods that the value's class has, if its author wrote it."""
    cls = value.type.python
    name = next((x for x in methods if getattr(cls, x) is not getattr(object, x)), "")
    if not (method := own_method(cls, name)):
        return None
    text = code.invoke(method, value, *(args if name == "__format__" else ()))
    if text.type.python is not str:
        raise Refusal(f"{method.__qualname__} may return a {text.type}")
    return text


@special(repr, fold=False)
def _repr(code: Expressions, value: Value) -> Value | None:
    return _text(code, value, ["__repr__"])


@special(str, fold=False)
def _str(code: Expressions, *args: Value) -> Value | None:
    return _text(code, args[0], ["__str__", "__repr__"]) if len(args) == 1 else None


@special(format, fold=False)
def _format(code: Expressions, value: Value, spec: Value = _NO_SPEC) -> Value | None:
    others = ["__str__", "__repr__"] if spec == _NO_SPEC else []
    return _text(code, value, ["__format__", *others], spec)


@special(getattr, fold=False)
def _get_attribute(code: Expressions, value: Value, name: Value, *default: Value) -> Value | None:
    if not isinstance(name.type, Const) or name.type.python is not str or len(default) > 1:
        return None
    if not default:
        return code.attribute(value, known(name))
    if (is_there := _is_there(value, known(name))) is None:
        return None
    return code.attribute(value, known(name)) if is_there else default[0]


@special(hasattr)
def _has_attribute(code: Expressions, value: Value, name: Value) -> Value | None:
    if not isinstance(name.type, Const) or name.type.python is not str:
        return None
    return None if (is_there := _is_there(value, known(name))) is None else constant(is_there)


def _is_there(value: Value, name: str) -> bool | None:
    """Whether a value has an attribute, if its type says so and no code need run to tell."""
    kind, cls = value.type, value.type.python
    if isinstance(kind, Union) or own_method(cls, "__getattr__"):
        return None
    if isinstance(inspect.getattr_static(cls, name, None), property | functools.cached_property):
        return None
    if isinstance(kind, Const):
        reads.current().attribute(kind.value, name)
        return hasattr(kind.value, name)
    if isinstance(kind, Record) and not kind.shape.opaque:
        return name in kind.shape.names or any(name in vars(base) for base in cls.__mro__)
    return hasattr(cls(), name) if cls in (bool, *SCALARS, list, tuple, dict) else None


@special(protocol.set_attribute, fold=False)
def _assign(code: Expressions, owner: Value, name: Value, value: Value) -> Value | None:
    if getattr(getattr(owner.type.python, "__dataclass_params__", None), "frozen", False):
        raise code.fail(status.DECLINED)
    return _put(code, owner, name, value)


@special(object.__setattr__, fold=False)
def _put(code: Expressions, owner: Value, name: Value, value: Value) -> Value | None:
    kind, cls = owner.type, owner.type.python
    if not isinstance(kind, Record | Const) or not isinstance(name.type, Const):
        return None
    if isinstance(kind, Record) and kind.shape.payload is BOXED and known(name) in kind.shape.names:
        code.store(owner.fields[kind.shape.names.index(known(name))], value)
        return Value(NONE)
    if isinstance(kind, Record) and is_plain_class(cls) and cls not in code.assigned_classes:
        code.assigned_classes.add(cls)
        raise Restart
    raise Refusal(f"`.{known(name)}` is assigned, but is no field of an object made for this row")


@special(operator.getitem)
def _member_named(code: Expressions, cls: Value, name: Value) -> Value | None:
    if cls.type.python is not enum.EnumType:
        return None
    return _member(code, list(known(cls).__members__.items()), name, KeyError)


def _no_value(cls: type) -> status.Fault:
    hook = inspect.getattr_static(cls, "_missing_")
    return ValueError if hook is vars(enum.Enum)["_missing_"] else status.DECLINED


def _member(
    code: Expressions, members: list[tuple[Any, Any]], key: Value, missing: status.Fault
) -> Value:
    if len(members) > _MAX_MEMBERS:
        raise Refusal(f"an enum of more than {_MAX_MEMBERS} members is searched")

    def otherwise() -> Value:
        # A member stands for itself, and a list cannot be a name: those are CPython's to judge.
        is_plain = key.type.python in (int, str, float, bytes)
        raise code.fail(missing if is_plain else status.DECLINED)

    return code.among(key, members, constant, otherwise)
