"""The log: ROOT's errors and warnings, those of RooFit and TMVA, and what the macro says itself."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gammasmith.checking import Seen
from gammasmith.domains.root.checks.evidence import Evidence, check
from gammasmith.domains.root.failures import returned

UNCLEAR = "log.unclear"
_MESSAGE = re.compile(
    r"(?P<level>Error|SysError|Fatal|Warning) in <(?P<where>.*?)>: *(?P<text>.*)"
    r"|\[#\d+\] (?P<roofit>ERROR|FATAL|WARNING):(?P<topic>\w+) -- (?P<says>.*)"
    r"|^<(?P<tmva>ERROR|FATAL)> *(?P<tells>.*)"
    r"|^(?P<place>\S+:\d+):\d+: (?P<cling>error): (?P<reason>.*)"
)
# A minimiser complains on its way to a good minimum, so fits are judged by how they end.
_MINIMISER = re.compile(
    r"^(?:Minuit2?\b|TMinuit|Mn[A-Z]|VariableMetricBuilder|Minimization|Eval|ROOT::Math::Fitter|ROOT::Fit::Fitter)"
    r"|Abnormal termination of minimization|Fit data is empty"
    r"|checkForDup"  # RooFit keeps the first of two equal arguments, and RooStats itself passes such
)
_NOT_LOADED = re.compile(
    r"^(?:T\w*File|TKey|TBasket|TBuffer\w*|R__unzip\w*|TChain|TTreeReader\w*|T\w*Formula|TBranch\w*|TSelectorDraw|prepareMethod)\b"
    r"|SetBranch|ReadFile|ReadStream|TGraph\w*::TGraph|[Cc]annot open|not found|does not exist|[Uu]nknown branch"
)
_GRAVE_WARNING = re.compile(
    r"trying to recover|recovered|[Nn]o keys|truncated|\b(?:NaN|nan|inf|Inf|infinite)\b|singular|not positive"
    r"|different (?:number of bins|axis limits|bin limits|labels)|[Ii]nconsistent|lazy Snapshot|never triggered"
    r"|[Ii]ntegral (?:is|=) ?(?:zero|0)|is empty|(?:zero|no) (?:entries|integral)|Error found in integrating"
    r"|not converge|out of (?:range|bounds)|[Ii]llegal|[Ii]nvalid|Couldn't read formatted|exact divider|too large"
    r"|[Nn]ot? (?:been )?implemented|upper limit.*lower|no column|Ignoring"
    r"|[Cc](?:an ?|ould )not (?:load|open|read|find|create)|No points|does not exist"
)
_HARMLESS = re.compile(
    r"Replacing existing|Deleting canvas with same name|Sum of squares of weights structure already created"
    r"|no dictionary for class|already (?:exists|loaded|in TClassTable|defined)|[Ff]ont|[Cc]olor|[Pp]alette|batch"
    r"|deprecated|experimental|exceeds the safe range|TSystem|TUnixSystem|TEnvRec|ResizePad|TCanvas::|TGaxis|TROOT::"
    r"|Fit range .* ignored|nbins is <=0|Info in"
)
_COMPLAINT = re.compile(
    r"^\W*(?:error|fatal)\b(?!s| *(?:[=(]|:? *[-+.\d]|on|of|bars?|matrix|def|in <"
    r"|propag|est|for|from|is|analysis))"
    r"|\b(?:fail(?:ed|ure)\b(?!s?\W*0\b)"
    r"|(?:cannot|can't|could not|couldn't|unable to) (?:open|find|read|load|get|access)"
    r"|not found|no such file|did not converge|not implemented|abort(?:ed|ing))",
    re.I,
)
# What RooFit, Minuit and TMVA print of trial points and of their set-up, and source lines that cling quotes.
_LIBRARY_CHATTER = re.compile(
    r"^\s*(?:\[#\d|Info in|<(?:WARNING|HEADER)>|: )|MIGRAD|MINOS|HESSE|Minuit|STATUS=| @ |\);"
)


@dataclass(frozen=True)
class Message:
    is_error: bool
    where: str
    text: str

    def __str__(self) -> str:
        return f"{self.where}: {self.text.strip()}"


def _parsed(line: str) -> Message | None:
    if (found := _MESSAGE.search(line)) is None:
        return None
    level = found["level"] or found["roofit"] or found["tmva"] or found["cling"]
    where = found["where"] or found["topic"] or ("TMVA" if found["tmva"] else "cling")
    text = found["text"] or found["says"] or found["tells"] or found["reason"] or ""
    return Message(level.lower() != "warning", where, text.strip())


def _messages(evidence: Evidence) -> list[Message]:
    """ROOT hides some of its own messages on purpose. Those that the macro hides still count."""
    hides = "gErrorIgnoreLevel" in evidence.macro.code
    recorded = [
        Message(event["level"] == "Error", event["where"], event["text"].strip())
        for event in evidence.ran.of("message")
        if hides or not event["hidden"]
    ]
    places = {message.where for message in recorded}
    logged = [message for line in evidence.log if (message := _parsed(line)) and message.where not in places]
    found = dict.fromkeys([*recorded, *logged])
    return [message for message in found if not _MINIMISER.search(str(message))]


def _seen(evidence: Evidence, message: Message, unclear: bool = False) -> Seen:
    names = re.findall(r"""["']([^"']+)["']|(\S+\.\w+)|-> (\w+)""", message.text)
    method = re.findall(r"::(\w+)$", message.where)
    line = evidence.macro.line_of(*("".join(name) for name in names), *method)
    return Seen(f"ROOT says: {message}", line, "warning" if unclear else "error")


def _is_grave(message: Message) -> bool:
    return message.is_error or bool(_GRAVE_WARNING.search(message.text) and not _HARMLESS.search(str(message)))


@check(
    "data.not-loaded",
    "ROOT goes on without a file, object, branch or formula that did not load, so what follows rests on nothing.",
    "Use the names and types that the file holds, and stop if something is missing.",
)
def not_loaded(evidence: Evidence) -> Iterator[Seen]:
    for message in _messages(evidence):
        if _is_grave(message) and _NOT_LOADED.search(str(message)):
            # A file that the macro goes on to write is a cache, which was looked for first.
            cache = any(f"file {name} does not exist" in message.text for name in evidence.outputs)
            yield _seen(evidence, message, unclear=cache)
    asked = evidence.ran.of("got")
    for event in asked:
        if not event["found"] and not any(other["found"] and other["name"] == event["name"] for other in asked):
            # Trying names until one is missing, or until one is found, is a way to look.
            looking = evidence.has_products and sum(other["file"] == event["file"] for other in asked) > 1
            looking = looking and (asked[-1]["found"] or not evidence.macro.line_of(event["name"]))
            text = f"{event['file']} holds no '{event['name']}' of the type that the macro asks for."
            yield Seen(text, evidence.macro.line_of(event["name"]), "warning" if looking else "error")


@check(
    "log.error",
    "ROOT reports a failed operation and carries on, with a default value or with nothing.",
    "Mend the call that the message names. Do not hide the message.",
)
def error(evidence: Evidence) -> Iterator[Seen]:
    for message in _messages(evidence):
        if _is_grave(message) and not _NOT_LOADED.search(str(message)):
            yield _seen(evidence, message)


def _complaints(evidence: Evidence) -> list[str]:
    return [
        line.strip()
        for line in evidence.log
        if _COMPLAINT.search(line[:400]) and not (_parsed(line) or _LIBRARY_CHATTER.search(line))
    ]


@check(
    "work.gave-up",
    "The macro noticed a failure and ended before its work was done.",
    "Mend what it complains of.",
)
def gave_up(evidence: Evidence) -> Iterator[Seen]:
    kind, value = returned(evidence.ran.execution.log) or ("", "")
    if evidence.ran.execution.exit_code and kind.lower() in ("int", "int_t") and not evidence.has_products:
        yield Seen(f"The macro returned {value}, and left no result, file or plot.")
    elif (complaints := _complaints(evidence)) and not evidence.has_products:
        if complaints[-1] in (line.strip() for line in evidence.log[-3:]):
            yield Seen(f"The macro says '{complaints[-1]}', and left no result, file or plot.")


@check(
    UNCLEAR,
    "No rule tells whether this spoils the result.",
    "Read the log. With --model, a model judges it.",
)
def unclear(evidence: Evidence) -> Iterator[Seen]:
    for line in _complaints(evidence):
        yield Seen(f"The log says: {line}", None, "warning")
    kind, value = returned(evidence.ran.execution.log) or ("", "")
    if (evidence.ran.execution.exit_code and kind == "int") or value == "false":
        yield Seen(f"The macro returned {value}.", None, "warning")
    if not evidence.ran.of("end"):
        yield Seen("The macro ended ROOT before its function returned.", None, "warning")
    for message in _messages(evidence):
        if not _is_grave(message) and not _HARMLESS.search(str(message)):
            yield _seen(evidence, message, unclear=True)
