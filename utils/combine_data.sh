#!/usr/bin/env bash
# Kaldi's name for `rehear data combine`.
exec "$(dirname -- "${BASH_SOURCE[0]}")/rehear.sh" data combine "$@"
