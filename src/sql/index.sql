-- The index access method.

CREATE FUNCTION filter_index_handler(internal) RETURNS index_am_handler
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION filter_index_handler(internal) IS 'the handler of the access method';

CREATE ACCESS METHOD bloomfilter TYPE INDEX HANDLER filter_index_handler;
COMMENT ON ACCESS METHOD bloomfilter IS 'a Bloom filter of a table''s keys';

-- The index hashes keys itself, so one class with no members serves every type.
CREATE OPERATOR CLASS key_ops DEFAULT FOR TYPE anyelement USING bloomfilter AS STORAGE anyelement;
COMMENT ON OPERATOR CLASS key_ops USING bloomfilter IS 'every key type';
COMMENT ON OPERATOR FAMILY key_ops USING bloomfilter IS 'every key type';
