@include layers.sql

COMMENT ON FUNCTION bf_create(float8, float8, regtype)
    IS 'an empty filter; by default with no capacity and an error rate of 0.01';
