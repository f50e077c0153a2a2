"""Writes the text of `plan.explain()`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from textwrap import indent

from udfkit.codegen.schedule import Group, Stage
from udfkit.expr import bound
from udfkit.jit.units import Unit
from udfkit.optimize import PASSES, display
from udfkit.registry.lowered import Compiled
from udfkit.registry.resolved import Resolved
from udfkit.runtime.executable import Executable
from udfkit.runtime.scheduler import Scheduler

_MOST_DESCRIBED, _LONGEST_CONDITION = 20, 100


def describe(executable: Executable) -> str:
    lines = display.lines(executable.written)
    if (more := len(lines) - _MOST_DESCRIBED) > 1:
        lines[_MOST_DESCRIBED:] = [f"... and {more:,} more"]
    return "\n".join(_indent(lines))


def explain(executable: Executable, replayed: Mapping[str, int]) -> str:
    scheduler, written = executable.compiled.schedulers[0], executable.written
    fields = map(written.schema.field, executable.needed)
    reason = "since nothing compiles" if executable.lone else "until compiling pays"
    sections = {
        "Running": ["compiled" if executable.is_compiled else f"interpreted, {reason}"],
        "Columns": (f"{f.name}: {f.type}{'' if f.nullable else ' not null'}" for f in fields),
        "Expressions": display.lines(written),
        "Passes": _passes(executable, scheduler),
        "Functions": _functions(executable, replayed),
        "Stages": _stages(scheduler),
        "Filter, in its present order": _filter(scheduler),
    }
    filled = {title: _indent(lines) for title, lines in sections.items()}
    return "\n\n".join("\n".join([title, *lines]) for title, lines in filled.items() if lines)


def by_step(queries: Sequence[tuple[str, Executable]], text: Callable[[Executable], str]) -> str:
    """The text of a plan's one query, or those of several under their titles."""
    if len(queries) == 1:
        return text(queries[0][1])
    steps = [(title, query) for title, query in queries if not _only_passes(query.written)]
    parts = (f"Step {n}. {title}\n{indent(text(x), '  ')}" for n, (title, x) in enumerate(steps, 1))
    return "\n\n".join(parts)


def _only_passes(query: bound.Query) -> bool:
    """Whether it does no more than hand columns on."""
    pairs = query.outputs.items()
    return not query.where and all(getattr(node, "name", None) == name for name, node in pairs)


def units_of(executable: Executable) -> list[Unit]:
    return list(dict.fromkeys(code.unit for code in executable.compiled.schedulers[0].program.code))


def _passes(executable: Executable, scheduler: Scheduler) -> Iterator[str]:
    """Under each, the lines that it changed."""
    reports = {report.name: report for report in executable.compiled.reports}
    before = set(display.lines(executable.written))
    for name in PASSES:
        if not (report := reports.get(name)):
            yield f"{name}: disabled"
            continue
        yield f"{name}: {_count(report.actions, 'action')}, {report.microseconds:,} µs"
        if report.actions:
            after = display.lines(report.query)
            yield from _indent(line for line in after if line not in before)
            before = set(after)
    program = scheduler.program
    reused = _count(program.temporary_count - len(program.temporaries), "action")
    took = f"{reused}, {program.placing_microseconds:,} µs"
    yield f"lifespans: {'disabled' if 'lifespans' in executable.disabled else took}"
    if "reorder" in executable.disabled:
        yield "reorder: disabled"


def _functions(executable: Executable, replayed: Mapping[str, int]) -> Iterable[str]:
    calls = (n for n in bound.walk(executable.written.roots) if isinstance(n, bound.Call))
    lines: dict[str, None] = {}
    for function in dict.fromkeys(call.function for call in calls):
        types = ", ".join(str(parameter.type) for parameter in function.parameters)
        traits = _traits(function, executable.compiler(function), replayed.get(function.name, 0))
        lines[f"{function.name}({types}) -> {function.result}: {', '.join(traits)}"] = None
    return lines


def _traits(function: Resolved, compiled: Compiled, replayed: int) -> Iterator[str]:
    if function.batch:
        yield "called on Arrow arrays"
    else:
        yield "partly " * compiled.is_split + "native" if compiled.instance else "in CPython"
    if compiled.is_speculable:
        yield "speculable"
    if compiled.is_volatile:
        yield "volatile"
    if compiled.instance and compiled.can_fail:
        yield "can fail"
    if compiled.is_whole and (replayed or (compiled.can_decline and not function.builtin)):
        yield f"{_count(replayed, 'call')} replayed"
    if compiled.refusals:
        reason = "; ".join(" ".join(str(refusal).split()) for refusal in compiled.refusals)
        yield f"{_count(replayed, 'call')} so far; not compiled: {reason}"


def _stages(scheduler: Scheduler) -> Iterator[str]:
    program = scheduler.program
    for number, stage in enumerate(program.stages, 1):
        traffic = f", takes {len(stage.loads)}" * bool(stage.loads)
        traffic += f", hands on {len(stage.stores)}" * bool(stage.stores)
        role = "filter" if stage.group.is_filter else "outputs"
        yield f"{number}: {role}, {_work(stage)}{traffic}"
    held = _count(program.temporary_count, "value")
    buffers = f"{_count(len(program.temporaries), 'buffer')} of {sum(program.temporaries):,} bytes"
    between = f"{held} between stages, in {buffers}" if program.temporaries else "no buffers"
    yield f"blocks of {program.block_size:,} rows, {between}"


def _work(stage: Stage) -> str:
    if stage.is_batch:
        return f"one call of {stage.steps[0].stem} for the block"
    return "row by row" if any(step.is_costly for step in stage.steps) else "with no branches"


def _filter(scheduler: Scheduler) -> Iterator[str]:
    numbers = {stage: str(number) for number, stage in enumerate(scheduler.program.stages, 1)}
    for group in scheduler.order.groups:
        yield f"stage {', '.join(numbers[stage] for stage in group.stages)}: {_conditions(group)}"


def _conditions(group: Group) -> str:
    texts = display.texts_of(group.conditions)
    return "; ".join(display.shorten(texts[n], _LONGEST_CONDITION) for n in group.conditions)


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _indent(lines: Iterable[str]) -> list[str]:
    return ["  " + line for line in lines]
