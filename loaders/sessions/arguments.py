"""Interprets the words of a simple command: its program, its operands and its wrappers."""

import re
from collections.abc import Container

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_CONTAINER_PROGRAMS = frozenset({"docker", "podman", "docker-compose"})
_CONTAINER_OPTIONS = frozenset({"-e", "-f", "-p", "-u", "-v", "-w", "--env", "--name", "--user"})
# Programs that execute their remaining arguments, with their options that take a value.
_WRAPPERS = {
    tuple(name.split()): frozenset(options.split())
    for names, options in {
        "env,sudo,time,nice,nohup,exec,xvfb-run,timeout,gtimeout": "-u -n -k -s",
        "npx,bunx,pnpx,uvx,pnpm exec,pnpm dlx,npm exec,yarn dlx": "-p --package --from --with",
        "uv run,poetry run,pipenv run,pdm run,hatch run,pixi run,conda run,rye run": (
            "-p -n -e --python --with --project --directory --package --extra --group --env-file"
        ),
        "bundle exec,mise exec,mise x,coverage run,cross-env": "--source",
    }.items()
    for name in names.split(",")
}
_WRAPPER_PROGRAMS = frozenset(wrapper[0] for wrapper in _WRAPPERS)


def get_program_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def get_operands(words: list[str], value_options: Container[str] = ()) -> list[str]:
    """Return the words that are neither options nor the values of `value_options`."""
    return [
        word
        for previous, word in zip(["", *words], words, strict=False)
        if not word.startswith("-") and previous not in value_options
    ]


def strip_wrappers(words: list[str]) -> list[str]:
    """Remove leading variable assignments, and wrappers such as `timeout 60` or `uv run`."""
    if words and words[0] in _CONTAINER_PROGRAMS:
        operands = get_operands(words, _CONTAINER_OPTIONS)
        match operands[2:] if operands[1:2] == ["compose"] else operands[1:]:
            case ["exec" | "run", _container, program, *_]:
                words = words[words.index(program) :]
    start, value_options = 0, None
    while start < len(words):
        word, program = words[start], get_program_name(words[start])
        if not (start or "=" in word or program in _WRAPPER_PROGRAMS or "python" in program):
            return words
        pair = (program, *words[start + 1 : start + 2])
        if "=" in word and _ASSIGNMENT.match(word):
            start += 1
        elif value_options is not None and (word[:1] == "-" or word[:1].isdigit()):
            start += 2 if word in value_options else 1
        elif pair in _WRAPPERS or (program,) in _WRAPPERS:
            wrapper = pair if pair in _WRAPPERS else (program,)
            start, value_options = start + len(wrapper), _WRAPPERS[wrapper]
        elif program.startswith("python") and pair[1:] == ("-m",):
            start += 2
        else:
            break
    return words[start:]
