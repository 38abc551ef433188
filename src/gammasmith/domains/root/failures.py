"""Why a macro did not run to its end."""

from __future__ import annotations

import re
import signal

from gammasmith.domains.root.macro import Macro
from gammasmith.domains.root.runner import Ran
from gammasmith.errors import GammasmithError
from gammasmith.records import Failure
from gammasmith.texts import listing, one_line

_DIAGNOSTIC = re.compile(r"^(?P<file>[^\s:]+):(?P<line>\d+):\d+: (?:fatal )?error: (?P<text>.*)$", re.M)
_THROWN = re.compile(
    r"terminate called after throwing an instance of '([^']+)'\n(?:\s*what\(\):\s*((?:.+\n?){0,8}))?"
    r"|Error in <TRint::\w+>: ([\w:]+) caught: (.*)"
)
_BROKEN = re.compile(
    r"error while loading shared libraries.*|symbol lookup error.*probe.so.*|cannot extract standard library.*"
)
_RETURNED = re.compile(r"^\(([\w:<>, *&]+)\) (\S+)", re.M)


def returned(log: str) -> tuple[str, str] | None:
    """The type and value that the macro's function returned. ROOT makes an exit status of it."""
    found = _RETURNED.findall(log[-4000:])
    return found[-1] if found else None


def _diagnostics(log: str, macro: Macro) -> Failure | None:
    errors = list(_DIAGNOSTIC.finditer(log))
    if not errors:
        return None
    start = log.rfind("\n", 0, max(errors[0].start() - 1, 0)) + 1
    text = re.sub(r"/\S*/include/", "", log[start:])
    # The first place in the macro: an error inside a template names it in a note.
    place = re.search(rf"^{re.escape(macro.name)}:(\d+):\d+: (?:fatal error|error|note)", text, re.M)
    line = int(place[1]) if place else macro.line_of(*re.findall(r"'(\w+)'", errors[0]["text"]))
    more = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
    shown = "\n".join(row[:260] for row in text.splitlines() if not row.startswith("In file included"))
    return macro.failure("CompileError", errors[0]["text"] + more, line, shown[:4000])


def failure(ran: Ran, macro: Macro) -> Failure | None:
    execution, log = ran.execution, ran.execution.log
    if not ran.of("start") or (_BROKEN.search(log) and execution.exit_code and not ran.of("fit", "opened")):
        if not execution.stopped:
            broken = _BROKEN.search(log)
            raise GammasmithError(
                f"ROOT does not start: {one_line(broken[0] if broken else log)}. Run `gammasmith doctor`."
            )
    if execution.stopped:
        return macro.failure(*execution.stopped, None, log[-800:])
    if ran.of("end") and not ran.of("inspected"):  # the macro was done; looking at its canvases failed
        return None
    if found := re.search(r"Failed to call `(.*?)` to execute|cannot find function '(.*?)'", log):
        if not _DIAGNOSTIC.search(log):
            message = f"nothing ran, because {macro.name} has no function {found[1] or found[2]} that needs no argument"
            return macro.failure("NoEntryPoint", f"{message}. Name the function after the file", None)
    if found := re.search(r"symbol '(\S+)' unresolved(?:.*\nYou are probably missing the definition of (.*))?", log):
        return macro.failure("LinkError", f"{found[2] or found[1]} is declared but not defined", None, log[-1200:])
    if execution.exit_code and (rejected := _diagnostics(log, macro)):
        return rejected
    if found := _THROWN.search(log):
        text = one_line(found[2] or found[4] or "", 900)
        return macro.failure(found[1] or found[3], text, macro.line_of(*re.findall(r'"([^"]+)"', text)), log[-1200:])

    code = execution.exit_code
    if (found := re.search(r"\*\*\* Break \*\*\* (.+)|Fatal in (<.+)", log)) or (
        128 < code < 160 and not returned(log)
    ):
        cause = (found[1] or found[2]) if found else signal.strsignal(code - 128) or "a signal"
        missing = [str(event.get("name")) for event in ran.of("got") if not event.get("found")]
        cause += f", after Get() returned null for {listing(map(repr, missing), 3)}" if missing else ""
        cause += " as ROOT closed, so an object was deleted twice or outlived its owner" if ran.of("end") else ""
        return macro.failure("Crash", cause, macro.line_of(*missing), log[-1200:])
    if code and not returned(log):
        return macro.failure("Exit", f"ROOT ended with status {code}: {one_line(log[-240:])}", None, log[-1200:])
    return None
