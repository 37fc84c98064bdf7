"""Commands that do one job on a user's own files."""

from pathlib import Path

from rehear.cli.options import AllowPipes, Jobs
from rehear.threads import available_cores
lazy from rehear.config.schema import FeatureConfig
lazy from rehear.features import extract_features, write_features
lazy from rehear.formats.audio import group_by_recording
lazy from rehear.formats.datadir import load_data_dir


def features(
    data_dir: Path,
    out_dir: Path,
    nj: Jobs = None,
    allow_pipes: AllowPipes = False,
) -> None:
    """Write 80-bin fbank features of a Kaldi data dir to OUT_DIR/feats.ark and feats.scp."""
    groups = group_by_recording(load_data_dir(data_dir))
    extracted = extract_features(groups, FeatureConfig(), nj or available_cores(), allow_pipes)
    write_features(out_dir, extracted, len(groups))
