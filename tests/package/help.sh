# shellcheck shell=bash
# The installed man page and completion scripts, compared with the program's help. ./run runs these.

prefix="$(dirname "$PWD")/install/moved prefix"
PATH=$prefix/bin:$PATH
unset GRAFT_SOCKET

# These two parse the help output independently of tools/graft/help/generate.
list_commands() { graft --help | sed -nE '/^Example/q; s/^  ([a-z][a-z-]*)  .*/\1/p' | sort; }
list_options() { graft "$@" --help | grep -oE '^  -[^ ]+' | tr -d ' ' | tr , '\n' | sort; }

test_man_page() {
  local command
  groff -man -ww -Tascii -P-cbou -rLL=200n "$prefix/share/man/man1/graft.1" >page 2>warnings
  expect_no_match . warnings
  expect_text "EXIT STATUS" page
  expect_text "graft rollback sale --to 38" page

  # Usage: list_page_options HEADING-REGEX
  list_page_options() {
    sed -nE "/$1/,/^( {3})?[^ ]/p" page | grep -oP '^ {5,7}\K-[^ ,]+(, -[^ ,]+)*' |
      sed 's/, /\n/g' | sort
  }
  diff <(list_commands) <(sed -nE 's/^   graft ([a-z-]+) .*/\1/p' page | sort)
  diff <(list_options) <(list_page_options '^OPTIONS')
  list_commands >commands
  expect_text rollback commands
  while read -r command; do
    diff <(list_options "$command" | grep -vxE -- '-h|--help') <(list_page_options "^   graft $command ")
  done <commands
}

# Usage: add_case TYPED-TEXT EXPECTED-WORD...
# The shell will receive "graft TYPED-TEXT". The expected words are those after "graft", in any order.
add_case() {
  local case_index=$((++case_count))
  # Control-A moves to the start of the line, so the completed words become arguments of record_words.
  printf 'graft %b\001record_words %d \n' "$1" "$case_index" >>keys
  printf "$case_index %s\n" graft "${@:2}" >>expected
}

# Control-O is bound to insert all matches.
add_cases() {
  local command words
  mapfile -t words < <(list_commands)
  add_case '\017' "${words[@]}"
  for command in '' "${words[@]}"; do
    mapfile -t words < <({
      list_options | grep -vx -- "${command:+--version}"
      list_options ${command:+"$command"}
    } | sort -u)
    add_case "$command -\\017" ${command:+"$command"} "${words[@]}"
  done

  add_case '--timeout 5 --json rol\t' --timeout 5 --json rollback
  add_case 'apply --dry-run plugins/sa\t' apply --dry-run plugins/sale.so
  add_case 'check a.so plugins/sa\t --host plugins/sa\t' check a.so plugins/sale.so --host plugins/sale.so
  add_case 'list --socket=graft.so\t' list --socket=graft.sock
  add_case 'sync plug\tx' sync plugins/x
  add_case '--socket graft.sock remove \017' --socket graft.sock remove sale shop
  add_case 'rollback --socket=graft.sock --to 3 sa\t' rollback --socket=graft.sock --to 3 sale
  add_case '--socket "graft.sock" history sh\t' --socket graft.sock history shop
  add_case '--socket graft.sock remove sale sh\t' --socket graft.sock remove sale sh
  add_case '--socket missing.sock remove sa\t' --socket missing.sock remove sa

  # The server has no patch with shell syntax in its name, so a mock prints one.
  local name="a:b \$(touch injected) 'c'"
  mkdir mock
  printf '#!/bin/sh\ncat mock/table\n' >mock/graft
  chmod +x mock/graft
  printf '%s\n' 'RANK  PATCH  SINCE  SHA256  FILE' "1     $name  2      -       -" >mock/table
  echo "PATH=\$PWD/mock:\$PATH" >>keys
  add_case 'remove a:\t' remove "$name"
}

# Usage: check_completion SHELL-COMMAND
# Types the cases into an interactive shell on a pseudoterminal, while a server runs.
check_completion() {
  local case_count=0
  install -d -m 755 plugins
  install -m 644 ../find_package_gcc/sale.so plugins
  touch plug.txt # It must not be offered as a directory.
  coproc ../control/service graft.sock plugins
  local server_pid=$! server_input=${COPROC[1]}
  echo >&"$server_input"
  read -r _ <&"${COPROC[0]}"

  cat >>startup <<'END'
record_words() { printf "$1 %s\n" "${@:2}" >>actual; }
PS1=
END
  add_cases
  echo exit >>keys
  HOME=$PWD TERM=xterm INPUTRC=/dev/null SHELL=/bin/sh script --quiet --command "$1" /dev/null <keys >terminal
  diff <(sort expected) <(sort actual)
  [[ ! -e injected ]] || fail "completion executed a patch name"
  exec {server_input}>&-
  wait "$server_pid"
}

test_bash_completion() {
  printf 'source %q\n' "$prefix/share/bash-completion/completions/graft" >startup
  echo "bind '\"\\C-o\": insert-completions'" >>startup
  check_completion 'bash --rcfile startup -i'
}

test_zsh_completion() {
  printf 'fpath=(%q %s)\n' "$prefix/share/zsh/site-functions" "\$fpath" >startup
  cat >>startup <<'END'
autoload -U compinit && compinit -D -u
zle -C all-matches complete-word _generic
zstyle ':completion:all-matches::::' completer _all_matches _complete
zstyle ':completion:all-matches:*' insert true
bindkey -e
bindkey '^O' all-matches
END
  ln -s startup .zshrc
  ZDOTDIR=$PWD check_completion 'zsh --no-globalrcs -i'
}
