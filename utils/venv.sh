# shellcheck shell=bash

is_new_enough() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 15))'; }

# ensure_venv ROOT [EXTRA]
# Prints the path of ROOT/.venv's Python, after installing rehear there unless that has been done for this
# pyproject.toml at this place.
ensure_venv() {
  local root=$1 extra=${2:-} python=${PYTHON:-python3}
  local venv=$root/.venv
  local stamp=$venv/installed$extra wanted
  wanted=$root$(cksum <"$root/pyproject.toml")
  if [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]]; then
    echo "installing rehear and its libraries into $venv" >&2
    if [[ ! -x $venv/bin/pip ]]; then
      if ! is_new_enough "$python"; then
        echo "error: rehear needs Python 3.15 or later; name one, as in PYTHON=python3.15 ./run.sh" >&2
        return 1
      fi
      "$python" -m venv "$venv" >&2 || return
    elif ! is_new_enough "$venv/bin/python"; then
      echo "error: $venv was made with a Python older than 3.15; remove it and run again" >&2
      return 1
    fi
    (cd "$root" && "$venv/bin/python" -m pip install --editable ".${extra:+[$extra]}" >&2) || return
    echo "$wanted" | tee "$venv/installed" >"$stamp"
  fi
  echo "$venv/bin/python"
}
