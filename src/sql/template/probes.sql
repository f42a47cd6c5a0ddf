-- Probes of a @TYPE@ for one key.

CREATE FUNCTION @PREFIX@_contains(filter @TYPE@, key anycompatible) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 4 SUPPORT filter_probe_support;
COMMENT ON FUNCTION @PREFIX@_contains(@TYPE@, anycompatible)
    IS 'false: the key is certainly absent; true: it is probably present';

CREATE FUNCTION @PREFIX@_contained_by(key anycompatible, filter @TYPE@) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 4 SUPPORT filter_probe_support;
COMMENT ON FUNCTION @PREFIX@_contained_by(anycompatible, @TYPE@)
    IS '@PREFIX@_contains with its arguments swapped';

CREATE OPERATOR @> (
    LEFTARG = @TYPE@, RIGHTARG = anycompatible, FUNCTION = @PREFIX@_contains, COMMUTATOR = <@,
    RESTRICT = filter_probe_selectivity, JOIN = filter_probe_join_selectivity);
COMMENT ON OPERATOR @> (@TYPE@, anycompatible) IS 'probably contains';

CREATE OPERATOR <@ (
    LEFTARG = anycompatible, RIGHTARG = @TYPE@, FUNCTION = @PREFIX@_contained_by, COMMUTATOR = @>,
    RESTRICT = filter_probe_selectivity, JOIN = filter_probe_join_selectivity);
COMMENT ON OPERATOR <@ (anycompatible, @TYPE@) IS 'is probably in';
