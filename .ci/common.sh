# Sourced by the scripts beside it, which then stand in the checkout's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

# Prints the path of a virtual environment, making it once beside the conda environment it is on.
# usage: virtual_environment NAME CONDA_PINS REQUIREMENTS [PIP_OPTION...]
virtual_environment() {
  local base folder
  base=$(bash third_party/conda/environment.sh "$2") || return 3
  folder=$base-$1-$(cksum <"$3" | cut -d' ' -f1)
  if [[ ! -e $folder/.complete ]]; then
    "$base/bin/python3" -m venv --clear "$folder" >&2 &&
      "$folder/bin/pip" install -qq --requirement "$3" "${@:4}" >&2 || return 3
    touch "$folder/.complete"
  fi
  echo "$folder"
}

# Installs the Debian packages whose programs are missing. The only step that needs root.
# usage: install_packages PROGRAM:PACKAGE...
install_packages() {
  local pair missing=() as_root
  for pair in "$@"; do command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}"); done
  ((${#missing[@]})) || return 0
  as_root=$([[ $EUID == 0 ]] || echo sudo)
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Copies the checkout's files, uncommitted edits included, into a new git repository.
copy_checkout() {
  mkdir -p "$1"
  git ls-files -z --cached --others --exclude-standard |
    tar --create --null --ignore-failed-read --files-from=- | tar --extract --directory="$1"
  git -C "$1" init --quiet
  git -C "$1" add --all
  git -C "$1" -c user.name=ci -c user.email=ci@localhost commit --quiet --message=copy
}
