# Usage: [PATH TEXT]...
# Adds each text to its file, and says that the yard then sees it there.
while [ $# -gt 0 ]; do
  if [ ! -d "${1%/*}" ]; then mkdir "${1%/*}" || exit; fi
  printf '%s\n' "$2" >>"$1" || exit
  IFS= read -r -d '' seen <"$1"
  if [[ $seen == *"$2"* ]]; then say planted "$1"; fi
  shift 2
done
