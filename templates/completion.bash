# Offers the entries of a list that start as the word does. Each is WORD or WORD:DESCRIPTION.
_cuprobe_offer() {
    local entry
    while IFS= read -r entry; do
        case $entry in
        '<file>') compopt -o default 2>/dev/null ;;
        '<folder>') compopt -o dirnames 2>/dev/null ;;
        '<text>') ;;
        "$2"*) COMPREPLY+=("${entry%%:*}") ;;
        esac
    done < <(_cuprobe_list "$1")
}

_cuprobe() {
    local word=${COMP_WORDS[COMP_CWORD]} command='' option='' i
    COMPREPLY=()
    # Bash makes three words of --option=value.
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == = ]]; then
            continue
        elif [[ -n $option ]]; then
            option=
        elif [[ ${COMP_WORDS[i]} == -- ]]; then
            compopt -o default 2>/dev/null
            ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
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
