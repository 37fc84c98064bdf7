"""Tagged text, such as `CALL [contact: ANNA LEE]`, which teaches an LM where a class of phrases occurs."""

import regex

_TAG = regex.compile(r"\[\s*(\p{L}[\p{L}_-]*)\s*:([^\[\]]+)\]")


def class_token(name: str) -> str:
    return f"<{name.lower()}>"


def readings(line: str) -> list[str]:
    """The line with its words; and, if it has tags, with class tokens too. An LM should know both."""
    if "[" not in line or not _TAG.search(line):
        return [line]
    return [_TAG.sub(lambda tag: tag[2].strip(), line), _TAG.sub(lambda tag: class_token(tag[1]), line)]
