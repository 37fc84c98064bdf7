#!/usr/bin/env bash
# Kaldi's name for `rehear data validate`.
exec "$(dirname -- "${BASH_SOURCE[0]}")/rehear.sh" data validate "$@"
