# Completion for muster in bash 3.2 and later.
_muster() {
	local -a words=()
	local word rest=${COMP_LINE:0:COMP_POINT} kept
	COMPREPLY=()

	# COMP_WORDS is also split at "=" and ":". Join what had no space between.
	for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
		if ((${#words[@]} > 0)) && [[ $rest != [[:space:]]* ]]; then
			words[${#words[@]} - 1]+=$word
		else
			words+=("$word")
		fi
		rest=${rest#*"$word"}
	done
	# bash replaces only the end of the last word, which it passes as $2.
	kept=${words[${#words[@]} - 1]%"$2"}

	while IFS=$'\t' read -r word _; do
		case $word in
		:files) compopt -o default 2>/dev/null ;;
		:folders) compopt -o dirnames 2>/dev/null ;;
		*) COMPREPLY+=("$(printf %q "${word#"$kept"}")") ;;
		esac
	done < <(muster __complete -- "${words[@]:1}" 2>/dev/null)
}
complete -F _muster muster
