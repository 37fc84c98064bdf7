"""Many utterances through one recogniser. A faulty one does not stop the rest."""

from collections.abc import Iterator, Sequence

from rehear.bias.lists import BiasLists
from rehear.errors import UserError
from rehear.formats.audio import group_by_recording, open_recording
from rehear.formats.datadir import Utterance, is_command
from rehear.recognizer.recognizer import Recognizer
from rehear.recognizer.transcript import Transcript
from rehear.threads import threaded_map

Outcome = tuple[Utterance, Transcript | UserError]


def transcribe_all(
    recognizer: Recognizer, utterances: Sequence[Utterance], lists: BiasLists, jobs: int, allow_pipes: bool
) -> Iterator[Outcome]:
    """In the given order."""
    groups = []
    for group in group_by_recording(utterances):  # a command should run once; a file can be opened again
        groups += [group] if is_command(group[0].audio) else [[each] for each in group]
    bias_of = lists.each(recognizer.compile_bias, {each.id: each.speaker for each in utterances})
    bias_of(utterances[0].id)  # before the threads all start on it
    jobs_each = max(jobs // len(groups), 1)

    def transcribe(group: Sequence[Utterance]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        try:
            with open_recording(group[0], allow_pipes) as recording:
                for each in group:
                    heard = recognizer.transcribe_windows(
                        recording.windows(each), bias_of(each.id), jobs_each
                    )
                    outcomes.append((each, heard))
        except UserError as error:
            outcomes += [(each, error) for each in group[len(outcomes) :]]
        return outcomes

    for outcomes in threaded_map(transcribe, groups, jobs):
        yield from outcomes
