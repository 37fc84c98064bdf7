"""Has Kaldi remake the files here that the tests take as independent truth.

Needs compute-fbank-feats, copy-feats and compute-cmvn-stats on the PATH; see docs/development.md.
"""

import subprocess
from pathlib import Path

import soundfile

from rehear.formats.audio import read_utterances
from rehear.formats.datadir import load_data_dir

HERE = Path(__file__).resolve().parent
CORPUS = HERE.parents[1] / "egs/dictation/corpus"

utterance = next(each for each in load_data_dir(CORPUS / "dev") if each.id == "ljspeech104-019")
soundfile.write(HERE / "speech.wav", next(read_utterances([utterance])), 16_000)
(HERE / "speech.txt").write_text(f"{utterance.text}\n")

for command in [
    "echo speech speech.wav | compute-fbank-feats --dither=0 --num-mel-bins=80 scp:- ark:kaldi.ark",
    "copy-feats --compress=true ark:kaldi.ark ark:kaldi_compressed.ark",
    "compute-cmvn-stats ark:kaldi.ark kaldi_cmvn.ark",
]:
    subprocess.run(command, shell=True, check=True, cwd=HERE)
