# Usage: FOLDER FILE TEXT
rm -rf -- "$1" || exit
printf '%s\n' "$3" >"$2" || exit
