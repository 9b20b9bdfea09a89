# Bash completion for macsecd, macsecctl and macsec-bench.
# shellcheck shell=bash

# Offers the lines of standard input that start with the word being typed.
_macsecd_offer() {
  local line
  while IFS= read -r line; do
    if [[ $line == "${COMP_WORDS[COMP_CWORD]}"* ]]; then COMPREPLY+=("$(printf %q "$line")"); fi
  done
}

# From the program's own help, so that the two cannot differ.
_macsecd_commands() {
  "${COMP_WORDS[0]}" --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p'
}

# Those of one command, where the help lists them beside it.
_macsecd_options() {
  "${COMP_WORDS[0]}" --help |
    awk -v command="$1" '/^  [a-z]/ { own = $1 == command } /^  -|^$/ { own = 1 } own' |
    grep -o -- '--[a-z][a-z-]*' | sort -u
}

_macsecd_takes_link() {
  "${COMP_WORDS[0]}" --help | grep -q -- "^  $1 \[\?LINK"
}

# $1 is the control socket, or empty.
_macsecd_links() {
  "${COMP_WORDS[0]}" ${1:+-s "$1"} show --json 2>/dev/null |
    sed -n '/^  "links": \[$/,/^  \]/s/^      "name": "\(.*\)",$/\1/p' | sed 's/\\\(["\\]\)/\1/g'
}

_macsecd() {
  local command='' socket='' arguments=0 i
  COMPREPLY=()
  for ((i = 1; i < COMP_CWORD; i++)); do
    case ${COMP_WORDS[i]} in
      -s | --socket)
        socket=${COMP_WORDS[++i]}
        # Bash splits --socket=PATH into three words.
        if [[ $socket == = ]]; then socket=${COMP_WORDS[++i]}; fi
        ;;
      -s*) socket=${COMP_WORDS[i]#-s} ;;
      -*) ;;
      *) if [[ $command ]]; then ((++arguments)); else command=${COMP_WORDS[i]}; fi ;;
    esac
  done

  # An empty reply makes bash offer file names.
  case ${COMP_WORDS[COMP_CWORD - 1]} in
    -s | --socket | -c | --config | --summary | --sodium) ;;
    --cipher) _macsecd_offer < <(macsecctl ciphers | awk 'NR > 1 { print $1 }') ;;
    *)
      if [[ ${COMP_WORDS[COMP_CWORD]} == -* || ${COMP_WORDS[0]} == *macsecd ]]; then
        _macsecd_offer < <(_macsecd_options "$command")
      elif [[ -z $command ]]; then
        _macsecd_offer < <(_macsecd_commands)
      elif ((arguments == 0)) && _macsecd_takes_link "$command"; then
        _macsecd_offer < <(_macsecd_links "$socket")
      fi
      ;;
  esac
}

complete -o default -F _macsecd macsecd macsecctl macsec-bench
