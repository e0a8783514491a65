"""Converts paths to project-relative paths, which are the same in every worktree."""

import posixpath
import re
from functools import lru_cache

_WORKTREE = re.compile(r"/(?:\.claude/worktrees|\.worktrees)/[^/]+")
_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/")


class ProjectPaths:
    def __init__(self, directory: str) -> None:
        self.root = _normalize_path(directory)
        self._checkouts = [self.root] if self.root else []

    def add_worktree(self, directory: str) -> None:
        if _normalize_path(directory) not in self._checkouts:
            self._checkouts.insert(0, _normalize_path(directory))

    def resolve_path(self, path: str, cwd: str) -> str:
        """Return the absolute form of `path`, which may be relative to `cwd`."""
        path = _normalize_separators(path)
        if not _ABSOLUTE.match(path) and not ("/" in self.root and path.startswith(self.root)):
            path = posixpath.join(_normalize_separators(cwd) or self.root, path)
        return posixpath.normpath(path)

    def get_relative_path(self, path: str, cwd: str) -> str | None:
        absolute_path = _normalize_path(self.resolve_path(path, cwd))
        for checkout in self._checkouts:
            if absolute_path.startswith(prefix := checkout.rstrip("/") + "/"):
                return absolute_path[len(prefix) :]
        return None if self.root or _ABSOLUTE.match(absolute_path) else absolute_path

    def get_resource_id(self, path: str, cwd: str) -> str:
        """Return a URL unchanged, a project file as a relative path, and others as absolute."""
        return (
            path
            if "://" in path
            else self.get_relative_path(path, cwd) or self.resolve_path(path, cwd)
        )


def _normalize_separators(path: str) -> str:
    path = path.replace("\\", "/")
    return path[0].upper() + path[1:] if path[1:3] == ":/" else path


@lru_cache(maxsize=1024)
def _normalize_path(path: str) -> str:
    """Normalize `path`, and map a path in a worktree to the main checkout."""
    return _WORKTREE.sub("", posixpath.normpath(_normalize_separators(path))) if path else ""
