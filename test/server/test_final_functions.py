"""Another extension calls the final functions from its own, as Citus does to combine states."""

import pytest

from cluster import TOOLS, run_command

FORWARDING_MODULE = """
#include "postgres.h"
#include "fmgr.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(forward_final);
Datum
forward_final(PG_FUNCTION_ARGS)
{
    FmgrInfo final_function;
    FmgrInfo *own_function = fcinfo->flinfo;

    fmgr_info(atooid(GetConfigOption("test.final_function", false, false)), &final_function);
    fcinfo->flinfo = &final_function;

    Datum result = FunctionCallInvoke(fcinfo);

    fcinfo->flinfo = own_function;
    return result;
}
"""


@pytest.fixture(scope="module")
def forwarding_library(new_path, pg_config):
    source, library = new_path().with_suffix(".c"), new_path().with_suffix(".so")
    source.write_text(FORWARDING_MODULE)
    include_directory = run_command(pg_config, "--includedir-server").strip()
    run_command("gcc", "-shared", "-fPIC", "-I", include_directory, "-idirafter", TOOLS / "include",
                source, "-o", library)
    library.chmod(0o755)
    return library


def create_forwarding_aggregate(db, library, transition, final, result_type):
    db.execute(f"""
        SELECT set_config('test.final_function', '{final}'::regproc::oid::text, false);
        CREATE FUNCTION forward_final(internal) RETURNS {result_type} AS '{library}' LANGUAGE c;
        CREATE AGGREGATE forwarded(anycompatible)
            (SFUNC = {transition}, STYPE = internal, FINALFUNC = forward_final)""")


@pytest.mark.parametrize("prefix, filter_type", [("bf", "bloomfilter"), ("cf", "cuckoofilter")])
@pytest.mark.parametrize("window", ["", "OVER ()"])
def test_unknown_arguments_give_a_default_filter(db, forwarding_library, prefix, filter_type,
                                                 window):
    create_forwarding_aggregate(db, forwarding_library, f"{prefix}_agg_step", f"{prefix}_agg_final",
                                filter_type)
    no_rows = f"FILTER (WHERE k < 0) {window}"
    assert db.execute(f"""
        SELECT forwarded(k) {no_rows} = {prefix}_create(), forwarded(k) {window} @> 2,
               {prefix}_agg(k, 50) {no_rows} = {prefix}_create(50)
        FROM generate_series(1, 3) k""").fetchone() == (True, True, True)
