# In a privileged container among the VM's processes: tries to enter the namespaces of the VM's init.
contents init /proc/1/comm
say uid-map "$(</proc/self/uid_map)"
while read -r field value; do
  if [ "$field" = CapEff: ]; then say capabilities "$value"; fi
done </proc/self/status

# Not `cat`: reading a namespace's link fails under a rootful engine too.
capture links readlink --verbose /proc/self/ns/ipc /proc/1/ns/ipc
capture own nsenter --target $$ --ipc --uts echo entered
capture other nsenter --target 1 --ipc --uts echo entered
