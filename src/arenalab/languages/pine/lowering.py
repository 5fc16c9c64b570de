"""Writes a `Program` for the statements of the flat form that reach an order."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from arenalab.core.errors import Code, LabError
from arenalab.core.times import Timeframe
from arenalab.ir import program_builder
from arenalab.ir.expr import Expr, Kind, Op
from arenalab.ir.program import CHANGES, BrokerSettings, Command, Do, Program, Risk, Term, TradeField
from arenalab.ir.program_builder import Label, above
from arenalab.ir.program_series import requested, stepped
from arenalab.languages.pine import flat
from arenalab.languages.pine.flat import Block, Statement, Value, Var
from arenalab.languages.pine.library.hoisted import hoisted
from arenalab.languages.pine.library_calls import counts
from arenalab.languages.pine.library_inlining import inlined
from arenalab.languages.pine.limits import MAX_OFFSET, MAX_REQUEST_DEPTH
from arenalab.languages.pine.requests import bars_requested
from arenalab.languages.pine.script import Chart
from arenalab.languages.pine.slicing import Dependencies, Live
from arenalab.languages.pine.source import Fault, Source, unsupported
from arenalab.languages.pine.value_lowering import Hoisting, Ring, ValueLowering, fault_of

_COMMANDS = {"close_all": Command.CLOSE} | {each.name.lower(): each for each in Command}


@dataclass
class Job:
    """What a program and the programs of its requests are all written from."""

    source: Source
    dependencies: Dependencies
    chart: Chart
    settings: BrokerSettings
    hoisting: Hoisting
    at: int = 0  # the position of the statement in hand


def lowered(job: Job, roots: list[Statement]) -> Program:
    """The program that runs these statements. It raises a `Fault` for what cannot be run on the chart."""
    lowering = _Lowering(job, job.dependencies.needed(roots, into_requests=False), job.chart.timeframe, ())
    try:
        lowering.write(job.dependencies.block)
        return lowering.code.finish(job.settings)
    except LabError as error:  # the program has passed one of its limits
        raise fault_of(error, job.at) from None


class _Lowering(ValueLowering):
    """One program, on bars of `timeframe`. A request's computes the last of `exports`, for those before it."""

    def __init__(self, job: Job, live: Live, timeframe: Timeframe, exports: tuple[flat.Export, ...]) -> None:
        super().__init__(job.chart, job.hoisting)
        self._job, self._live, self._timeframe, self._exports = job, live, timeframe, exports
        self._around = [*exports[-1:], *job.dependencies.around(exports[-1])] if exports else []
        self._every_bar = True  # the code in hand runs exactly once on each bar
        self._loops: list[dict[str, Label]] = []
        self._library: list[str] = []  # the functions being written out

    def write(self, block: Block) -> None:
        for statement in block:
            if self._library:
                self._statement(statement)
            elif statement in self._live:
                self._job.at, self.code.line = statement.at, self._job.source.line(statement.at)
                self._statement(statement)
            elif statement in self._around:
                inner = self._around[self._around.index(statement) - 1]
                self.write(next(each for each in statement.blocks() if inner in each))

    def _statement(self, statement: Statement) -> None:
        match statement:
            case flat.Declare(var=var, value=value):
                self._declare(var, value)
            case flat.Call():
                self._call(statement)
            case flat.Persist():
                self._persist(statement)
            case flat.Export():
                self._export(statement)
            case flat.Assign(var=var, value=value):
                self.compute(value, self.register(var))
            case flat.If():
                self._if(statement)
            case flat.Loop():
                self._loop(statement)
            case flat.Leave(word=word):
                self.code.jump(self._loops[-1][word])
            case flat.Order():
                self._order(statement)
            case flat.Fail(message=message):
                self.code.fail(message)
            case flat.Request(block=block):
                self.write([each for each in block if isinstance(each, flat.Export)])

    def _declare(self, var: Var, value: Value) -> None:
        if var.mutable or (var.reach and self._loops):
            self._move_history(var)
            self.compute(value, self.register(var))
        elif isinstance(value, Var) and value.mutable:
            self._hold(var, self.compute(value, self.code.variable()))
        else:
            self._hold(var, self.operand(value))

    def _hold(self, var: Var, value: program_builder.Value) -> None:
        """Make a variable stand for a value that nothing changes before the next visit."""
        if var.reach and self._loops:
            self._move_history(var)
            self.code.assign(self.register(var), value)
            return
        self.places[var] = place = value if isinstance(value, Expr) else self.code.read(value)
        if var.reach and not (self._every_bar and isinstance(place, Expr) and place.kind is not Kind.CONSTANT):
            self.rings[var] = Ring(self.code.history(var.reach + 1), lags=False)
            self.code.remember(self.rings[var].history, place)

    def _move_history(self, var: Var) -> None:
        """Keep the value with which the last visit ended. In a loop, only the first visit on a bar does that."""
        if var.reach:
            self.rings[var] = Ring(self.code.history(var.reach), lags=True)
            with self._once_a_bar():
                self.code.remember(self.rings[var].history, self.register(var))

    @contextmanager
    def _once_a_bar(self) -> Iterator[None]:
        if not self._loops:
            yield
            return
        seen = self.code.variable(-1)
        with self.code.when(above(Term.BAR, seen)):
            self.code.assign(seen, Term.BAR)
            yield

    def _persist(self, statement: flat.Persist) -> None:
        code, var = self.code, statement.var
        first = None if statement.block or var.reach else self.expr(statement.value)
        if first and first.kind is Kind.CONSTANT:
            self.places[var] = code.variable(first)
        else:
            self._move_history(var)
            waits = code.variable(1)
            with code.when(waits), self._sometimes():
                code.assign(waits, 0)
                self.write(statement.block)
                self.compute(statement.value, self.register(var))
        if self._loops and self._library and "math.random" not in self._library:
            kept = code.variable()  # a built-in that runs again on one bar starts again from the bar before
            with self._once_a_bar():
                code.assign(kept, self.register(var))
            code.assign(self.register(var), kept)

    @contextmanager
    def _sometimes(self) -> Iterator[None]:
        outer, self._every_bar = self._every_bar, False
        yield
        self._every_bar = outer

    def _if(self, statement: flat.If) -> None:
        if isinstance(known := self.folded(statement.condition), flat.Const):
            self.write(statement.then if flat.is_true(known) else statement.otherwise)
            return
        code, otherwise, end = self.code, self.code.label(), self.code.label()
        self.jump_unless(statement.condition, otherwise)
        with self._sometimes():
            self.write(statement.then)
            if any(self._library or each in self._live for each in statement.otherwise):
                code.jump(end)
            code.place(otherwise)
            self.write(statement.otherwise)
        code.place(end)

    def _loop(self, loop: flat.Loop) -> None:
        code, line = self.code, self.code.line
        top, step, end = code.label(), code.label(), code.label()
        self._loops.append({"break": end, "continue": step})
        with self._sometimes():
            code.place(top)
            self.write(loop.head)
            self.jump_unless(loop.condition, end)
            self.write(loop.body)
            code.place(step)
            self.write(loop.step)
        code.line = line
        code.jump(top)
        code.place(end)
        self._loops.pop()

    def _order(self, order: flat.Order) -> None:
        name = order.function.rpartition(".")[2]
        args = {key: self.operand(value) for key, value in order.args.items() if not flat.is_na(value)}
        if ".risk." in order.function:
            self.code.limit_risk(Risk[name.upper()], args.get("value", Term.UNDEFINED), args.get("type", 0))
        else:
            self.code.order(_COMMANDS[name], **args)

    def _call(self, call: flat.Call) -> None:
        if call.name.startswith("__"):
            self._instruction(call)
        elif found := self._hoisted_call(call):
            for output, expr in zip(call.outputs, found, strict=True):
                self._hold(output, expr)
        else:
            for output, value in zip(call.outputs, self.inline(call.name, call.args), strict=False):
                self._declare(output, value)

    def _instruction(self, call: flat.Call) -> None:
        name, _, field = call.name[2:].partition(".")
        do, args = Do[name.upper()], [self.operand(arg) for arg in call.args]
        if do in CHANGES:
            self.code.change(do, *args)
        elif field:
            self._hold(call.outputs[0], self.code.look_up(do, TradeField[field], *args))
        else:
            self._hold(call.outputs[0], self.code.compute(do, args[0], args[1] if args[1:] else Term.UNDEFINED))

    def _hoisted_call(self, call: flat.Call) -> tuple[Expr, ...] | None:
        args = [found for arg in call.args if (found := self.expr(arg))]
        if not (self.hoists and self._every_bar and len(args) == len(call.args)):
            return None
        fixed = ((each.value, least) for each, least in counts(call.name, args) if each.op is Op.NUMBER)
        if any(not least <= count < least + MAX_OFFSET for count, least in fixed):
            return None  # the step form's error names its line
        whole = hoisted(call.name, args)
        self.hoisting.count += 3 * (whole is not None)
        return (whole,) if isinstance(whole, Expr) else whole

    def inline(self, name: str, args: list[Value]) -> list[Value]:
        at = self._job.at
        self._library.append(name)
        try:
            block, results = inlined(name, [self.folded(arg) for arg in args])
            self.write(block)
        except Fault as fault:  # its position is in the library's text
            raise Fault(fault.code, fault.message, at) from None
        self._library.pop()
        return results

    def may_be_undefined(self) -> bool:
        return not self._library

    def indicator(self, name: str) -> Expr:
        if name not in self.hoisting.series:
            found = hoisted(name, []) if self.hoists else None
            if not isinstance(found, Expr):
                own = _Lowering(self._job, set(), self._timeframe, ())
                found = own._series(own.inline(name, [])[0])
            self.hoisting.series[name] = found
        return self.hoisting.series[name]

    def _series(self, value: Value) -> Expr:
        """A value's series: its hoisted form, or else the output of all the code that has been written."""
        found = self.expr(value)
        if found and found.kind is not Kind.CONSTANT:
            return found
        return stepped(self.code, [self.operand(value)], self._job.settings)[0]

    def _export(self, export: flat.Export) -> None:
        request = self._job.dependencies.parents[export]
        if request in self._around:
            self._declare(export.var, export.value)
        elif isinstance(request, flat.Request):
            key = (export, self._timeframe)
            if key not in self.hoisting.series:
                self.hoisting.series[key] = self._requested(request, export)
            self._hold(export.var, self.hoisting.series[key])

    def _requested(self, request: flat.Request, export: flat.Export) -> Expr:
        dependencies = self._job.dependencies
        if export in self._exports:
            raise unsupported("A request that depends on its own result through another", request.at)
        if len(self._exports) >= MAX_REQUEST_DEPTH:
            raise Fault(Code.SCRIPT_TOO_LARGE, f"Requests are nested more than {MAX_REQUEST_DEPTH} deep.", request.at)
        bars, timeframe = bars_requested(request, self.chart, self._timeframe)
        live = dependencies.needed([export], into_requests=False, export=export)
        own = _Lowering(self._job, live, timeframe, (*self._exports, export))
        own.write(dependencies.block)
        return requested(own._series(export.var), bars)
