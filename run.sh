#!/usr/bin/env bash
# The recipe, top to bottom. Each block is one command that also runs alone, with the same flags.
set -euo pipefail

usage="usage: ./run.sh [flags]        With no flags: set up .venv and run the dictation demo.

  --recipe NAME|DIR    the corpus: a name under egs/, or a folder with a recipe.yaml (default: the config's)
  --config YAML        the experiment: a file, or a name under conf/ (default: the recipe's)
  --set KEY=VALUE      override one setting, such as am.epochs=10; may be repeated
  --model EXP|HUB_ID   an acoustic model to use in place of training one: --set model=...
  --bias FILE          phrases to boost, such as contacts: --set bias.lists=...; may be repeated
  --stage N            the first stage to run; earlier ones are taken as they are (default: 0)
  --stop-stage M       the last stage to run (default: 10)
  --corpus DIR         a folder laid out like downloads/, to use in place of downloading
  --workdir DIR        receives downloads/, data/, dump/ and exp/ (default: the current folder)
  --tag NAME           results go to exp/NAME (default: the config's name and the overrides)
  --force              make the stages in range anew, even if they are up to date
  --nj N               parallel jobs and threads (default: every core)
  --processes N        train in N processes, one for each GPU, through torchrun (default: 1)
  --device DEVICE      auto, cpu or cuda (default: auto)
  --allow-pipes        run the commands in wav.scp files

stages:
  0 download    1 prepare     2 features   3 lang      4 train_am   5 decode
  6 train_nlm   7 fine_tune   8 redecode   9 rescore  10 score"

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
. "$root/utils/parse_options.sh"
. "$root/utils/venv.sh"

parse_options "$usage" "$@"
python=${REHEAR_PYTHON:-$(ensure_venv "$root")}
stage() { "$python" -P -m rehear stage "$1" ${options[@]+"${options[@]}"}; }

# Checks the config, and prints two lines: the stages that have work, and the experiment's folder.
plan=$(stage plan)
{ read -r busy && read -r experiment; } <<<"$plan"
has_work() { [[ " $busy " == *" $1 "* ]]; }

if has_work 0; then # Fetch and verify the corpus: downloads/
  stage download
fi

if has_work 1; then # Kaldi data dirs and normalised LM text: data/<set>/, data/text/
  stage prepare
fi

if has_work 2; then # Filterbank features: dump/
  stage features
fi

if has_work 3; then # Units, vocabulary, lexicon and n-gram: exp/<name>/lang/
  stage lang
fi

if has_work 4; then # The CTC Conformer: exp/<name>/am/
  stage train_am
fi

if has_work 5; then # Greedy transcripts, and beam search to n-best lists: exp/<name>/{greedy,decode}/<set>/
  stage decode
fi

if has_work 6; then # The neural LM, on the mix of corpora: exp/<name>/nlm/
  stage train_nlm
fi

if has_work 7; then # The same LM, fine-tuned in domain and quantised: exp/<name>/nlm_tuned/
  stage fine_tune
fi

if has_work 8; then # Text sampled from it joins the n-gram, for another search: exp/<name>/redecode/<set>/
  stage redecode
fi

if has_work 9; then # Weights tuned on dev, and the second pass: exp/<name>/rescore/<set>/
  stage rescore
fi

if has_work 10; then # Every pass's error rates: exp/<name>/{results.json,RESULTS.md,report.html}
  stage score
fi

if ((stop_stage >= 10)); then
  echo
  cat "$experiment/RESULTS.md"
fi
