/*
 * The hashes of built-in scalar types.  PostgreSQL's own hash functions are unsuitable: they fold
 * 64-bit values to 32 bits first, and may change.
 */
#include "key/method.h"

#include <math.h>
#include <sys/socket.h>

#include "catalog/pg_type.h"
#include "storage/itemptr.h"
#include "utils/date.h"
#include "utils/inet.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"
#include "utils/varbit.h"

/* A numeric's layout on disk, which pg_upgrade keeps fixed but no header exports. */
#define NUMERIC_FORM_MASK 0xC000
#define NUMERIC_FORM_NEGATIVE 0x4000
#define NUMERIC_FORM_SHORT 0x8000
#define NUMERIC_FORM_SPECIAL 0xC000
#define NUMERIC_SPECIAL_INFINITE 0x1000
#define NUMERIC_SIGN_BIT 0x2000 /* of the short and special forms */
#define NUMERIC_SHORT_WEIGHT_SIGN 0x0040
#define NUMERIC_SHORT_WEIGHT_MASK 0x003F
#define NUMERIC_BASE 10000

#define CANONICAL_NAN INT64CONST(0x7FF8000000000000)

typedef int16 __attribute__((aligned(1), may_alias)) NumericWord;

uint64
hash_key_int8(const KeyHashMethod *method, Datum value)
{
	return compute_integer_hash(DatumGetInt64(value));
}

uint64
hash_key_int4(const KeyHashMethod *method, Datum value)
{
	return compute_integer_hash(DatumGetInt32(value));
}

static uint64
hash_key_int2(const KeyHashMethod *method, Datum value)
{
	return compute_integer_hash(DatumGetInt16(value));
}

static uint64
hash_key_uint32(const KeyHashMethod *method, Datum value)
{
	return compute_integer_hash(DatumGetUInt32(value));
}

static uint64
hash_key_byte(const KeyHashMethod *method, Datum value)
{
	return compute_integer_hash(DatumGetUInt8(value));
}

/* The value is the sum of digits[i] * NUMERIC_BASE ^ (weight - i). */
static bool
convert_digits_to_integer(const NumericWord *digits, int count, int weight, bool negative,
						  int64 *value)
{
	*value = 0;
	if (count == 0)
		return true;
	if (count > weight + 1)
		return false;
	for (int i = 0; i <= weight; i++)
	{
		int digit = i < count ? digits[i] : 0;

		if (__builtin_mul_overflow(*value, NUMERIC_BASE, value) ||
			__builtin_add_overflow(*value, negative ? -digit : digit, value))
			return false;
	}
	return true;
}

/* Stored digits have no leading or trailing zeros, so only the display scale has to be left out. */
uint64
hash_key_numeric(const KeyHashMethod *method, Datum value)
{
	struct varlena *numeric = detoast_packed(value);
	const NumericWord *words = (const NumericWord *) VARDATA_ANY(numeric);
	int header = (uint16) words[0];
	int form = header & NUMERIC_FORM_MASK;
	int64 integer;

	if (form == NUMERIC_FORM_SPECIAL)
	{
		const char *name = !(header & NUMERIC_SPECIAL_INFINITE) ? "nan"
						   : header & NUMERIC_SIGN_BIT			? "-inf"
																: "inf";

		return compute_bytes_hash(name, strlen(name));
	}

	bool is_short = form == NUMERIC_FORM_SHORT;
	bool negative = is_short ? header & NUMERIC_SIGN_BIT : form == NUMERIC_FORM_NEGATIVE;
	int weight = is_short
					 ? (header & NUMERIC_SHORT_WEIGHT_MASK) - (header & NUMERIC_SHORT_WEIGHT_SIGN)
					 : words[1];
	const NumericWord *digits = words + (is_short ? 1 : 2);
	int count = (int) (words + VARSIZE_ANY_EXHDR(numeric) / sizeof(int16) - digits);

	if (convert_digits_to_integer(digits, count, weight, negative, &integer))
		return compute_integer_hash(integer);
	return compute_pair_hash(compute_bytes_hash(digits, count * sizeof(int16)),
							 (int64) weight * 2 + negative);
}

static uint64
compute_float_hash(double value)
{
	int64 bits = 0;

	if (isnan(value))
		bits = CANONICAL_NAN;
	else if (value != 0)
		memcpy(&bits, &value, sizeof(bits));
	return compute_integer_hash(bits);
}

static uint64
hash_key_float4(const KeyHashMethod *method, Datum value)
{
	return compute_float_hash(DatumGetFloat4(value));
}

static uint64
hash_key_float8(const KeyHashMethod *method, Datum value)
{
	return compute_float_hash(DatumGetFloat8(value));
}

static uint64
hash_key_bytea(const KeyHashMethod *method, Datum value)
{
	struct varlena *bytes = detoast_packed(value);

	return compute_bytes_hash(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
}

uint64
hash_key_uuid(const KeyHashMethod *method, Datum value)
{
	const Word *halves = (const Word *) DatumGetUUIDP(value)->data;

	return compute_pair_hash(halves[0], halves[1]);
}

static uint64
hash_key_timetz(const KeyHashMethod *method, Datum value)
{
	const TimeTzADT *time = DatumGetTimeTzADTP(value);

	return compute_pair_hash(time->time, time->zone);
}

/* As = does, treats a month as 30 days and a day as 24 hours. */
static uint64
hash_key_interval(const KeyHashMethod *method, Datum value)
{
	const Interval *interval = DatumGetIntervalP(value);
	int64 days =
		(int64) interval->month * DAYS_PER_MONTH + interval->day + interval->time / USECS_PER_DAY;
	int64 rest = interval->time % USECS_PER_DAY;

	return rest < 0 ? compute_pair_hash(days - 1, rest + USECS_PER_DAY)
					: compute_pair_hash(days, rest);
}

static uint64
hash_key_inet(const KeyHashMethod *method, Datum value)
{
	inet *address = (inet *) detoast_packed(value);

	return compute_pair_hash(compute_bytes_hash(ip_addr(address), ip_addrsize(address)),
							 ip_bits(address));
}

static uint64
hash_key_macaddr(const KeyHashMethod *method, Datum value)
{
	return compute_bytes_hash(DatumGetPointer(value), sizeof(macaddr));
}

static uint64
hash_key_macaddr8(const KeyHashMethod *method, Datum value)
{
	return compute_bytes_hash(DatumGetPointer(value), sizeof(macaddr8));
}

static uint64
hash_key_bits(const KeyHashMethod *method, Datum value)
{
	VarBit *bits = DatumGetVarBitP(value);

	return compute_pair_hash(compute_bytes_hash(VARBITS(bits), VARBITBYTES(bits)), VARBITLEN(bits));
}

static uint64
hash_key_tid(const KeyHashMethod *method, Datum value)
{
	ItemPointer tid = (ItemPointer) DatumGetPointer(value);

	return compute_pair_hash(ItemPointerGetBlockNumberNoCheck(tid),
							 ItemPointerGetOffsetNumberNoCheck(tid));
}

/* Types that share a name are one key type. */
static const struct
{
	Oid type;
	const char *name;
	uint64 (*hash)(const KeyHashMethod *method, Datum value);
} SCALARS[] = {
	{INT8OID, "numeric", hash_key_int8},
	{INT4OID, "numeric", hash_key_int4},
	{INT2OID, "numeric", hash_key_int2},
	{NUMERICOID, "numeric", hash_key_numeric},
	{TEXTOID, "text", hash_key_text},
	{VARCHAROID, "text", hash_key_text},
	{BPCHAROID, "text", hash_key_text},
	{NAMEOID, "text", hash_key_name},
	{UNKNOWNOID, "text", hash_key_name},
	{UUIDOID, "uuid", hash_key_uuid},
	{BYTEAOID, "bytea", hash_key_bytea},
	{FLOAT8OID, "double precision", hash_key_float8},
	{FLOAT4OID, "double precision", hash_key_float4},
	{DATEOID, "date", hash_key_int4},
	{TIMEOID, "time", hash_key_int8},
	{TIMETZOID, "timetz", hash_key_timetz},
	{TIMESTAMPOID, "timestamp", hash_key_int8},
	{TIMESTAMPTZOID, "timestamptz", hash_key_int8},
	{INTERVALOID, "interval", hash_key_interval},
	{INETOID, "inet", hash_key_inet},
	{CIDROID, "inet", hash_key_inet},
	{MACADDROID, "macaddr", hash_key_macaddr},
	{MACADDR8OID, "macaddr8", hash_key_macaddr8},
	{JSONBOID, "jsonb", hash_key_jsonb},
	{BOOLOID, "boolean", hash_key_byte},
	{CHAROID, "\"char\"", hash_key_byte},
	{BITOID, "varbit", hash_key_bits},
	{VARBITOID, "varbit", hash_key_bits},
	{MONEYOID, "money", hash_key_int8},
	{OIDOID, "oid", hash_key_uint32},
	{XIDOID, "xid", hash_key_uint32},
	{XID8OID, "xid8", hash_key_int8},
	{CIDOID, "cid", hash_key_uint32},
	{TIDOID, "tid", hash_key_tid},
	{PG_LSNOID, "pg_lsn", hash_key_int8},
};

bool
build_scalar_method(KeyHashMethod *method, Oid type, KeyHasherBuildState *build_state)
{
	for (size_t i = 0; i < lengthof(SCALARS); i++)
		if (SCALARS[i].type == type)
		{
			method->hash = SCALARS[i].hash;
			method->never_fails = type != JSONBOID && (strcmp(SCALARS[i].name, "text") != 0 ||
													   !text_needs_conversion());
			appendStringInfoString(&build_state->name, SCALARS[i].name);
			return true;
		}
	return false;
}
