"""Translating the functions of an exported program from Python into C99.

It knows only what they use: annotated variables and lists, `if`, `while`, `for` over a range, and arithmetic.
`//` and `%` are never applied to a negative number, on which the two languages differ.
"""

import ast
import re
import unicodedata
from collections.abc import Iterator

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

_TYPES = {
    "None": "void ",
    "bool": "int ",
    "int": "int64_t ",
    "float": "double ",
    "bytes": "const unsigned char *",
    "list[bool]": "unsigned char *",
    "list[int]": "int64_t *",
    "list[float]": "double *",
    "tuple[float, ...]": "const double *",
}
_SIGNS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "/",
    ast.Mod: "%",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Is: "==",
    ast.IsNot: "!=",
    ast.And: "&&",
    ast.Or: "||",
    ast.Not: "!",
    ast.USub: "-",
}


def comment(text: str) -> str:
    """Write any text as a comment of plain ASCII that it cannot end, nor continue with a trigraph."""
    plain = re.sub("[^ -~]", lambda found: _in_ascii(found[0]), text)
    return "/* " + re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", plain) + " */"


def _in_ascii(character: str) -> str:
    """Write a times sign as C does, a letter without its accent, and anything else as its code."""
    if character == "×":
        return "*"
    base = unicodedata.normalize("NFD", character)[0]
    return base if base.isascii() and base.isalpha() else ascii(character)[1:-1]


def translate(source: str) -> str:
    """Translate one function, with its docstring and the comments that end its lines."""
    function = ast.parse(source).body[0]
    assert isinstance(function, ast.FunctionDef) and function.returns is not None
    remarks = {number: line.partition("  # ")[2] for number, line in enumerate(source.split("\n"), 1)}
    purpose = ast.get_docstring(function)
    arguments = function.args.args
    listed = ", ".join(_type(argument.annotation) + argument.arg for argument in arguments)
    used = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    return "\n".join(
        [
            *([comment(purpose)] if purpose else []),
            f"static {_type(function.returns)}{_name(function.name)}({listed})\n{{",
            *(f"    (void){argument.arg};" for argument in arguments if argument.arg not in used),
            *_block(function.body[bool(purpose) :], remarks),
            "}",
        ]
    )


def _block(statements: list[ast.stmt], remarks: dict[int, str]) -> Iterator[str]:
    for statement in statements:
        remark = remarks[statement.lineno]
        yield f"    {_statement(statement)}{'  ' + comment(remark) if remark else ''}"
        if isinstance(statement, ast.If | ast.For | ast.While):
            yield from (f"    {line}" for line in _block(statement.body, remarks))
            yield "    }"


def _statement(node: ast.stmt) -> str:
    match node:
        case ast.AnnAssign(target, kind, ast.BinOp(ast.List(), _, length)):
            return f"{_type(kind).rstrip('*')}{_value(target)}[{_value(length)}] = {{0}};"
        case ast.AnnAssign(target, kind, ast.expr() as value):
            return f"{_type(kind)}{_value(target)} = {_value(value)};"
        case ast.Assign([target], value):
            return f"{_value(target)} = {_value(value)};"
        case ast.AugAssign(target, sign, value):
            return f"{_value(target)} {_SIGNS[type(sign)]}= {_value(value)};"
        case ast.If(test, _, []) | ast.While(test, _, []):
            return f"{type(node).__name__.lower()} ({_value(test)}) {{"
        case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [*start, stop]), _, []):
            first = _value(start[0]) if start else "0"
            return f"for (int64_t {name} = {first}; {name} < {_operand(stop)}; {name}++) {{"
        case ast.Return(ast.expr() as value):
            return f"return {_value(value)};"
        case ast.Expr(value):
            return f"{_value(value)};"
    raise NotImplementedError(ast.unparse(node))


def _value(node: ast.expr) -> str:
    match node:
        case ast.Constant(value):
            return repr(value) if isinstance(value, float) else str(int(value or 0))  # type: ignore[arg-type]
        case ast.Name(name):
            return _name(name)
        case ast.Subscript(array, index):
            return f"{_value(array)}[{_value(index)}]"
        case ast.Call(ast.Name("int"), [value]):
            return f"(int64_t){_operand(value)}"
        case ast.Call(function, arguments):
            return f"{_value(function)}({', '.join(map(_value, arguments))})"
        case ast.UnaryOp(sign, value):
            return _SIGNS[type(sign)] + _operand(value)
        case ast.BinOp(left, sign, right):
            return f"{_operand(left)} {_SIGNS[type(sign)]} {_operand(right)}"
        case ast.BoolOp(sign, values):
            sides = (
                _operand(one) if isinstance(one, ast.BoolOp | ast.IfExp) else _value(one) for one in values
            )
            return f" {_SIGNS[type(sign)]} ".join(sides)
        case ast.Compare(left, signs, rights):
            pairs = zip([left, *rights], signs, rights, strict=False)
            chain = " && ".join(f"{_operand(a)} {_SIGNS[type(sign)]} {_operand(b)}" for a, sign, b in pairs)
            return f"({chain})" if len(signs) > 1 else chain
        case ast.IfExp(test, body, other):
            return f"{_operand(test)} ? {_operand(body)} : {_operand(other)}"
    raise NotImplementedError(ast.unparse(node))


def _operand(node: ast.expr) -> str:
    is_chain = isinstance(node, ast.Compare) and len(node.ops) > 1
    is_loose = isinstance(node, ast.BinOp | ast.BoolOp | ast.Compare | ast.IfExp) and not is_chain
    return f"({_value(node)})" if is_loose else _value(node)


def _type(annotation: ast.expr | None) -> str:
    assert annotation is not None
    return _TYPES[ast.unparse(annotation)]


def _name(name: str) -> str:
    """C keeps names that start with an underscore for itself."""
    return f"lcs{name}" if name.startswith("_") else name
