"""JSON Lines, checked against a model."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rehear.errors import UserError
from rehear.formats.files import numbered_lines


def read_records[Record: BaseModel](
    path: Path, model: type[Record], what: str
) -> Iterator[tuple[int, Record]]:
    """With their line numbers. `what` names a record, for the message about a bad one."""
    for number, line in numbered_lines(path):
        try:
            yield number, model.model_validate_json(line)
        except ValidationError as error:
            fault = max(error.errors(), key=lambda each: len(each["loc"]))
            place = ".".join(str(key) for key in fault["loc"] if not str(key).startswith("_"))
            raise UserError(f"{path}:{number}: not {what} ({place or 'the line'}: {fault['msg']})") from None
