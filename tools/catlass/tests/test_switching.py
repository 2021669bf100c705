"""Coming from CATLASS's generator: its scripts, its older names, and CUTLASS's spellings."""

import subprocess
from pathlib import Path

import pytest

from ...common.tests.mutation import mutants
from ..cli import main
from .helpers import basic, space, tree

CONFIG = """
import library, search_space
from manifest import OperationRegistry

open("ran", "w")
HALF = library.DataType.fp16

@OperationRegistry.register_high_priority('00_basic_matmul')
def mine(manifest):
    rows = library.LayoutType.RowMajor
    config = search_space.SearchSpaceConfiguration(
        kernel_type='00_basic_matmul',
        data_type_a=HALF, data_type_b=HALF, data_type_c=HALF,
        layout_a=rows, layout_b=rows, layout_c=rows,
        l1_tile_m_range=(32, 128), l1_tile_n_range=(128, 2 * 128), l1_tile_k_range=(128, 256),
        block_swizzle='Gemm::Block::GemmIdentityBlockSwizzle<3, 0>',
    )
    search_space.register_custom_kernel(config, manifest)
"""
LONG_FORM = """
@OperationRegistry.register('{name}')
def long_form(manifest):
    tiles = list(generate_tile_shapes(
        tile_shape_constraint_for_pingpong, arch_tag=manifest.arch, stages=(2), step=32,
        tile_shape_range=TileShapeRange(
            (64, 96), (128, 128), (128, 128), (64, 96), (128, 128), l0_tile_k_range=(32, 32)),
    ))
    LOGGER.info(f"{{len(tiles)}} tiles")
    swizzles = ['GemmIdentityBlockSwizzle<3, 0>', 'GemmIdentityBlockSwizzle<1,1>']
    for kind, shapes, swizzle in product([DataType.fp16, DataType.bf16], tiles, swizzles):
        outer, inner = shapes
        operand = library.GemmTypeDescription(kind, library.LayoutType.RowMajor)
        manifest.append(GemmOperation(
            kernel_type='{name}', l1_tile_shape=outer, l0_tile_shape=inner,
            a_type=operand, b_type=operand, c_type=operand, block_swizzle=swizzle))
"""
EDITED = CONFIG.replace("(32, 128)", "(64, 64)").replace("fp16", "bf16")
GENERATE = ["--kernels", "_64x128x128_", "--workspace-dir", "clone/build/tools/library"]


def checkout(config=CONFIG, spaces="", wrappers="BasicMatmulGemmOperation"):
    library = Path("clone/tools/library")
    for name, text in {
        "scripts/search_space_config.py": config,
        "scripts/search_space.py": spaces,
        "src/gemm_operation.h": wrappers,
    }.items():
        (library / name).parent.mkdir(parents=True, exist_ok=True)
        (library / name).write_text(text)


def converted_names(invoke, path, *flags):
    result = invoke(main, "convert", path, "-o", "spaces.yaml")
    assert (result.status, result.err) == (0, "")
    return invoke(main, "list", "--space", "spaces.yaml", *flags).out.split()


def test_the_short_form_is_converted_without_being_run(invoke):
    Path("config.py").write_text(EDITED)
    names = converted_names(invoke, "config.py", "--kernels", "00_basic")
    assert len(names) == 243
    assert names[0] == basic(64).replace("fp16", "bf16")
    assert not Path("ran").exists()


def test_the_long_form_keeps_its_order_and_yields_to_the_short(invoke):
    both = LONG_FORM.format(name="basic_matmul") + LONG_FORM.format(name="27_matmul_gelu")
    checkout("", both)
    names = converted_names(invoke, "clone", "--kernels", "00_basic")
    fp16 = [basic(m).replace("3x0", swizzle) for m in (64, 96) for swizzle in ("3x0", "1x1")]
    assert names == fp16 + [name.replace("fp16", "bf16") for name in fp16]
    checkout(EDITED, both.replace("'basic", "'00_basic"))
    assert len(converted_names(invoke, "clone", "--kernels", "00_basic,gelu")) == 243 + 8


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2 * 128", "largest()", "c.py:15:58: error: cannot tell what `largest()` gives"),
        ("    search_space.reg", "    if x: search_space.reg", "c.py:18:5: error: cannot tell"),
        ("DataType.fp16", "DataType.fp61", "c.py:9:1: error: unknown dtype 'fp61'"),
        ("(32, 128)", "(1024, 1024)", "c.py:9:1: error: this entry yields no kernel"),
        ("library.DataType.fp16", "HALF", "c.py:9:1: error: a value here is defined by itself"),
        ("def mine", "de mine", "c.py:9:1: error: invalid Python"),
        ("@Op", "# @Op", "c.py: error: no search space is registered here"),
    ],
)
def test_what_cannot_be_converted_is_located(invoke, old, new, message):
    Path("c.py").write_text(CONFIG.replace(old, new))
    result = invoke(main, "convert", "c.py", "-o", "spaces.yaml")
    assert (result.status, Path("spaces.yaml").exists()) == (1, False)
    assert result.err.startswith(message)


def test_damaged_scripts_give_a_space_or_a_located_error(invoke):
    for text in mutants(CONFIG + LONG_FORM.format(name="27_matmul_gelu"), 200):
        result = invoke(main, "convert", "-", stdin=text)
        assert result.out if result.status == 0 else result.err.startswith("<stdin>:"), text


def stops(invoke, message, *flags):
    result = invoke(main, *flags)
    return result.status == 1 and message in result.err


def test_an_edited_script_stops_generate_until_it_is_converted(invoke):
    checkout(EDITED)
    ignored = "search_space_config.py:9:1: error: this space of 00_basic_matmul would have no"
    assert stops(invoke, ignored, *GENERATE)
    assert stops(invoke, ignored, *GENERATE, "--workspace-dir", "w", "--catlass-dir", "clone")
    assert not list(Path().rglob("generated"))
    invoke(main, "convert", "clone", "-o", "spaces.yaml")
    Path("spaces.yaml").write_text(Path("spaces.yaml").read_text().replace("64, 64", "64, 96"))
    assert invoke(main, *GENERATE, "--space", "spaces.yaml").status == 0
    checkout(EDITED.replace("(64, 64)", "(32, 64)"))
    assert stops(invoke, "it has changed since spaces.yaml:4", *GENERATE, "--space", "spaces.yaml")
    checkout()
    assert invoke(main, *GENERATE).status == 0


OWN_SPACE = LONG_FORM.format(name="00_basic_matmul")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (OWN_SPACE.replace("tile_shape_constraint_for_pingpong", "squares"), "pruning function"),
        (OWN_SPACE.replace("tile_shape_constraint_for_pingpong", "lambda *_: 1"), "pruning func"),
        (OWN_SPACE.replace("stages=(2)", "stages=(3)"), "stages only prune"),
        (OWN_SPACE.replace("step=32", "element_sizes=(4, 4, 4)"), "a larger type than fp16"),
        (OWN_SPACE.replace("step=32", "step=sizes()"), "cannot tell what `sizes()` gives"),
        ("def tile_shape_constraint_for_pingpong(l1, l0):\n    return 1\n", "not as in any"),
        ("L1_SIZE_MAX = 1024\n", "L1_SIZE_MAX is not as in any"),
        ("OperationRegistry.register('00_basic_matmul')(mine)\n", "cannot tell what"),
    ],
)
def test_an_edit_that_cannot_be_converted_stops_both_commands(invoke, script, message):
    checkout("from manifest import OperationRegistry", OWN_SPACE + script)
    assert stops(invoke, message, "convert", "clone")
    assert stops(invoke, message, *GENERATE)
    assert invoke(main, *GENERATE, "--space", space({})).status == 0


def test_convert_keeps_an_edited_file(invoke):
    checkout()
    convert = ["convert", "clone", "-o", "spaces.yaml"]
    assert invoke(main, *convert).status == 0
    checkout(EDITED)
    assert invoke(main, *convert).status == 0
    Path("spaces.yaml").write_text(edited := Path("spaces.yaml").read_text() + "# Mine.\n")
    assert stops(invoke, "--force", *convert)
    assert Path("spaces.yaml").read_text() == edited
    assert invoke(main, *convert, "--force").status == 0
    assert stops(
        invoke, "--force", *convert, "-o", "clone/tools/library/scripts/search_space_config.py"
    )


def test_a_checkout_gets_only_the_families_that_it_can_compile(invoke):
    checkout(wrappers="BasicMatmulGemmOperation GroupedMatmulGemmOperation")
    assert "576 a2 kernels" in invoke(main, *GENERATE, "--kernels", "grouped_matmul").err
    assert "has no 27_matmul_gelu" in invoke(main, *GENERATE, "--kernels", "gelu").err


def timings(*names):
    rows = (f"{5 + at},{name},1,2,3,fp16:row,fp16:row,fp16:row\n" for at, name in enumerate(names))
    return "task_duration(us),description,m,n,k,A,B,C\n" + "".join(rows)


def test_names_of_catlass_1_2_are_read(invoke):
    old = basic(64).replace("00_", "")
    result = invoke(main, "select", "-", stdin=timings(old))
    assert (basic(64) in result.out, "warning" in result.err) == (True, False)
    Path("old.yaml").write_text(result.out.replace("00_", ""))
    assert invoke(main, "list", "--selection", "old.yaml").out.split() == [basic(64)]
    assert invoke(main, "list", "--kernels", old).out.split() == [basic(64)]
    assert "is generated" in invoke(main, "explain", old).out
    path = space({"family": "basic_matmul", "l1": "{m: 64, n: 128, k: 128}"})
    assert invoke(main, "list", "--space", path, "--kernels", "basic").out.split() == [basic(64)]


GELU = basic(64).replace("00_basic_matmul", "27_matmul_gelu")
GROUPED = [
    basic(64).replace("00_basic", "08_grouped"),
    GELU.replace("27_matmul_gelu", "02_grouped_matmul_slice_m"),
]


@pytest.mark.parametrize(
    ("names", "answers"),
    [
        ([GELU, basic(64)], {"": basic(64), "matmul": basic(64), "gelu": GELU, "27": GELU}),
        ([GELU], {"": None, "matmul": None, "27_matmul_gelu": GELU}),
        (GROUPED, {"": None, "grouped": None, "08": GROUPED[0], "02_grouped": GROUPED[1]}),
    ],
)
def test_select_kernel_never_returns_another_operation(invoke, names, answers):
    invoke(main, "select", "-", "-o", "best.yaml", stdin=timings(*names))
    assert invoke(main, "--selection", "best.yaml", "--workspace-dir", "w").status == 0
    source = tree("w")["generated/selected_kernels.h"].decode()
    for family, name in answers.items():
        row = '"fp16:row", ' * 3
        call = f'Catlass::Library::SelectKernel(1, 2, 3, {row}0, "{family}")'
        test = f'std::string_view({call}) == "{name}"' if name else f"{call} == nullptr"
        source += f"static_assert({test});\n"
    command = ["c++", "-std=c++17", "-fsyntax-only", "-w", "-xc++", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def test_f16_means_fp16_and_all_means_all(invoke):
    def names(*terms):
        return invoke(main, "list", "--arch", "sm80", *terms).out.split()

    assert names("--kernels", "f16") == names("--kernels", "fp16") != []
    assert names("--kernels", "all") == names()
    assert names("--kernels", "all,!f16") == [name for name in names() if "fp16" not in name]


@pytest.mark.parametrize(
    ("name", "prefix"),
    [("sm90_gemm_e4m3_128x128", "sm90_"), ("cpu_gemm_x", "cpu_"), (GELU[:-1], "catlass_")],
)
def test_explain_suggests_names_of_the_same_back_end(invoke, name, prefix):
    suggested = invoke(main, "explain", name).err.splitlines()[1:]
    assert [line.strip().startswith(prefix) for line in suggested] == [True] * 3
