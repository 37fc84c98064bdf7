"""Commands that do one job on a user's own files."""

from pathlib import Path

from rehear.cli.options import AllowPipes, Jobs
from rehear.threads import available_cores


def features(
    data_dir: Path,
    out_dir: Path,
    nj: Jobs = None,
    allow_pipes: AllowPipes = False,
) -> None:
    """Write 80-bin fbank features of a Kaldi data dir to OUT_DIR/feats.ark and feats.scp."""
    from rehear.formats.datadir import load_data_dir

    utterances = load_data_dir(data_dir)  # before the wait for torch

    from rehear.config.schema import FeatureConfig
    from rehear.features import write_features

    write_features(utterances, out_dir, FeatureConfig(), nj or available_cores(), allow_pipes)
