# shellcheck shell=bash
# Bash completion for locus. It reads the commands, flags and choices from `locus --help`.

# Offers those of the lines on stdin that begin with the word being typed.
_locus_offer() {
    local word
    while read -r word; do
        [[ $word == "$current"* ]] && COMPREPLY+=("${word#"$typed"}")
    done
}

_locus_offer_paths() {
    compopt -o filenames 2>/dev/null
    _locus_offer < <(compgen "$@" -- "$current")
}

# _locus_offer_values PLACEHOLDER
_locus_offer_values() {
    case $1 in
    FILE) _locus_offer_paths -f ;;
    DIR | FOLDER) _locus_offer_paths -d ;;
    SOURCE)
        _locus_offer_paths -f
        _locus_offer < <(sed -n 's/.*example://p' <<<"$help" | tr '|' '\n' | sed 's/^/example:/')
        ;;
    [a-z]*) _locus_offer <<<"${1//|/$'\n'}" ;;
    esac
}

# Prints what the flag takes, if anything.
_locus_placeholder() {
    awk -v flag="$1" '/^  -/ && index("," $1 ",", "," flag ",") {
        if (match($0, /^  [^ ]+ [^ ]/)) print $2
    }' <<<"$help"
}

# _locus_offer_program POSITION: completes the command line that starts at this one of COMP_WORDS.
_locus_offer_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif ((COMP_CWORD == $1)); then
        _locus_offer_paths -c
    else
        _locus_offer_paths -f
    fi
}

_locus() {
    local locus=${1/#\~\//$HOME/} words current typed commands command help placeholder at
    COMPREPLY=()
    # Bash breaks words at : and = too, and replaces only the part after them.
    # shellcheck disable=SC2162 # a backslash keeps a blank inside its word
    read -a words <<<"${COMP_LINE:0:COMP_POINT}."
    current=${words[-1]%.}
    typed=${current%"${2//\\/}"}
    unset 'words[-1]'
    if [[ $current == --*=* ]]; then
        words+=("${current%%=*}")
        current=${current#*=} typed=${typed#*=}
    fi

    commands=$("$locus" --help 2>/dev/null | awk -F '  +' '/^  [a-z]/ { print $2 }')
    if ((${#words[@]} == 1)); then
        _locus_offer < <(cut -d ' ' -f 1 <<<"$commands"$'\n--help\n--version' | uniq)
        return 0
    fi
    command=("${words[1]}")
    if [[ $'\n'$commands == *$'\n'"${words[1]} "* ]]; then
        if ((${#words[@]} == 2)); then
            _locus_offer < <(awk -v first="${words[1]}" '$1 == first { print $2 }' <<<"$commands")
            return 0
        fi
        command+=("${words[2]}")
    fi
    help=$("$locus" "${command[@]}" --help 2>/dev/null)

    if [[ $help == *' -- COMMAND'* ]]; then
        for ((at = 2; at < COMP_CWORD; at++)); do
            [[ ${COMP_WORDS[at]} == -- ]] || continue
            _locus_offer_program $((at + 1))
            return 0
        done
    fi
    placeholder=$(_locus_placeholder "${words[-1]}")
    if [[ $placeholder ]]; then
        _locus_offer_values "$placeholder"
    elif [[ $current != -* && $help == *$'\nArguments:'* ]]; then
        _locus_offer_paths -f
    else
        _locus_offer < <(awk '/^  -/ { print $1 }' <<<"$help" | tr , '\n')
    fi
    return 0
}

complete -F _locus locus
