"""Schema types and defaults with their C++, both to compare and to compile."""

# An argument, its C++, and its C++ in a symint operator if that differs.
PARAMETERS = [
    ("Tensor(a) x", "const at::Tensor & x"),
    ("Tensor(a!) x", "at::Tensor & x"),
    ("Tensor? x=None", "const c10::optional<at::Tensor> & x = {}"),
    ("Tensor(a!)? x", "c10::optional<at::Tensor> & x"),
    ("Tensor(a!)[] x", "at::TensorList x"),
    ("Tensor[]? x=None", "c10::optional<at::TensorList> x = c10::nullopt"),
    ("Tensor?[] x", "const c10::List<c10::optional<at::Tensor>> & x"),
    ("Scalar? x=-.5", "const c10::optional<at::Scalar> & x = -.5"),
    ("Scalar[] x=[1, 2.5]", "at::ArrayRef<at::Scalar> x = {1,2.5}"),
    ("int x=Mean", "int64_t x = at::Reduction::Mean"),
    ("int x=-9223372036854775808", "int64_t x = INT64_MIN"),
    ("int[2] x=1", "at::IntArrayRef x = 1"),
    ("int[2]? x=1", "at::OptionalIntArrayRef x = 1"),
    ("int[]? x=[0, 1]", "at::OptionalIntArrayRef x = {0,1}"),
    ("int[][] x=[[1,2],[]]", "at::ArrayRef<at::IntArrayRef> x = {{1,2},{}}"),
    ("int?[] x=[None,1]", "at::ArrayRef<c10::optional<int64_t>> x = {c10::nullopt,1}"),
    ("SymInt? x=2", "c10::optional<int64_t> x = 2", "c10::optional<c10::SymInt> x = 2"),
    ("SymInt[2] x=-1", "at::IntArrayRef x = -1", "c10::SymIntArrayRef x = c10::SymInt(-1)"),
    (
        "SymInt[]? x=[1,2]",
        "at::OptionalIntArrayRef x = {1,2}",
        "at::OptionalSymIntArrayRef x = {1,2}",
    ),
    ("SymBool x", "c10::SymBool x"),
    ("float x=1e-05", "double x = 1e-05"),
    ("float[2] x=1", "at::ArrayRef<double> x = 1"),
    (
        "float[]? x=[1.,2]",
        "c10::optional<at::ArrayRef<double>> x = at::ArrayRef<double>({1.,2})",
    ),
    ("bool[2] x=[True,False]", "::std::array<bool,2> x = {true,false}"),
    ("bool[2] x=True", "::std::array<bool,2> x = {true,true}"),
    (
        "bool[2]? x=False",
        "c10::optional<::std::array<bool,2>> x = ::std::array<bool,2>({false,false})",
    ),
    (r"""str x='a, "b" = \'c\')\n'""", r'''c10::string_view x = "a, \"b\" = 'c')\n"'''),
    ("str? x='é??/'", r'c10::optional<c10::string_view> x = "\303\251?\?/"'),
    ("str[] x=['a']", 'at::ArrayRef<c10::string_view> x = {"a"}'),
    ("ScalarType x=float", "at::ScalarType x = at::kFloat"),
    ("Device? x='cpu'", 'c10::optional<at::Device> x = at::Device("cpu")'),
    ("DeviceIndex x=0", "at::DeviceIndex x = 0"),
    ("Dimname[1]? x", "c10::optional<at::DimnameList> x"),
    ("int x=1, int y, int z=2", "int64_t x, int64_t y, int64_t z = 2"),
    (
        "*, ScalarType dtype=long, Layout? layout, Device? device, bool pin_memory",
        "c10::optional<at::ScalarType> dtype = {}, c10::optional<at::Layout> layout = {}, "
        "c10::optional<at::Device> device = {}, c10::optional<bool> pin_memory = {}",
    ),
]
RETURNS = [
    ("()", "void"),
    ("(Tensor)", "at::Tensor"),
    ("Tensor?", "c10::optional<at::Tensor>"),
    ("Tensor(a)[]", "::std::vector<at::Tensor>"),
    ("int[]?", "c10::optional<::std::vector<int64_t>>"),
    ("(Scalar a, SymInt b)", "::std::tuple<at::Scalar,c10::SymInt>"),
]
