# Usage: PATH...
# Says every line of each file that can be read.
for path; do
  { while IFS= read -r line; do say line "$line"; done <"$path"; } 2>/dev/null
done
