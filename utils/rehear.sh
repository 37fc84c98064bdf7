#!/usr/bin/env bash
# The rehear command from a checkout. Sets up .venv if needed.
set -euo pipefail

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
. "$root/utils/venv.sh"
python=${REHEAR_PYTHON:-$(ensure_venv "$root")}
exec "$python" -P -m rehear "$@"
