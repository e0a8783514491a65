"""The `tool` decorator, which records calls of ordinary functions as environment calls."""

import inspect
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, cast, overload

from dig_tag.errors import Rejected
from dig_tag.live.activation import current
from dig_tag.live.conversion import to_json_value, to_list
from dig_tag.model.records import BUILT_IN_TOOLS

type ResourceSpec = str | Iterable[str] | Callable[..., Any]


@overload
def tool[F: Callable[..., Any]](function: F, /) -> F: ...
@overload
def tool[F: Callable[..., Any]](
    *, name: str | None = None, reads: ResourceSpec = (), writes: ResourceSpec = ()
) -> Callable[[F], F]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    reads: ResourceSpec = (),
    writes: ResourceSpec = (),
) -> Any:
    """Record each call of a sync or async `function` in the current activation, if there is one.

    `name` is the tool name, by default the function's. `reads` and `writes` name the resources
    of a call: templates over its arguments, such as `"{path}"`, or a function that receives the
    arguments as keywords. Returns the wrapped function, or a decorator if `function` is omitted.
    Raises Rejected if the name is that of a built-in tool.
    """

    def wrap_function[F: Callable[..., Any]](function: F) -> F:
        tool_name, signature = name or function.__name__, inspect.signature(function)
        if tool_name in BUILT_IN_TOOLS:
            raise Rejected(f"{tool_name!r} is a built-in tool; pass another `name`")

        @contextmanager
        def record_call(args: Any, kwargs: Any) -> Iterator[list[Any]]:
            results: list[Any] = []
            if (activation := current()) is None:
                yield results
                return
            activation.require_tool(tool_name)
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            arguments = {key: value for key, value in bound.arguments.items() if key != "self"}
            # Evaluated before the call, because the function may mutate its arguments.
            read, written = _list_resources(reads, arguments), _list_resources(writes, arguments)
            arguments, started = to_json_value(arguments), time.time()
            try:
                yield results
            except BaseException as error:
                activation.call(tool_name, arguments, error=error, started=started)
                raise
            activation.call(
                tool_name, arguments, results[0], reads=read, writes=written, started=started
            )

        @wraps(function)
        def call_sync(*args: Any, **kwargs: Any) -> Any:
            with record_call(args, kwargs) as results:
                results.append(function(*args, **kwargs))
            return results[0]

        @wraps(function)
        async def call_async(*args: Any, **kwargs: Any) -> Any:
            with record_call(args, kwargs) as results:
                results.append(await function(*args, **kwargs))
            return results[0]

        return cast(F, call_async if inspect.iscoroutinefunction(function) else call_sync)

    return wrap_function if function is None else wrap_function(function)


def _list_resources(spec: ResourceSpec, arguments: dict[str, Any]) -> list[str]:
    if callable(spec):
        return [str(name) for name in to_list(spec(**arguments) or ())]
    return [template.format_map(arguments) for template in to_list(spec)]
