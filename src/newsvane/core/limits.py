"""Sizes past which users' files are refused. Each is well above real use."""

MAX_HEADLINE_CHARACTERS = 10_000
MAX_RECORD_BYTES = 16 << 20
MAX_JSON_DOCUMENT_BYTES = 256 << 20
MAX_WORKBOOK_BYTES = 1 << 30
# Real text packs 3 to 30 times. Small files are let off, since repetitive ones pack far better.
MAX_PACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 128 << 20
