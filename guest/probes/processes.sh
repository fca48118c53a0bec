# As root: every process, and who listens on what.
capture processes ps -e -ww -o pid=,uid=,comm:16=,args:100= || exit
capture listeners ss --listening --numeric --processes --no-header --oneline --query=unix_stream,tcp || exit
