@include index.sql
