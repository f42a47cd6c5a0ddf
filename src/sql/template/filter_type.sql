@include template/type.sql TYPE=@TYPE@ PREFIX=@PREFIX@
@include template/comparison.sql TYPE=@TYPE@ PREFIX=@PREFIX@
@include template/functions.sql TYPE=@TYPE@ PREFIX=@PREFIX@
@include template/probes.sql TYPE=@TYPE@ PREFIX=@PREFIX@
@include template/array_probes.sql TYPE=@TYPE@ PREFIX=@PREFIX@
@include template/aggregates.sql TYPE=@TYPE@ PREFIX=@PREFIX@
