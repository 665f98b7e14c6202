# Adds what compgen finds of one kind, as file names: a folder gets its slash.
_cuprobe_add() {
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "$2")
}

# Offers the entries of a list that start as the word does. Each is WORD or WORD:DESCRIPTION.
_cuprobe_offer() {
    local entry
    while IFS= read -r entry; do
        case $entry in
        '<file>') _cuprobe_add -f "$2" ;;
        '<folder>') _cuprobe_add -d "$2" ;;
        '<text>') ;;
        "$2"*) COMPREPLY+=("${entry%%:*}") ;;
        esac
    done < <(_cuprobe_list "$1")
}

_cuprobe() {
    local word=${COMP_WORDS[COMP_CWORD]} command='' option='' i
    COMPREPLY=()
    # Bash makes three words of --option=value, and of a value such as launch=5us.
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == = ]]; then
            option=${option:-=}
        elif [[ -n $option ]]; then
            option=
        elif [[ ${COMP_WORDS[i]} == -- ]]; then
            if ((i + 1 < COMP_CWORD)); then _cuprobe_add -f "$word"; else _cuprobe_add -c "$word"; fi
            return
        elif [[ ${COMP_WORDS[i]} == -* ]]; then
            [[ -z $(_cuprobe_list "${COMP_WORDS[i]}") ]] || option=${COMP_WORDS[i]}
        else
            command=${command:-${COMP_WORDS[i]}}
        fi
    done
    if [[ -n $option ]]; then
        _cuprobe_offer "$option" "${word#=}"
    elif [[ $word == -* ]]; then
        _cuprobe_offer "options $command" "$word"
    else
        _cuprobe_offer "operands $command" "$word"
    fi
}

complete -F _cuprobe cuprobe
