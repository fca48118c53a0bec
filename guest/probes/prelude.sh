# Comes before the probes, which the host sends with their arguments. They report, and the host judges.
export LC_ALL=C

# say KEY VALUE
say() { printf '%s\0%s\0' "$1" "$2"; }

# capture KEY COMMAND...: says what the command printed. Unlike $(...), it costs no second process.
capture() {
  printf '%s\0' "$1"
  shift
  "$@" 2>&1
  status=$?
  printf '\0'
  return $status
}

# contents KEY FILE: says the file's first line, if it can be read.
contents() {
  if { read -r line <"$2"; } 2>/dev/null; then say "$1" "$line"; fi
}
