# awk -f layers.awk docs/architecture.md SOURCE...: a folder includes only from those above it in that page's table.

function complain(what) {
	printf "%s:%d: %s\n", FILENAME, FNR, what
	failed = 1
}

function folder_of(path) {
	sub(/^src\//, "", path)
	sub(/[\/`].*/, "", path)
	return path
}

NR == FNR {
	if ($1 == "|" && $2 ~ /^`(src\/[a-z]+|ui)`$/)
		rank[folder_of(substr($2, 2))] = ++folders
	next
}

FNR == 1 && !((folder = folder_of(FILENAME)) in rank) {
	complain("docs/architecture.md does not list this folder")
}

/^#include "[a-z]+\// && rank[folder_of(substr($2, 2))] > rank[folder] {
	complain(folder " may not depend on " folder_of(substr($2, 2)))
}

/^#include <.*(curses|term)\.h>/ && folder != "ui" {
	complain("curses belongs in ui/")
}

END {
	exit failed
}
