"""Translating the functions of an exported program from Python into C99, a line at a time.

It knows only what they use: annotated variables and lists, `if`, `while`, `for` over a range, and arithmetic.
A conditional expression must be all that is assigned or returned, and `not` must stand before a single value.
`//` and `%` are never applied to a negative number, on which the two languages differ.
"""

import re

# With those of later standards, and the macros in lower case that compilers and the standard library define.
_KEYWORDS = """
    alignas alignof asm auto bool break case char complex const constexpr continue default do double else
    enum errno extern false float for fortran goto i386 if imaginary inline int linux long main
    math_errhandling mips noreturn nullptr register restrict return short signed sizeof sparc static
    static_assert stderr stdin stdout struct sun switch thread_local true typedef typeof typeof_unqual union
    unix unsigned void volatile while
"""
C_KEYWORDS = frozenset(_KEYWORDS.split())

# The names of the C library, up to C23. Those in capitals are left out, since no export may have one.
C_LIBRARY = r"""(?x)
    # What the standard reserves by a prefix or a suffix
    (is|to|str|mem|wcs)[a-z]\w* | (atomic|memory|cnd|mtx|thrd|tss|stdc|ckd|cr|va)_\w+ | \w+_t
    | (PRI|SCN)[a-zBX]\w* | [LMP]_\w+

    # math.h and complex.h, with the suffix for each type of number
    | (
        c?(a?(cos|sin|tan)(h|pi)? | exp(2|10)?(m1)? | log(2|10)?(1p|p1)? | pow | sqrt | erfc? | [lt]?gamma)
        | atan2(pi)? | cabs | carg | cimag | conj | cproj | creal | canonicalize | cbrt | ceil | compoundn
        | copysign | fabs | fdim | floor | fma | fmod | frexp | hypot | f(max|min)(imum)?(_?mag)?(_num)?
        | u?fromfpx? | [gs]etpayload(sig)? | [il]?logb | ldexp | l?l?(rint|round) | modf | nan | nearbyint
        | next(after|toward|up|down) | pow(n|r|10) | remainder | remquo | rootn | roundeven | rsqrt | trunc
        | scalbl?n? | [fd](\d+x?)?(add|sub|mul|div|fma|sqrt) | l?l?quant(ize|um|exp) | samequantum
        | (en|de)code(dec|bin) | signbit | fpclassify | [jy][01n] | drem | finite | significand | sincos
    )([fl] | [fd]\d+x?)?(_r)?
    | signgam | fe(clear|get|set|raise|test|hold|update|_dec_[gs]et)(except(flag)?|round|env|mode)

    # stdio.h, stdlib.h, time.h and wchar.h, with the bounds-checked and re-entrant forms
    | (
        v?(f|s|sn|as|d)?n?w?(printf|scanf) | f?(get|put)w?(c|s|char) | ungetw?c | clearerr | perror | remove
        | f(close|eof|error|flush|[gs]etpos|open|read|reopen|seek|tell|wide|write) | rename | rewind
        | setv?buf | tmp(file|nam) | abort | (l?l?|imax)(abs|div) | (at|_?quick_|at_quick_)?exit | getenv
        | ato(f|i|ll?) | bsearch | qsort | (aligned_|c|m|re)alloc | free(_(aligned_)?sized)? | s?rand | system
        | (asc|c|diff|gm|local|mk)?time | clock | timegm | timespec_get(res)? | btowc | wmem\w+ | c\d+rtomb
        | mb(r?len|r?towc|sinit|sr?towcs|rtoc\d+) | wc(r?tomb|tob|trans|type)
    )(_[rs])? | \w+_handler_s

    # The smaller headers
    | assert | offsetof | unreachable | call_once | once_flag | kill_dependency | (set|long)jmp | jmp_buf
    | signal | raise | setlocale | localeconv | (and|or|not|xor)(_eq)? | bitand | bitor | compl

    # The keywords of C++ that are likely names, since a C++ program could not call such a function
    | catch | class | concept | delete | explicit | export | friend | mutable | namespace | new | operator
    | private | protected | public | requires | template | this | throw | try | typename | using | virtual

    # The commonest of POSIX, which a program's other files may be calling
    | (pthread|posix)_\w+ | accept | access | alarm | alloca | b(cmp|copy|zero) | bind | chdir | chmod
    | p?close | connect | creat | dup2? | environ | exec[lv][ep]? | fdopen | ffsl?l? | fileno | fork
    | get(cwd|line|opt|pid) | r?index | kill | (un)?link | listen | lseek | mkdir | mmap | p?open | pause
    | pipe | poll | s?random | [dlms]rand48 | read | recv | rmdir | select | send | (put|set|unset)env
    | u?sleep | socket | [fl]?stat | stpn?cpy | sync | wait | write
"""

_INDENT = "    "

# How a line of Python is rewritten, in this order. A type is marked as <type> until the last step.
_REWRITES = {
    r"^def (\w+)(\(.*\)) -> (\w+):$": r"static <\3>\1\2 {",
    r"^(\w+): list\[(\w+)\] = \[.*\] \* (.+)": r"<\2>\1[\3] = {0}",
    r"(\w+): list\[(\w+)\]": r"<\2>*\1",
    r"(\w+): tuple\[float, \.\.\.\]": r"const <float>*\1",
    r"(\w+): bytes": r"const <bool>*\1",
    r"(\w+): (\w+)": r"<\2>\1",
    r"^for (\w+) in range\((?:(.+), )?(.+)\):$": r"for (<int>\1 = \2; \1 < \3; \1++) {",
    r" = ;": " = 0;",
    r"^(if|while) (.+):$": r"\1 (\2) {",
    r"(= |^return )(.+) if (.+) else (.+)": r"\1\3 ? \2 : \4",
    r"([-+.\w\[\]]+ <=?) ([\w\[\]]+) (<=? [-+.\w\[\]]+)": r"(\1 \2 && \2 \3)",
    r"\bint\(": "(int64_t)(",
    r"\b_(?=[a-z])": "lcs_",  # C keeps names that start with an underscore for itself
    r" is not ": " != ",
    r" is ": " == ",
    r" and ": " && ",
    r" or ": " || ",
    r"\bnot ": "!",
    r"//": "/",
    r"\bTrue\b": "1",
    r"\bFalse\b|\bNone\b(?!>)": "0",
    r"(?<! \{)$": ";",
    "<None>": "void ",
    "<bool>": "unsigned char ",
    "<int>": "int64_t ",
    "<float>": "double ",
}


def comment(text: str) -> str:
    """Write any text as a comment of plain ASCII that it cannot end, nor continue with a trigraph."""
    plain = re.sub("[^ -~]", lambda found: ascii(found[0])[1:-1], text.replace("×", "*"))
    return "/* " + re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", plain) + " */"


def translate(function: str) -> str:
    """Translate one function, with its docstring and the comments that end its lines."""
    lines = []
    depth = 0  # of the blocks that are open
    for line in [*function.split("\n"), ""]:
        code, _, remark = line.lstrip().partition("  # ")
        while not line.startswith(_INDENT * depth):
            depth -= 1
            lines.append(_INDENT * depth + "}")
        if code.startswith('"""'):
            lines.append(_INDENT * depth + comment(code.strip('"')))
        elif code:
            for pattern, replacement in _REWRITES.items():
                code = re.sub(pattern, replacement, code)
            lines.append(_INDENT * depth + code + (remark and f"  {comment(remark)}"))
            depth += code.endswith("{")
    return "\n".join(lines)
