-- Filters in foreign formats.

@include interop_guava.sql
@include interop_spark.sql
@include interop_redis.sql
