# bash completion for grouptop. Options, events and presets come from the program, so they are this machine's.
# shellcheck shell=bash

# _grouptop_names PROGRAM PATTERN [KIND-TO-LEAVE-OUT]
_grouptop_names() {
	command "${1/#\~/$HOME}" --format csv --list "$2" 2>/dev/null | sed "1d; /^[^,]*,${3:-none},/d; s/,.*//"
}

# _grouptop_offer STEM WORD NAME...: readline replaces WORD, which may start before the stem or, past a colon, in it.
_grouptop_offer() {
	local stem=$1 word=$2 name
	for name in "${@:3}"; do
		[[ $name != "$stem"* ]] || COMPREPLY+=("$word${name:${#stem}}")
	done
}

# _grouptop_cgroups TYPED: the cgroups in the folder typed so far, spelled as it is. systemd's names are full of \x2d.
_grouptop_cgroups() {
	local stem=${1#[\'\"]} mount parent folder name
	mount=$(findmnt -fn -t cgroup2 -o TARGET) || return
	parent=${stem%"${stem##*/}"} folder=${stem%"${stem##*/}"}
	# shellcheck disable=SC2162 # outside quotes, backslashes are to be taken away
	[[ $stem != "$1" ]] || IFS= read folder <<<"$parent"
	[[ $folder == "$mount"/* ]] || folder=$mount/$folder
	for name in "$folder"*/; do
		[[ -d $name ]] || continue
		name=${name#"$folder"}
		[[ $stem != "$1" ]] || printf -v name %q "$name"
		printf '%s\n' "$parent$name"
	done
}

# _grouptop_describe PROGRAM OPTION: what to offer after that word, and then any words that are offered too.
_grouptop_describe() {
	local forms argument offer words all=''
	while IFS=$'\t' read -r forms _ argument offer words _; do
		forms=${forms//,/}
		all+=" $forms"
		if [[ " $forms " == *" $2 "* && ($argument != none || $offer != words) ]]; then
			[[ $words != - ]] || words=''
			printf '%s %s\n' "$offer" "$words"
			return
		fi
	done < <(command "${1/#\~/$HOME}" --help=completion 2>/dev/null)
	printf 'words %s\n' "$all"
}

_grouptop() {
	local line=${COMP_LINE:0:COMP_POINT} words option value offer names file
	COMPREPLY=()

	# Split here, since bash also splits words at : = < and >, which events are full of.
	read -ra words <<<"${line}_"
	value=${words[-1]%_} option=${words[-2]}
	if [[ $value == --*=* ]]; then
		option=${value%%=*} value=${value#*=}
	fi
	if [[ $option == -- ]]; then
		mapfile -t COMPREPLY < <(compgen -c -- "$2")
		return
	fi
	((${#words[@]} < 3)) || [[ ${words[-3]} != --diff ]] || option=--diff
	read -r offer names < <(_grouptop_describe "$1" "$option")
	[[ $line != *' -- '* ]] || offer=file names=''

	case $offer in
	event)
		value=${value##*[\{<,\'\"]}
		names=$(_grouptop_names "$1" "$value*" metric)
		compopt -o nospace 2>/dev/null
		;;
	preset) names=$(_grouptop_names "$1" preset) ;;
	metric) value=${value##*,} names=$(_grouptop_names "$1" "metric:$value*") ;;
	user) names=$(compgen -u) ;;
	process) value=${value##*,} names=$(cd /proc && compgen -G '[0-9]*') ;;
	core-type)
		for file in /sys/bus/event_source/devices/*/cpus; do
			[[ ! -e $file ]] || names+=" $(basename "${file%/cpus}")"
		done
		;;
	cgroup)
		mapfile -t words < <(_grouptop_cgroups "$value")
		_grouptop_offer "${value#[\'\"]}" "$2" "${words[@]}"
		compopt -o nospace 2>/dev/null
		return 0
		;;
	esac
	read -rd '' -a words <<<"$names"
	_grouptop_offer "$value" "$2" "${words[@]}"

	case $offer in
	file | folder | preset) compopt -o default 2>/dev/null ;;
	esac
	return 0
}

complete -F _grouptop grouptop
