# Prints an SQL script with its includes expanded.
#
# The line "@include FILE NAME=VALUE..." stands for source_directory/FILE, with each @NAME@
# replaced by its VALUE.

function expand_file(path, bindings,    line, status, count, pairs, i, pair, words) {
	count = split(bindings, pairs, " ")
	while ((status = (getline line < path)) > 0) {
		for (i = 1; i <= count; i++) {
			split(pairs[i], pair, "=")
			gsub("@" pair[1] "@", pair[2], line)
		}
		if (line !~ /^@include /) {
			print line
			continue
		}
		split(line, words, " ")
		sub(/^@include +[^ ]+ */, "", line)
		expand_file(source_directory "/" words[2], line)
		print ""
	}
	if (status < 0) {
		print "cannot read " path > "/dev/stderr"
		exit 1
	}
	close(path)
}

BEGIN { expand_file(ARGV[1], "") }
