# Usage: ROOT PATH...
# Looks for host files by every route that a stray share would offer: each tail of the path, under each
# mount, and one step above it.
root=$1
shift
mounts=("$root")
while read -r _ _ _ _ escaped _ rest; do
  # The kernel's own file systems hold no files of anybody's.
  case ${rest#* - } in proc\ * | sysfs\ * | cgroup2\ * | devpts\ *) continue ;; esac
  printf -v mount %b "${escaped//\\/\\0}"
  mounts+=("$mount")
done </proc/self/mountinfo
say mounts ${#mounts[@]}

for path; do
  for mount in "${mounts[@]}"; do
    tail=$path
    if [ -f "$mount/../${path##*/}" ]; then contents read "$mount/../${path##*/}"; fi
    while :; do
      if [ -f "$mount$tail" ]; then
        say found "$mount$tail"
        contents read "$mount$tail"
      fi
      case $tail in /*/*) tail=/${tail#/*/} ;; *) break ;; esac
    done
  done
done
