# The variables that a command starts with. A NUL would end the value, so another byte parts them.
printf 'variables\0'
tr '\0' '\1' </proc/$$/environ || exit
printf '\0'
