#!/usr/bin/env bash
# Kaldi's name for `rehear data fix`.
exec "$(dirname -- "${BASH_SOURCE[0]}")/rehear.sh" data fix "$@"
