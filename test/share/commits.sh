#!/bin/sh
# Makes COUNT commits on the current branch, each adding one file, while another process does the same.
# Usage: commits.sh NAME COUNT
set -eu
name=$1

# Losing a race for a lock or for COMMIT_EDITMSG is git at work. Any other failure is the file system's.
again() {
  until problem=$("$@" 2>&1); do
    case $problem in
    *".lock': File exists"* | *"cannot lock ref"*" but expected "* | *"empty commit message"*) sleep 0.05 ;;
    *)
      echo "$*: $problem" >&2
      exit 1
      ;;
    esac
  done
}

for number in $(seq "$2"); do
  echo "$name $number" >"$name-$number"
  again git add "$name-$number"
  again git -c user.name="$name" -c user.email="$name@example.com" -c maintenance.auto=false \
    commit --quiet --allow-empty --message "$name $number"
done
