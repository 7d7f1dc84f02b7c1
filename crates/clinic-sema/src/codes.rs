//! Findings of the parser and the type checker.

clinic_syntax::codes! {
    /// The source text does not form a valid declaration, statement or expression.
    ///
    /// No driver builds the program. Look for a missing semicolon, bracket or operand at the
    /// reported place or just before it.
    SYNTAX = "syntax";
    /// A variable, function, type or label is used and never declared.
    ///
    /// No driver builds the program. Correct the spelling, or declare the name before its use. A
    /// kernel cannot see the variables of its host program, so pass such a value as an argument or
    /// with `-D`.
    UNDECLARED = "undeclared";
    /// A name is declared twice in one scope, or is declared with two different types.
    ///
    /// No driver builds the program. Remove or rename one of the declarations, or make their types
    /// agree.
    REDECLARED = "redeclared";
    /// A word that OpenCL C reserves is used as a name.
    ///
    /// The word is a keyword such as `local` or `half`, a type such as `float4`, a macro such as
    /// `M_PI`, or `main` as the name of a function. Code that comes from C often has such names,
    /// and they fail the build.
    ///
    /// The repair adds `_` to the name. A kernel keeps the name that the host knows, through an
    /// `asm` label.
    RESERVED_WORD = "reserved-word";
    /// A declaration breaks a rule of C or OpenCL C about specifiers, attributes, types or storage.
    ///
    /// Compilers refuse the declaration or warn about it. The report names the rule that the
    /// declaration must follow.
    INVALID_DECLARATION = "invalid-declaration";
    /// A declaration names no type.
    ///
    /// Old compilers assume `int`, and newer ones refuse the program. Write the type.
    IMPLICIT_INT = "implicit-int";
    /// A kernel returns a value, or has a parameter of a type that the host cannot set.
    ///
    /// Drivers refuse such a kernel. Declare it `void`, and pass its results out through a buffer.
    /// In place of a type whose size depends on the device, such as `size_t` or `bool`, use an
    /// integer of a fixed width.
    KERNEL_SIGNATURE = "kernel-signature";
    /// An object is declared in an address space that cannot hold it, or a pointer is converted or
    /// compared across address spaces.
    ///
    /// Global, local, constant and private memory are separate, so drivers refuse the program. Give
    /// the pointer the address space of the data that it points to, or copy the data.
    ADDRESS_SPACE = "address-space";
    /// A value cannot be converted to the type that an assignment, an argument or another use of it
    /// needs.
    ///
    /// Drivers refuse the program, though older compilers only warn about some conversions. Change
    /// the type on one side, select a component or a member, or convert the value explicitly.
    TYPE_MISMATCH = "type-mismatch";
    /// A pointer is converted without a cast to a pointer to another type, or to one that drops
    /// `const`.
    ///
    /// Older compilers warn about the conversion, and newer ones refuse it.
    ///
    /// The repair adds the cast, which does not change what the program does.
    INCOMPATIBLE_POINTER = "incompatible-pointer";
    /// An operator is applied to a type that it does not accept.
    ///
    /// Drivers refuse the program. Convert the operand, or call the built-in function that does the
    /// job for that type.
    INVALID_OPERAND = "invalid-operand";
    /// The target of an assignment is constant, or is not an lvalue.
    ///
    /// Drivers refuse the program. Remove the `const` if the object is meant to change, or assign
    /// to a copy of it.
    NOT_ASSIGNABLE = "not-assignable";
    /// The program names a member that its structure does not have, or a component that its vector
    /// does not have.
    ///
    /// Drivers refuse the program. Correct the name, or use a type that has the member or
    /// component.
    UNKNOWN_MEMBER = "unknown-member";
    /// A function is called with too many or too few arguments.
    ///
    /// Drivers refuse the program. Pass one argument for each parameter of the function.
    ARGUMENT_COUNT = "argument-count";
    /// No overload of a function accepts the types of the arguments in a call.
    ///
    /// Drivers refuse the program. Convert the arguments to the types of one overload.
    ///
    /// If the arguments are vectors that differ only in their element types, the repair converts
    /// them, as `ambiguous-call` describes.
    NO_OVERLOAD = "no-overload";
    /// Several overloads of a function fit the arguments of a call equally well.
    ///
    /// The compiler cannot choose between them, so the build fails.
    ///
    /// The repair casts the arguments for the overload that changes their values least. A constant
    /// takes the type of the other arguments. An `int` and a `uint` both become `long`. For a
    /// floating-point function, an integer becomes a `float`, and a `long` becomes a `double`. A
    /// `double` stays a `double` unless it is a literal. If a value could still change its sign or
    /// lose bits, `clinic fix` needs `--unsafe`.
    AMBIGUOUS_CALL = "ambiguous-call";
    /// An array size, a `case` label, an enumerator or a static initializer is not a constant
    /// expression.
    ///
    /// The compiler must compute these values, so drivers refuse the program. Use a literal or a
    /// macro, which the host can set with `-D`, or rewrite the code to use the value at run time.
    NOT_CONSTANT = "not-constant";
    /// An initializer has the wrong shape, or the wrong number of elements, for the object that it
    /// initialises.
    ///
    /// Compilers refuse the initializer, or drop its extra elements. Give one value for each
    /// element. A vector also accepts one value for all its components.
    INITIALIZER = "initializer";
    /// A `break`, `continue`, `case` or `return` does not fit the statement or the function around
    /// it.
    ///
    /// Compilers refuse the statement or warn about it. Keep `break`, `continue` and `case` inside
    /// their loop or `switch`, and make each `return` agree with the function's result type.
    CONTROL_FLOW = "control-flow";
    /// The program uses a feature of C that OpenCL C leaves out: function pointers, bit-fields,
    /// variable argument lists or variable-length arrays.
    ///
    /// Drivers refuse the program. Use a `switch` in place of a function pointer, masks and shifts
    /// in place of bit-fields, and fixed sizes for argument lists and arrays.
    UNSUPPORTED = "unsupported";
    /// A type or a function needs a later version of OpenCL C, an extension, or an optional
    /// feature.
    ///
    /// The build fails where that is missing. The report names what is needed. Pass the version
    /// with `-cl-std`, or use the type or function only under an `#ifdef` of the extension or
    /// feature.
    UNAVAILABLE = "unavailable";
    /// A pragma enables an extension that the target lacks.
    ///
    /// Compilers warn about the pragma or refuse it, and the extension's functions stay undeclared.
    ///
    /// `clinic fix` puts the pragma under an `#ifdef`, and `clinic run` leaves it out. Both replace
    /// cl_amd_fp64 with cl_khr_fp64.
    UNKNOWN_EXTENSION = "unknown-extension";
    /// The program calls a function that only some compilers have, such as `__builtin_abs`.
    ///
    /// Other compilers fail the build, and Clinic cannot check the call. Use a standard function of
    /// OpenCL C instead.
    COMPILER_BUILTIN = "compiler-builtin";
    /// The condition of a `_Static_assert` is false.
    ///
    /// The build stops there, because an assumption of the program does not hold for this target or
    /// these options. Change the types or the options so that it holds.
    STATIC_ASSERT = "static-assert";
}
