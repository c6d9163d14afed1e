"""Content that the messages of every framework have."""

import base64

# One pixel. It is no UTF-8, and holds NULs.
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d4944415478da63f8cfc0f01f00050001ff56c72f0d0000000049454e44ae426082"
)
PDF = b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n%%EOF\n"
SIGNATURE = b"\x12\xfb\xff\xfe\x00signed\x80"
THOUGHT = "The user wants the total.\n\nLook it up first. "
URL = "https://example.com/manual"


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


PNG_URL = f"data:image/png;base64,{encoded(PNG)}"
