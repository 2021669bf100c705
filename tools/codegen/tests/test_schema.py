import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ...common.schema.model import (
    Alias,
    Base,
    Constant,
    Items,
    Kind,
    ListOf,
    Number,
    OptionalOf,
    Schema,
    String,
    Value,
)
from ...common.schema.parser import parse_schema
from .support import DATA, load_yaml, write_ops, write_schemas

names = st.sampled_from(["a", "self", "_x1", "Tensor", "int", "e5", "out", "__iand__"])
sets = st.lists(st.sampled_from("abc"), min_size=1, max_size=2).map(tuple)
after = st.sampled_from([(), ("*",)]) | sets
aliases = st.builds(Alias, sets, st.just(False), after) | st.builds(
    Alias, st.just(("a",)), st.just(True), after
)
types = st.recursive(
    st.sampled_from(Base),
    lambda inner: (
        st.builds(ListOf, inner, st.none() | st.integers(0, 99))
        | inner.filter(lambda type_: not isinstance(type_, OptionalOf)).map(OptionalOf)
    ),
    max_leaves=3,
)
tensors = st.sampled_from([Base.TENSOR, OptionalOf(Base.TENSOR), ListOf(Base.TENSOR)])
typed = st.tuples(types, st.none()) | st.tuples(tensors, aliases)
defaults = st.recursive(
    st.builds(Constant, names)
    | (st.integers() | st.floats(allow_nan=False, allow_infinity=False)).map(repr).map(Number)
    | st.text("a ,=)]*'\"\\\né", max_size=5).map(lambda text: String(repr(text), text)),
    lambda inner: st.lists(inner, max_size=3).map(tuple).map(Items),
    max_leaves=4,
)


@st.composite
def schemas(draw):
    drawn = draw(st.lists(st.tuples(typed, names, st.none() | defaults), max_size=4))
    positional = draw(st.integers(0, len(drawn)))
    arguments = [
        Value(type_, name, alias, default, index >= positional)
        for index, ((type_, alias), name, default) in enumerate(drawn)
    ]
    drawn = draw(st.lists(st.tuples(typed, st.just("") | names), max_size=3))
    returns = [Value(type_, name, alias) for (type_, alias), name in drawn]
    return Schema(draw(names), draw(st.just("") | names), tuple(arguments), tuple(returns))


TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d[\d.e+-]*|\w+|->|\S""")


@settings(max_examples=250)
@given(schemas(), st.randoms(use_true_random=True))
def test_a_printed_schema_parses_to_itself_with_any_spacing(schema, random):
    assert parse_schema(str(schema)) == schema
    text = ""
    for token in TOKEN.findall(str(schema)):
        gaps = [" ", "\t", " \n  "] + [""] * (not re.fullmatch(r"\w\w", text[-1:] + token[0]))
        text += random.choice(gaps) + token
    assert parse_schema(text + " ") == schema


FIXTURE = load_yaml(DATA / "ops.yaml")
VALID = [entry["func"] for entry in FIXTURE["official"] + FIXTURE["custom"]]
PIECES = [
    *"()[]?!*,=.|'\"\\-_ 0é²",
    "",
    "->",
    "::",
    "Tensor",
    "(a!)",
    "=None",
    "[]",
    "=[1]",
    "class",
]
edits = st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES))


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from(VALID), st.lists(edits, min_size=1, max_size=3)),
        min_size=40,
        max_size=40,
    )
)
def test_a_mutated_schema_is_generated_or_gets_a_located_error(generate, mutations):
    texts = []
    for text, changes in mutations:
        for place, length, piece in changes:
            start = int(place * len(text))
            text = text[:start] + piece + text[start + length :]
        texts.append(text)
    write_schemas(*texts)
    result = generate("--dry-run", "--unsharded", "--quiet")
    located = [re.match(r"ops\.yaml:(\d+):\d+: error: ", line) for line in result.err.splitlines()]
    assert all(located), result.err
    assert result.status == (1 if located else 0)
    reported = {int(match[1]) for match in located}
    for index, text in enumerate(texts):
        if 3 + 2 * index not in reported:
            assert parse_schema(str(parse_schema(text))) == parse_schema(text)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("f(Tensor(a!) self) -> Tensor(a!)", Kind.FUNCTIONAL),
        ("__and__(Tensor self) -> Tensor", Kind.FUNCTIONAL),
        ("__invert__(Tensor self) -> Tensor", Kind.FUNCTIONAL),
        ("__ior__(Tensor(a!) self) -> Tensor(a!)", Kind.INPLACE),
        ("_f_(Tensor(a!)[] self) -> ()", Kind.INPLACE),
        ("f.x(*, Tensor(a!) y, Tensor(b!) _scratch_0) -> Tensor(a!)", Kind.OUT),
        ("f.out(Tensor(a!) y) -> ()", Kind.MUTABLE),
    ],
)
def test_kinds(generate, text, kind):
    assert parse_schema(text).kind is kind
    write_schemas(text)
    assert generate("--dry-run", "--unsharded").status == 0


# `^` marks the column that the error must name.
REJECTED = {
    "f(^Tensr a) -> ()": "did you mean 'Tensor'?",
    "f(^double a) -> ()": "did you mean 'float'?",
    "f(Tensor^) -> ()": "expected the argument's name, found ')'",
    "f(Tensor a)^": "expected '->'",
    "f() -> Tensor^, Tensor": "several returns go in parentheses",
    "f(*, int a, ^*, int b) -> ()": "a second '*'",
    "f(int a, *^) -> ()": "a keyword-only argument",
    "f(^int(a) a) -> ()": "only Tensor, Tensor? and Tensor[]",
    "f(Tensor(a|b^!) a) -> ()": "one alias set",
    "f(int?^? a) -> ()": "already optional",
    "f(int[^-1] a) -> ()": "a list size",
    "f(int" + "[]" * 16 + "^[] a) -> ()": "limit of 16",
    "f(int[] a=" + "[" * 16 + "^" + "[" * 5000: "limit of 16",
    "^f(" + "int a, " * 3000: "limit of 20,000",
    "f(int^\xa0a) -> ()": "found '\\xa0'",
    "f(str a=^'x) -> ()": "no closing quote",
    "f(str a='^\\d') -> ()": "unknown escape",
    "^f_out(Tensor a) -> ()": "write 'f.out'",
    "^f.functional(Tensor(a!) a) -> ()": "the operator is mutable",
    "f(int a, ^int a) -> ()": "a second argument 'a'",
    "f_(^Tensor self) -> Tensor": "needs 'Tensor(a!) self'",
    "f_(Tensor(b!) self) -> ^Tensor": "write '-> Tensor(b!)'",
    "f_(Tensor(a!)[] self) -> ^Tensor(a!)[]": "write '-> ()'",
    "f_(Tensor(a!) self, *, ^Tensor(b!) out) -> Tensor(a!)": "cannot have out arguments",
    "f(^Tensor(a!) a, Tensor self) -> ()": "after 'self'",
    "f(*, ^Tensor(a!) out, int b) -> Tensor(a!)": "must come last",
    "f(*, Tensor(a!) x, Tensor(b!) y) -> (^Tensor(b!), Tensor(a!))": "(Tensor(a!), Tensor(b!))",
    "f(*, Tensor(a!)[] out) -> ^Tensor": "write '-> ()'",
    "f(Tensor(a!) self) -> (Tensor(a!), ^Tensor)": "every return is written to",
    "f(Tensor(a!) x) -> ^Tensor(a!)": "alias of 'self'",
    "f(Tensor(a!) x, *, ^ScalarType dtype, Layout layout, Device device, bool pin_memory) -> ()": (
        "only a functional operator"
    ),
    "f(int[] a=^1) -> ()": "write [1]",
    "f(int a=^None) -> ()": "write 'int?'",
    "f(int? a=^none) -> ()": "did you mean 'None'?",
    "f(int a=^1.5) -> ()": "a whole number",
    "f(int a=^010) -> ()": "leading zero",
    "f(int a=^9223372036854775808) -> ()": "64 bits",
    "f(int a=^" + "9" * 5000 + ") -> ()": "too large",
    "f(float a=^inf) -> ()": "expected a number",
    "f(bool a=^true) -> ()": "did you mean 'True'?",
    "f(bool[2] a=^[True]) -> ()": "expected 2 values",
    "f(str a=^none) -> ()": "a quoted string",
    "f(ScalarType a=^flaot) -> ()": "did you mean 'float'?",
    "f(Tensor a=^0) -> ()": "has no literal",
    "f(^bool[] a) -> ()": "needs a size",
    "f(^int default) -> ()": "reserved in C++",
    "^delete() -> ()": "reserved in C++",
    "f() -> ^int[2]": "cannot have a size",
    "f(Tensor(a!)[] self) -> ^Tensor(a!)[]": "only a plain Tensor",
}


@pytest.mark.parametrize("marked", REJECTED, ids=lambda text: text[:50])
def test_rejections_name_the_column_and_the_cause(generate, marked):
    write_ops(f"custom:\n- func: {marked.replace('^', '')}\n  op_api: all_version")
    result = generate()
    assert result.status == 1
    assert result.err.startswith(f"ops.yaml:3:{9 + marked.index('^')}: error: ")
    assert REJECTED[marked] in result.err
    assert result.err.count("\n") == 1


@pytest.mark.parametrize(
    ("written", "place"),
    [
        ("""'f(str a=''x'', Tensr b) -> ()'""", "3:25"),
        ('''"f(str a=\\"x\\", Tensr b) -> ()"''', "3:25"),
        ("f(int a,\n      Tensr b) -> ()", "4:7"),
        (">-\n    f(int a,\n    int c, Tensr b) -> ()", "5:12"),
    ],
)
def test_columns_see_through_quotes_and_folds(generate, written, place):
    write_ops(f"custom:\n- func: {written}\n  op_api: all_version")
    assert generate().err.startswith(f"ops.yaml:{place}: error: unknown type 'Tensr'")
