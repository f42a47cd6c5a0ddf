"""The hash of every key type, as docs/format.md specifies it."""

from decimal import Decimal

from xxhash import xxh3_64_intdigest as B

DAY = 86_400_000_000


def pack_word(number):
    return (number % 2**64).to_bytes(8, "little")


def I(number):  # noqa: E741, E743
    return B(pack_word(number))


def P(a, b):
    return B(pack_word(a) + pack_word(b))


def text(string):
    return B(string.rstrip(" ").encode())


def numeric(literal):
    value = Decimal(literal)
    if not value.is_finite():
        return B(b"nan" if value.is_nan() else b"inf" if value > 0 else b"-inf")
    magnitude, denominator = value.copy_abs().as_integer_ratio()
    if denominator == 1 and -2**63 <= value < 2**63:
        return I(int(value))
    weight = -1
    while magnitude % denominator:
        magnitude *= 10_000
        weight -= 1
    magnitude //= denominator
    digits = []
    while magnitude:
        magnitude, digit = divmod(magnitude, 10_000)
        weight += 1
        if digit or digits:
            digits.insert(0, digit.to_bytes(2, "little"))
    return P(B(b"".join(digits)), 2 * weight + (value < 0))


def interval(months, days, microseconds):
    return P(*divmod((30 * months + days) * DAY + microseconds, DAY))


def chain_hashes(chain, parts):
    for part in parts:
        chain = I(chain) if part is None else P(chain, part)
    return chain


def array(dimensions, elements):
    chain = 0
    for lower_bound, length in dimensions:
        chain = P(P(chain, lower_bound), length)
    return I(chain_hashes(chain, elements))


def row(*fields):
    return chain_hashes(0, fields)


def ranges(*each_range):
    """Takes ("[)", lower, upper) for each range that is not empty."""
    chain = 0
    for brackets, *ends in each_range:
        chain = chain_hashes(P(chain, (brackets[0] == "[") + 2 * (brackets[1] == "]")), ends)
    return I(chain)


def jsonb(value):
    if value is None:
        return P(1, 0)
    if isinstance(value, bool):
        return P(2, value)
    if isinstance(value, str):
        return P(4, B(value.encode()))
    if isinstance(value, list):
        return P(5, chain_hashes(0, map(jsonb, value)))
    if isinstance(value, dict):
        return P(6, sum(P(jsonb(name), jsonb(member)) for name, member in value.items()))
    return P(3, numeric(value))
