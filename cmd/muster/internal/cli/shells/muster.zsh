#compdef muster
# Completion for muster in zsh.
_muster() {
	local -a offers
	local word about
	muster __complete -- "${(@Q)words[2,CURRENT]}" 2>/dev/null | while IFS=$'\t' read -r word about; do
		case $word in
		:files) compset -P '--*='; _files; return ;;
		:folders) compset -P '--*='; _files -/; return ;;
		*) offers+=("${word//:/\\:}${about:+:$about}") ;;
		esac
	done
	_describe muster offers
}

# The file is either loaded from $fpath, as the body of _muster, or sourced.
if [[ $funcstack[1] == _muster ]]; then
	_muster "$@"
else
	compdef _muster muster
fi
