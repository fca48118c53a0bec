#!/bin/sh
# Commits COUNT times, then adds COUNT files to the index, in step with the other side doing the same.
# Usage: commits.sh NAME OTHER COUNT
set -eu
name=$1 other=$2 count=$3
steps=${0%/*}
export GIT_AUTHOR_NAME="$name" GIT_COMMITTER_NAME="$name" EMAIL="$name@example.com"

# Losing a race for a lock or for COMMIT_EDITMSG, which has none, is git at work. Any other failure is not.
again() {
  until problem=$("$@" 2>&1); do
    case $problem in
    *".lock': File exists"* | *"cannot lock ref"*" but expected "* | *"commit"*" message"*) sleep 0.05 ;;
    *)
      echo "$*: $problem" >&2
      exit 1
      ;;
    esac
  done
}

# The host is many times faster, and would otherwise be done before the box had begun.
meet() {
  : >"$steps/$name-$1"
  until [ -e "$steps/$other-$1" ]; do sleep 0.05; done
  if [ "$name" = host ]; then sleep "0.$(shuf -i 0-4 -n 1)$(shuf -i 0-9 -n 1)"; fi
}

for number in $(seq "$count"); do
  meet "commit-$number"
  echo "$number" >"$name-$number"
  again git add "$name-$number"
  again git -c maintenance.auto=false commit --quiet --allow-empty --message "$name $number"
done

# Apart from the commits, because `git commit` reads the index before it locks it, on any file system.
for number in $(seq "$count"); do
  meet "add-$number"
  echo "$number" >"added-$name-$number"
  again git add "added-$name-$number"
done
