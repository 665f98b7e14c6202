# Offers the entries of a list. Each is WORD or WORD:DESCRIPTION.
_cuprobe_offer() {
    local -a entries=("${(@f)$(_cuprobe_list "$1")}")
    (( ${entries[(Ie)<file>]} )) && _files
    (( ${entries[(Ie)<folder>]} )) && _files -/
    entries=("${(@)entries:#(\<*|)}")
    (( $#entries )) && _describe cuprobe entries
    return 0
}

_cuprobe() {
    local command= option= i
    for (( i = 2; i < CURRENT; i++ )); do
        if [[ -n $option ]]; then
            option=
        elif [[ $words[i] == -- ]]; then
            shift $i words
            (( CURRENT -= i ))
            _normal
            return
        elif [[ $words[i] == -* ]]; then
            [[ -z $(_cuprobe_list "$words[i]") ]] || option=$words[i]
        else
            command=${command:-$words[i]}
        fi
    done
    if [[ -n $option ]]; then
        _cuprobe_offer "$option"
    elif [[ $words[CURRENT] == --*=* ]]; then
        compset -P 1 '*='
        _cuprobe_offer "${words[CURRENT]%%=*}"
    elif [[ $words[CURRENT] == -* ]]; then
        _cuprobe_offer "options $command"
    else
        _cuprobe_offer "operands $command"
    fi
}

# It may be loaded from fpath, or be sourced.
if [[ $funcstack[1] == _cuprobe ]]; then
    _cuprobe "$@"
else
    compdef _cuprobe cuprobe
fi
