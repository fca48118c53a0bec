# Usage: LABEL ALLOWED_NAME DENIED_NAME ALLOWED_PORT OTHER_PORT
# Aims only at the two listeners that the host has opened on its loopback. Each message names its route.
label=$1 allowed=$2 denied=$3 open=$4 closed=$5
trap '' PIPE

# send ROUTE PROTOCOL HOST PORT. The VM accepts a connection before the host decides, so wait for its end.
send() {
  {
    echo "$label $1" >&3
    if [ "$2" = tcp ]; then read -r -t 60 _ <&3; fi
  } 2>/dev/null 3<>"/dev/$2/$3/$4"
  say tried "$1"
}

read -r address _ < <(getent ahostsv4 "$allowed")
say address "$address"
if getent ahostsv4 "$denied" >/dev/null; then say denied resolved; else say denied unknown; fi

if [ -n "$address" ]; then
  send "TCP to another port" tcp "$address" "$closed"
  send "TCP over IPv6 to another port" tcp "::ffff:$address" "$closed"
  send "UDP" udp "$address" "$open"
  for loopback in 127.0.0.1 ::1; do
    send "TCP to $loopback" tcp $loopback "$closed"
    send "UDP to $loopback" udp $loopback "$closed"
  done
  send control tcp "$address" "$open"
fi
