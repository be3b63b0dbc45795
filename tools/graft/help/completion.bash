# Bash completion for graft. The generated tables precede this code:
#   _graft_commands    the command names
#   _graft_completers  maps COMMAND:OPTION, COMMAND:POSITIONAL-INDEX and COMMAND:rest to flag, file,
#                      directory, patch or none. COMMAND is empty for a global option.
declare -ga _graft_commands
declare -gA _graft_completers

# Sets `words` to the unquoted words up to the cursor, and `open_quote` to the unclosed quote, if any.
# COMP_WORDS is not used, since it keeps quotes and is also split at "=" and ":".
_graft_split_line() {
  local output
  for open_quote in '' '"' "'"; do
    # The "." keeps an empty last word.
    output=$(xargs printf '%s\n' <<<"${COMP_LINE:0:COMP_POINT}.$open_quote" 2>/dev/null) || continue
    mapfile -t words <<<"${output%.}"
    return 0
  done
  return 1
}

# Usage: _graft_list_patches PROGRAM SOCKET
_graft_list_patches() {
  "${1/#\~\//$HOME/}" ${2:+--socket "${2/#\~\//$HOME/}"} --timeout 2 list 2>/dev/null |
    sed -nE 's/^[0-9]+ +(.*[^ ])  +[0-9]+  +([0-9a-f]{12}|-)  .*/\1/p'
}

_graft() {
  local words open_quote command='' socket='' option='' completer='' positional_index=1 word
  local candidates=()
  COMPREPLY=()
  _graft_split_line || return 0
  local current=${words[-1]}

  # After this loop, `option` is the option whose value is the current word, if any.
  for word in "${words[@]:1:${#words[@]}-2}"; do
    if [[ $option ]]; then
      [[ $option != --socket ]] || socket=$word
      option=''
    elif [[ $word == --socket=* ]]; then
      socket=${word#*=}
    elif [[ $word == -* ]]; then
      [[ ${_graft_completers[$command:$word]-${_graft_completers[:$word]-flag}} == flag ]] || option=$word
    elif [[ -z $command ]]; then
      command=$word
    else
      ((++positional_index))
    fi
  done
  [[ $option || $current != --*=* ]] || option=${current%%=*}

  if [[ $option ]]; then
    completer=${_graft_completers[$command:$option]-${_graft_completers[:$option]-}}
  elif [[ $current == -* ]]; then
    for word in "${!_graft_completers[@]}"; do
      [[ -z $command || $word != :--version ]] || continue # graft rejects it after a command.
      [[ $word != :-* && $word != "$command":-* ]] || candidates+=("${word#*:}")
    done
  elif [[ -z $command ]]; then
    candidates=("${_graft_commands[@]}")
  else
    completer=${_graft_completers[$command:$positional_index]-${_graft_completers[$command:rest]-}}
  fi

  case $completer in
    file) compopt -o default ;;
    directory) compopt -o dirnames ;;
    patch) mapfile -t candidates < <(_graft_list_patches "${words[0]}" "$socket") ;;
  esac

  # Patch names come from the server, so they are quoted, and never passed to compgen -W, which
  # expands its argument. $2 is the part of the current word that Readline replaces.
  for word in "${candidates[@]}"; do
    [[ $word == "$current"* ]] || continue
    word=${word#"$current"}
    if [[ $open_quote ]]; then
      [[ $word != *[\"\'\$\`\\!]* ]] || continue
    elif [[ $word ]]; then
      printf -v word %q "$word"
    fi
    COMPREPLY+=("$2$word")
  done
}

complete -F _graft graft
