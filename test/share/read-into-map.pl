# Reads five bytes of input into a shared map of a file that it has closed, and exits without a sync.
use strict;
use POSIX ();

my ($SYS_READ, $SYS_MMAP, $READ_WRITE, $SHARED) = (0, 9, 3, 1);

open(my $file, "+<", $ARGV[0]) or die "open: $!";
my $map = syscall($SYS_MMAP, 0, 4096, $READ_WRITE, $SHARED, fileno($file), 0);
die "mmap: $!" if $map == -1;
close($file);
syscall($SYS_READ, 0, $map, 5) == 5 or die "read: $!";
POSIX::_exit(0);
