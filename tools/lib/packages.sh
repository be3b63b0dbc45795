# shellcheck shell=bash
# Installs the packages in tools/packages.txt. Source this file, then call install_packages.

packages_file=$(dirname "${BASH_SOURCE[0]}")/../packages.txt

# Prints the entries that "install", "demo" or "check" needs, one a line.
packages_needed_by() {
  local entry needed_by
  while read -r entry needed_by _; do
    [[ -z $entry || $entry == '#'* ]] && continue
    if [[ $1 == check || $needed_by == all || $needed_by == "$1" ]]; then echo "$entry"; fi
  done <"$packages_file"
}

# Usage: packages_is_installed NAME[|NAME]...
packages_is_installed() {
  local name
  for name in ${1//|/ }; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$name" 2>/dev/null |
      grep -qx installed && return 0
  done
  return 1
}

# Usage: packages_choose_alternative NAME[|NAME]...
# Prints the first that apt can install without removing a package, or else the first of all.
packages_choose_alternative() {
  local name
  if [[ $1 == *'|'* ]]; then
    for name in ${1//|/ }; do
      apt-get --simulate --no-remove install "$name" &>/dev/null && echo "$name" && return
    done
  fi
  echo "${1%%|*}"
}

# Runs apt-get, through sudo unless the user is root.
packages_apt_get() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@")
  ((EUID == 0)) || command=(sudo "${command[@]}")
  "${command[@]}" </dev/null
}

# Usage: install_packages install|demo|check
# Installs what is missing and never removes a package. Fails, and says why, if it cannot.
# GRAFT_INSTALL_PACKAGES=0 turns it off.
install_packages() {
  if [[ ! ${1-} =~ ^(install|demo|check)$ ]]; then
    echo "install_packages: the argument is '${1-}'; it can be install, demo or check" >&2
    return 2
  fi
  [[ ${GRAFT_INSTALL_PACKAGES-} == 0 ]] && return 0

  local needed missing=() names=() entry
  local by_hand="Install them or their equivalents, then run again with GRAFT_INSTALL_PACKAGES=0."
  mapfile -t needed <<<"$(packages_needed_by "$1")"
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This system has no apt, so these Debian packages cannot be looked up or installed:" >&2
    printf '  %s\n' "${needed[@]//|/ or }" >&2
    echo "$by_hand" >&2
    return 1
  fi

  for entry in "${needed[@]}"; do
    packages_is_installed "$entry" || missing+=("$entry")
  done
  ((${#missing[@]} == 0)) && return 0
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "There is no sudo, and these packages are missing:" >&2
    printf '  %s\n' "${missing[@]//|/ or }" >&2
    echo "As root, run: tools/install-packages $1" >&2
    return 1
  fi

  # One unreachable source fails the update, while the others may have all that is needed.
  packages_apt_get update || true
  for entry in "${missing[@]}"; do names+=("$(packages_choose_alternative "$entry")"); done
  echo "Installing with apt-get: ${names[*]}"
  packages_apt_get install --yes --no-install-recommends --no-remove "${names[@]}" && return 0
  echo "apt-get could not install these packages: ${names[*]}" >&2
  echo "If one conflicts with an installed package, this shows what would go, and asks first:" >&2
  echo "  sudo apt-get install ${names[*]}" >&2
  echo "$by_hand" >&2
  return 1
}
