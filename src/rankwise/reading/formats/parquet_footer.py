"""Rewrite the footer of a Parquet file, so that polars can read the types that it would refuse.

The footer is a Thrift struct in the compact protocol. The field numbers below are those of
`FileMetaData` and `SchemaElement` in the format's `parquet.thrift`.
"""

from io import BytesIO

MAX_DIGITS = 38  # Of a decimal in polars.

_SCHEMA, _NAME, _SCALE, _PRECISION = 2, 4, 7, 8
_DECIMAL_FIELDS = {6, 7, 8, 10}  # The converted type, scale, precision and logical type.
_BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = 3, 4, 5, 6, 7, 8, 9, 10, 12


def with_plain_footer(data: bytes) -> tuple[bytes, dict[str, int]]:
    """Return the file without its Arrow schema, and with its wide decimals as plain bytes.

    Also return the scale of each such decimal, by its name.
    """
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    footer = data[start:-8].replace(b"\x0cARROW:schema", b"\x0cARROW:unused")
    schema = _fields(BytesIO(footer), until=_SCHEMA)[_SCHEMA][1]
    elements = BytesIO(schema)
    n_elements, _ = _list_header(elements)
    rewritten, scales = schema[: elements.tell()], {}
    for _ in range(n_elements):
        fields = _fields(elements)
        if is_wide := _integer(fields, _PRECISION) > MAX_DIGITS:
            name = BytesIO(fields[_NAME][1])
            scales[name.read(_varint(name)).decode()] = _integer(fields, _SCALE)
        for number, (kind, value) in fields.items():
            if not (is_wide and number in _DECIMAL_FIELDS):
                rewritten += bytes([kind, 2 * number]) + value
        rewritten += b"\0"
    footer = footer.replace(schema, rewritten, 1)
    length = len(footer).to_bytes(4, "little")
    return b"".join([memoryview(data)[:start], footer, length, b"PAR1"]), scales


def _integer(fields: dict[int, tuple[int, bytes]], number: int) -> int:
    return _varint(BytesIO(fields[number][1])) // 2 if number in fields else 0


def _fields(file: BytesIO, until: int | None = None) -> dict[int, tuple[int, bytes]]:
    """Read a struct. Return the type and the encoded value of each field, by its number."""
    fields, number = {}, 0
    while number != until and (header := file.read(1)[0]):
        step, kind = divmod(header, 16)
        number = number + step if step else _varint(file) // 2
        start = file.tell()
        _skip(file, kind)
        fields[number] = kind, file.getvalue()[start : file.tell()]
    return fields


def _skip(file: BytesIO, kind: int) -> None:
    """Move past one value. A boolean field has none, as its header holds it."""
    if kind in (_I16, _I32, _I64):
        _varint(file)
    elif kind in (_BYTE, _DOUBLE):
        file.read(1 if kind == _BYTE else 8)
    elif kind == _BINARY:
        file.read(_varint(file))
    elif kind == _STRUCT:
        _fields(file)
    elif kind in (_LIST, _SET):
        length, item = _list_header(file)
        for _ in range(length):
            _skip(file, max(item, _BYTE))


def _list_header(file: BytesIO) -> tuple[int, int]:
    length, item = divmod(file.read(1)[0], 16)
    return _varint(file) if length == 15 else length, item


def _varint(file: BytesIO) -> int:
    """Read an unsigned number. A signed one that is not negative is stored doubled."""
    value = shift = 0
    while (byte := file.read(1)[0]) >= 128:
        value, shift = value | (byte - 128) << shift, shift + 7
    return value | byte << shift
