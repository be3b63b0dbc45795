# Zsh completion for graft. Two generated functions precede this code, and set `reply`:
#   _graft_get_arguments COMMAND|global  to the specifications for _arguments
#   _graft_get_commands                  to NAME:DESCRIPTION pairs

# Uses `graft_program` and `graft_socket`, which _graft sets.
_graft_patches() {
  local socket=${(Q)${opt_args[--socket]:-$graft_socket}} expl
  local -a patches=(${(f)"$(
    ${graft_program/#\~\//$HOME/} ${socket:+--socket=${socket/#\~\//$HOME/}} --timeout 2 list 2>/dev/null |
      sed -nE 's/^[0-9]+ +(.*[^ ])  +[0-9]+  +([0-9a-f]{12}|-)  .*/\1/p')"})
  _wanted patches expl patch compadd -a patches
}

_graft() {
  local curcontext=$curcontext state state_descr line graft_program=${(Q)words[1]} graft_socket
  local -a reply global_options
  local -A opt_args
  _graft_get_arguments global
  global_options=($reply)
  _arguments -C $global_options '(-): :->command' '(-)*:: :->arguments' && return

  case $state in
    command)
      _graft_get_commands
      _describe command reply
      ;;
    arguments)
      graft_socket=${opt_args[--socket]}
      curcontext=${curcontext%:*:*}:graft-$words[1]:
      _graft_get_arguments $words[1]
      _arguments ${global_options:#--version\[*} $reply  # graft rejects --version after a command.
      ;;
  esac
}

_graft "$@"
