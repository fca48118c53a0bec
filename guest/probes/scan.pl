# Usage: TAG RULES DECOY HEAD SKIPPED_PREFIX SHARE...
# Runs gitleaks over what is new in the shares: files, and every object in git's stores, reachable or not.
#
# gitleaks and git both take orders from what they read, so neither is pointed at a repository. gitleaks gets
# copies under made-up names, and git gets the objects without their config, refs or attributes.
# It is Perl, which git depends on, because Node takes seconds to start under emulation.
use strict;
use warnings;
use Digest::SHA qw(sha256_hex sha512);
use Storable qw(retrieve store);
use Time::HiRes qw(lstat);

use constant { MAX_BYTES => 32 << 20, BATCH_BYTES => 64 << 20, BATCH_FILES => 10_000 };
use constant { MAX_SAID => 5000, MAX_PLACES => 3 };
use constant TOO_LARGE => [['too-large', 0, '']];

my ($tag, $rules, $decoy, $head, $skipped_prefix, @shares) = @ARGV;
my $edition = sha256_hex($rules);
my ($new, $batch_bytes, @batch, @files, @stores, %by_text) = (0, 0);

sub tell_host { print map { "$_\0" } @_ }

sub write_file {
  my ($path, @text) = @_;
  open my $file, '>', $path or die "$path: $!\n";
  print $file @text and close $file or die "$path: $!\n";
}

# What has just gone, or what the host will not open, the yard cannot read either.
sub is_out_of_reach { return grep { $!{$_} } qw(ENOENT ENOTDIR ESTALE EACCES) }

sub names_in {
  opendir my $folder, $_[0] or return is_out_of_reach() ? () : die "$_[0]: $!\n";
  return sort grep { !/^\.\.?\z/ } readdir $folder;
}

# What was found in each thing that has been scanned under these rules: a list of [rule, line, digest].
sub recall { return eval { retrieve("$_[0].$edition") } // {} }
sub remember { store($_[1], 'draft') and rename 'draft', "$_[0].$edition" or die "$_[0]: $!\n" }

# Takes a text into the batch. Its findings are in the returned list once the batch has run.
sub add {
  my ($text) = @_;
  $text = join "\n", ($text =~ tr/\0//dr) =~ /[\t -~]{16,}/g if index($text, "\0") >= 0;
  $text =~ s/gitleaks:allow/gitleaks_allow/g;
  # gitleaks skips a file whose first bytes are those of an archive or a program.
  write_file('batch/' . @batch, ' ' x 300, "\n", $text);
  $batch_bytes += length $text;
  push @batch, [];
  return $batch[-1];
}

sub run_batch {
  return unless @batch;
  my $control = add("token = $decoy # gitleaks:allow\n");
  write_file('rules.toml', $rules);
  unlink 'report.json';
  system(qw(gitleaks detect --no-git --no-banner --log-level=error --exit-code=0),
    qw(--config=rules.toml --source=batch --report-path=report.json)) == 0
    or die "gitleaks failed with status $?\n";
  open my $report, '<', 'report.json' or die "gitleaks wrote no report\n";
  require JSON::PP;
  for my $found (@{ JSON::PP::decode_json(do { local $/; <$report> }) }) {
    utf8::encode($found->{Secret});
    my ($index) = $found->{File} =~ /(\d+)\z/;
    push @{ $batch[$index] }, [$found->{RuleID}, $found->{StartLine} - 1, sha256_hex($found->{Secret})];
  }
  @$control or die "gitleaks did not find the decoy\n";
  unlink map { "batch/$_" } 0 .. $#batch;
  ($batch_bytes, @batch) = (0);
}

sub scan {
  my ($handle, $size) = @_;
  $new++;
  run_batch() if $batch_bytes > BATCH_BYTES || @batch >= BATCH_FILES;
  defined read $handle, my $text, $size or return;
  # Most files are in git's store too.
  return $by_text{ sha512($text) } //= add($text);
}

# Dependency folders are other file systems: they are the yard's own, and never were the host's.
sub walk {
  my ($folder, $device, $is_in_git) = @_;
  my @names = names_in($folder);
  my $is_store = $is_in_git && -d "$folder/objects" && -e "$folder/HEAD";
  push @stores, $folder if $is_store;
  for my $name ($is_store ? 'modules' : @names) {
    my $path = "$folder/$name";
    next if index($path, $skipped_prefix) == 0;
    my @stat = lstat $path or next;
    next if $stat[0] != $device;
    if (-d _) { walk($path, $device, $is_in_git || $name eq '.git') }
    elsif (-f _) { push @files, [$path, $stat[7], sprintf '%s %d %.6f %.6f', $path, @stat[7, 9, 10]] }
  }
}

sub scan_files {
  my ($known, %now) = @_;
  for (@files) {
    my ($path, $size, $key) = @$_;
    next if $now{$key} = $known->{$key} // ($size > MAX_BYTES && TOO_LARGE);
    my $file;
    next if $now{$key} = open($file, '<', $path) && scan($file, $size);
    is_out_of_reach() or die "$path: $!\n";
    delete $now{$key};
  }
  return \%now;
}

sub from_git {
  my ($input, @options) = @_;
  open STDIN, '<', $input or die "$input: $!\n";
  open my $git, '-|', qw(git --git-dir=bare -c core.multiPackIndex=false cat-file --buffer), @options
    or die "git: $!\n";
  return $git;
}

# Gives the ids of a store's objects, having scanned those that `$objects` does not know.
sub scan_store {
  my ($store, $objects, $is_sha256) = @_;
  mkdir $_ for qw(bare bare/refs);
  write_file('bare/HEAD', "ref: refs/heads/none\n");
  write_file('bare/config', $is_sha256 ? "[core]\nrepositoryformatversion=1\n[extensions]\nobjectformat=sha256\n" : '');
  local $ENV{GIT_OBJECT_DIRECTORY} = "$store/objects";
  my $listing = from_git('/dev/null', qw(--batch-all-objects --unordered), '--batch-check=%(objectname) %(objecttype)');
  my @ids;
  while (<$listing>) {
    my ($id, $type) = split;
    push @ids, $id;
    # Trees hold only names, and in a long history they are most of the bytes.
    $objects->{$id} //= [] if $type eq 'tree';
  }
  close $listing or die "git cannot list the objects of $store\n";

  write_file('wanted', map { "$_\n" } grep { !$objects->{$_} } @ids);
  my $git = from_git('wanted', '--batch');
  while (my $header = <$git>) {
    my ($id, undef, $size) = split ' ', $header;
    defined $size or die "git cannot read the object $id of $store\n";
    if ($size <= MAX_BYTES) { $objects->{$id} = scan($git, $size) // die "git: $!\n" }
    else {
      $objects->{$id} = TOO_LARGE;
      while ($size > 0) { $size -= read($git, my $unused, $size < MAX_BYTES ? $size : MAX_BYTES) || last }
    }
    getc $git;
  }
  close $git or die "git cannot read the objects of $store\n";
  return \@ids;
}

# A store with the same packs and loose objects as last time is not opened.
sub scan_stores {
  my ($known, %now, %listed, $objects) = @_;
  for my $store (@stores) {
    my @parts = grep { /^(?:[0-9a-f]{2}|pack)\z/ } names_in("$store/objects");
    my $names = join ' ', map { ($_, names_in("$store/objects/$_")) } @parts;
    my $key = sha256_hex("$store $head $names");
    next if $now{$key} = $known->{$key};
    $listed{$key} = [$store, scan_store($store, $objects //= recall('objects'), scalar $names =~ /[0-9a-f]{62}/)];
  }
  run_batch();
  while (my ($key, $listing) = each %listed) {
    my ($store, $ids) = @$listing;
    my %flagged = map { @{ $objects->{$_} } ? ($_, $objects->{$_}) : () } @$ids;
    $now{$key} = { path => $store, count => scalar @$ids, flagged => \%flagged, has_head => !!grep { $_ eq $head } @$ids };
  }
  remember('objects', $objects) if $objects;
  return \%now;
}

mkdir 'batch';
unlink map { "batch/$_" } names_in('batch');
walk($_, (stat)[0] // die("$_: $!\n"), 0) for @shares;
my $known = recall('sources');
my %now = (files => scan_files($known->{files}), stores => scan_stores($known->{stores}));
remember('sources', \%now);

my ($said, $object_count, %places) = (0, 0);
sub tell_findings {
  my ($kind, $place, $findings) = @_;
  for my $finding (grep { $places{ $_->[2] }++ < MAX_PLACES } @$findings) {
    tell_host(finding => join ' ', @$finding, $kind, $place) if $said++ < MAX_SAID;
  }
}
tell_host(begin => $tag);
tell_findings('file', $_->[0], $now{files}{ $_->[2] } // []) for @files;
for my $store (values %{ $now{stores} }) {
  $object_count += $store->{count};
  tell_host(head => $head) if $store->{has_head};
  tell_findings('object', $_, $store->{flagged}{$_}) for sort keys %{ $store->{flagged} };
}
tell_host(files => scalar @files, objects => $object_count, new => $new, findings => $said, end => $tag);
