@include named_bloom.sql
@include named_reserve.sql
@include named_cuckoo.sql
@include named_status.sql
