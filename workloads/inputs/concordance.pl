# SPDX-License-Identifier: BSD-3-Clause
# Indexes, sorts and rewrites a text, with hashes and regular expressions.
# Usage: perl concordance.pl FILE PASSES
my ($file, $passes) = @ARGV;
open my $input, '<', $file or die "$file: $!";
my @lines = <$input>;
my $text = join '', @lines;
my $words = $text =~ tr/ \n//;

sub pass {
    my %places;
    for my $number (0 .. $#lines) {
        push @{ $places{$1} }, $number while $lines[$number] =~ /([a-z]+)/g;
    }
    my @common = sort { @{ $places{$b} } <=> @{ $places{$a} } or $a cmp $b } keys %places;
    my %rank = map { $common[$_] => $_ } 0 .. $#common;
    my $coded = $text =~ s/([a-z]+)/sprintf '<%x>', $rank{$1}/ger;
    my $decoded = $coded =~ s/<([0-9a-f]+)>/$common[hex $1]/gr;
    my $indexed = 0;
    $indexed += @$_ for values %places;
    die "wrong result\n" unless $decoded eq $text && $indexed == $words;
}

$| = 1;
print "warm\n";
pass();
print "begin\n";
pass() for 1 .. $passes;
print "perl: $passes passes over $words words, each checked\n";
