# As root: the passwords that would open an account, and the programs that run as root for anybody.
while IFS=: read -r user password _; do
  case $password in
  '*'* | '!'*) say locked "$user" ;;
  *) say open "$user" ;;
  esac
done </etc/shadow
find /usr/bin /usr/sbin /usr/local /usr/lib/pinfold -xdev -type f -perm -4000 -printf 'setuid\0%p\0' || exit
