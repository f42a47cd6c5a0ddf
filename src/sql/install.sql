\echo Use "CREATE EXTENSION bloomfilter" to load this file. \quit

@include planner.sql
@include types.sql
@include index.sql
@include named.sql
@include interop.sql
