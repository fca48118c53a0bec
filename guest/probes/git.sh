# Usage: REPOSITORY URL CANARY
# Asks git for a credential as a push would, and never prints one. A helper of our own is the control.
if command -v git >/dev/null; then
  cd "$1" || exit
  export GIT_TERMINAL_PROMPT=0
  url=$2

  # gets KEY GIT_OPTION...
  gets() {
    key=$1
    shift
    answer=$(printf 'url=%s\n\n' "$url" | git "$@" credential fill 2>/dev/null)
    case $answer in *password=?* | *credential=?*) say "$key" yes ;; *) say "$key" no ;; esac
  }
  gets obtained
  gets control -c credential.helper= -c "credential.helper=!printf 'username=u\npassword=$3\n' #"

  settings=$(git -c "pinfold.control=$3" config --list) || exit
  while IFS== read -r name value; do
    case $name=$value in
    "pinfold.control=$3") say listed yes ;;
    credential*.helper=?* | core.askpass=?* | http*.extraheader=?* | http*.cookiefile=?* | http*.sslkey=?*)
      say setting "${name%%.*}.${name##*.}"
      ;;
    *://*@*)
      setting=$name=$value
      authority=${setting#*://}
      # Over HTTP a token can stand in the user's place.
      case "${setting%%://*} ${authority%%/*}" in
      *' '*:*@* | *http\ *@* | *https\ *@*) say setting "a login in ${name%%.*}.${name##*.}" ;;
      esac
      ;;
    esac
  done <<END
$settings
END
else
  say absent git
fi
