# As root: the mounts of the VM's init, not of a container, and the network interfaces.
contents init /proc/1/comm
say mounts "$(</proc/1/mountinfo)"
for interface in /sys/class/net/*; do
  if [ -e "$interface/device" ]; then say card "${interface##*/}"; else say virtual "${interface##*/}"; fi
done
