//! Findings of the parser and the type checker.

clinic_syntax::codes! {
    /// The tokens do not form a declaration, statement or expression.
    SYNTAX = "syntax";
    /// A variable, function, type or label is used and never declared. A kernel cannot see the
    /// variables of its host program.
    UNDECLARED = "undeclared";
    /// A name is declared twice in one scope, or with two different types.
    REDECLARED = "redeclared";
    /// A word that OpenCL C reserves is used as a name: a keyword such as `local` or `half`, a type
    /// such as `float4`, a macro such as `M_PI`, or `main` for a function.
    ///
    /// The repair adds `_` to the name. A kernel keeps the name that the host knows, through an `asm` label.
    RESERVED_WORD = "reserved-word";
    /// A declaration breaks a rule of C or OpenCL C on specifiers, attributes, types or storage.
    INVALID_DECLARATION = "invalid-declaration";
    /// A declaration names no type. Old compilers assume `int`; newer ones refuse it.
    IMPLICIT_INT = "implicit-int";
    /// A kernel has a result, or a parameter of a type that the host cannot set.
    KERNEL_SIGNATURE = "kernel-signature";
    /// An object is declared in an address space where it cannot live, or a pointer is converted
    /// or compared across address spaces.
    ADDRESS_SPACE = "address-space";
    /// A value cannot be converted to the type that its place needs.
    TYPE_MISMATCH = "type-mismatch";
    /// A pointer is converted to a pointer to another type, or loses `const`, without a cast.
    /// Older compilers warn and newer ones refuse it.
    ///
    /// The repair adds the cast, which changes nothing else.
    INCOMPATIBLE_POINTER = "incompatible-pointer";
    /// An operator is applied to a type that it does not work on.
    INVALID_OPERAND = "invalid-operand";
    /// Something that is constant, or is no object, is assigned to.
    NOT_ASSIGNABLE = "not-assignable";
    /// A structure has no such member, or a vector no such component.
    UNKNOWN_MEMBER = "unknown-member";
    /// A function is called with too many or too few arguments.
    ARGUMENT_COUNT = "argument-count";
    /// No form of an overloaded function takes these arguments.
    ///
    /// If vectors differ in their elements alone, the repair converts them as for `ambiguous-call`.
    NO_OVERLOAD = "no-overload";
    /// Several forms of an overloaded function fit the arguments equally well.
    ///
    /// The repair casts the arguments for the form that harms their values least. A constant takes the
    /// type of the other arguments; an `int` and a `uint` meet in `long`; an integer given to a function
    /// of floating point becomes a `float`, and a `long` a `double`. A `double` that is not a plain number
    /// stays one. If a value could still change its sign or lose bits, `clinic fix` needs `--unsafe`.
    AMBIGUOUS_CALL = "ambiguous-call";
    /// An array size, `case`, enumerator or static initializer cannot be computed by the compiler.
    NOT_CONSTANT = "not-constant";
    /// An initializer has the wrong shape or number of elements for its object.
    INITIALIZER = "initializer";
    /// A `break`, `continue`, `case` or `return` does not fit the statement or function around it.
    CONTROL_FLOW = "control-flow";
    /// The construct is C, but OpenCL C leaves it out: function pointers, bit-fields, variable
    /// argument lists and arrays of variable length.
    UNSUPPORTED = "unsupported";
    /// A type or function needs a later version of OpenCL C, an extension or an optional feature.
    UNAVAILABLE = "unavailable";
    /// A pragma enables an extension that the target lacks.
    ///
    /// `clinic fix` puts the pragma under `#ifdef`, and `clinic run` leaves it out. cl_amd_fp64 becomes cl_khr_fp64.
    UNKNOWN_EXTENSION = "unknown-extension";
    /// A function such as `__builtin_abs` belongs to some compilers only, and Clinic cannot check its use.
    COMPILER_BUILTIN = "compiler-builtin";
    /// A `_Static_assert` fails.
    STATIC_ASSERT = "static-assert";
}
