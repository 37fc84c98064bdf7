"""Speed and memory of `rehear transcribe`, start-up included, and what long audio costs in errors.

    ./run.sh --config default && python benchmarks/transcribe.py exp/default

The first minutes of dev are transcribed as separate files, and then joined into one.
"""

import argparse
import tempfile
from pathlib import Path

import soundfile
from commands import REHEAR, run

from rehear.formats.audio import SAMPLE_RATE, read_utterances
from rehear.formats.datadir import load_data_dir, save_data_dir
from rehear.formats.tables import read_table
from rehear.metrics.error_rates import score_pairs
from rehear.report.summary import markdown_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, chosen = Path(name), []
        with soundfile.SoundFile(folder / "joined.wav", "w", SAMPLE_RATE, 1) as joined:
            for utterance in load_data_dir(options.experiment / "data/dev-clean-2"):
                if joined.frames < options.minutes * 60 * SAMPLE_RATE:
                    joined.write(next(read_utterances([utterance])))
                    chosen.append(utterance)
            length = joined.frames / SAMPLE_RATE
        save_data_dir(folder / "pieces", chosen, {})
        for part, seconds in [("five.wav", 5), ("tenth.wav", length / 10)]:
            soundfile.write(
                folder / part, *soundfile.read(folder / "joined.wav", round(seconds * SAMPLE_RATE))
            )

        command = [*REHEAR, "transcribe", "--model", options.experiment, "--out", folder / "text"]
        run(*command, folder / "five.wav")  # the very first use compiles the kernels
        rows = [["audio", "seconds", "× real time", "peak GB", "WER"]]
        for label, part, audio in [
            ("5 seconds", "five.wav", 5),
            (f"{length / 600:.0f} minutes", "tenth.wav", length / 10),
            (f"{length / 60:.0f} minutes", "joined.wav", length),
            (f"the same, as {len(chosen)} files", "pieces", length),
        ]:
            seconds, memory = run(*command, folder / part)
            said, heard = (each.text for each in chosen), read_table(folder / "text").values()
            wer = f"{score_pairs([' '.join(said)], [' '.join(heard)]).wer:.2f}" if audio == length else ""
            rows.append([label, f"{seconds:.1f}", f"{audio / seconds:.0f}", f"{memory:.1f}", wer])
        print(*markdown_table(rows), sep="\n")


if __name__ == "__main__":
    main()
