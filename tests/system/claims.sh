# shellcheck shell=bash
# For checks that are shell scripts. A claim is a function, named by a sentence, that holds if every
# command in it succeeds. A script ends with `run_script "$@"`, and its `main` calls `claim`.

# need COMMAND:PACKAGE... exits, naming the package of every command that is missing.
need() {
	local pair missing=()
	for pair; do
		command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
	done
	((${#missing[@]} > 0)) || return 0
	echo "Bail out! Install these packages: ${missing[*]}"
	exit 1
}

# claim FUNCTION [REMARK] prints a line of TAP, and after a failure the claim's trace. The claim gets
# a process of its own: that bounds its time, and keeps errexit in force.
claim() {
	local trace name="${2:+$2: }${1//_/ }" status=0
	trace=$(mktemp)
	timeout 3m "$0" --claim "$1" &>"$trace" </dev/null || status=$?
	if ((status == 0)); then
		echo "ok - $name"
	else
		echo "not ok - $name"
		tail -n 40 "$trace" | sed 's/^/# /'
	fi
	rm "$trace"
	return $status
}

run_script() {
	if [[ ${1-} == --claim ]]; then
		set -x
		"$2"
	else
		main "$@"
	fi
}

# For states that nothing announces. The claim's time limit ends it.
eventually() {
	until "$@"; do sleep 0.3; done
}

prints() {
	[[ $("${@:2}") == "$1" ]]
}

exits_with() {
	local status=0
	"${@:2}" || status=$?
	((status == $1))
}
