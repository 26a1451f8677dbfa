"""Write reference/text/unicode_ranges.hpp: where `tokenizers` knows another Unicode than we do."""

import itertools
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

import unicodedata2
from tokenizers import Regex, normalizers, pre_tokenizers

OUTPUT = Path(__file__).resolve().parents[2] / "reference" / "text" / "unicode_ranges.hpp"
CHARACTERS = [chr(code) for code in itertools.chain(range(0xD800), range(0xE000, 0x110000))]
RANGES_ON_A_LINE = 4

HEADER = """\
// Where the tokenizers library knows another version of Unicode than Oniguruma and utf8proc do.
// Written by data/scripts/make_unicode_ranges.py.
#pragma once

#include <array>

namespace scissorhands {

struct CodeRange {
  char32_t first, last;
};

// clang-format off
"""
FOOTER = """\
// clang-format on

}  // namespace scissorhands
"""


def beyond_unicode_14(category: str, belongs: Callable[[str], bool]) -> set[str]:
    theirs = set(filter(belongs, CHARACTERS))
    ours = {c for c in CHARACTERS if unicodedata.category(c).startswith(category)}
    assert ours <= theirs, "the library lacks some, which a list of additions cannot express"
    return theirs - ours


def in_patterns(category: str) -> set[str]:
    remover = pre_tokenizers.Split(Regex(rf"\p{{{category}}}"), "removed")
    return beyond_unicode_14(category, lambda c: not remover.pre_tokenize_str(c))


def in_digits() -> set[str]:
    splitter = pre_tokenizers.Digits()
    return beyond_unicode_14("N", lambda c: len(splitter.pre_tokenize_str("a" + c)) == 2)


def not_normalised() -> set[str]:
    """What the library neither reorders nor decomposes, and what such characters compose from."""
    decomposer = normalizers.NFD()
    found = set()
    for c in CHARACTERS:
        probe = f"\u0345{c}\u0334"  # the highest and the lowest combining class
        if decomposer.normalize_str(probe) != unicodedata2.normalize("NFD", probe):
            found |= {c, unicodedata2.normalize("NFD", c)[0]}
    assert all(decomposer.normalize_str(c) == c for c in found)
    return found


def table(name: str, comment: str, characters: Iterable[str]) -> str:
    codes = enumerate(sorted(map(ord, characters)))
    runs = [list(run) for _, run in itertools.groupby(codes, lambda pair: pair[1] - pair[0])]
    ranges = [f"{{0x{run[0][1]:05X}, 0x{run[-1][1]:05X}}}," for run in runs]
    starts = range(0, len(ranges), RANGES_ON_A_LINE)
    body = "".join(f"    {' '.join(ranges[i : i + RANGES_ON_A_LINE])}\n" for i in starts)
    declaration = f"inline constexpr std::array<CodeRange, {len(ranges)}> {name}"
    return f"/// {comment}\n{declaration}{{{{\n{body}}}}};\n"


def main() -> None:
    assert unicodedata.unidata_version == "14.0.0", "use Python 3.11, for the Unicode of Debian 12"
    newest = unicodedata2.unidata_version
    tables = [
        table("kNewLetters", r"Its \p{L}, less that of Unicode 14.", in_patterns("L")),
        table("kNewCapitals", r"Its \p{Lu}, likewise.", in_patterns("Lu")),
        table("kNewSmallLetters", r"Its \p{Ll}, likewise.", in_patterns("Ll")),
        table("kNewModifiers", r"Its \p{Lm}, likewise.", in_patterns("Lm")),
        table("kNewOtherLetters", r"Its \p{Lo}, likewise.", in_patterns("Lo")),
        table("kNewMarks", r"Its \p{M}, likewise.", in_patterns("M")),
        table("kNewNumbers", r"Its \p{N}, likewise.", in_patterns("N")),
        table("kNewDigits", "What its Digits stage splits off, likewise.", in_digits()),
        table(
            "kNotNormalised",
            f"Its NFC leaves these alone, and that of Unicode {newest} does not.",
            not_normalised(),
        ),
    ]
    OUTPUT.write_text(HEADER + "\n".join(tables) + FOOTER, encoding="ascii")


if __name__ == "__main__":
    main()
