//! Fences, asynchronous copies and atomics.

use clinic_syntax::Version::Cl20;

use super::family::Shape::{Atomic, Exactly, Pointer, Signed, Size, T};
use super::family::*;
use crate::dialect::GENERIC;
use crate::types::Scalar::{self, Double, Float, Int, Long, UInt, ULong};
use crate::types::Space::{Global, Local, Private};
use crate::types::{Qualifiers, Type};

const EVENT: Shape = Exactly(Type::EVENT);
const TO_LOCAL: Shape = Pointer(Qualifiers::NONE, &[Local], &T);
const TO_GLOBAL: Shape = Pointer(Qualifiers::NONE, &[Global], &T);
const FROM_LOCAL: Shape = Pointer(Qualifiers::CONST, &[Local], &T);
const FROM_GLOBAL: Shape = Pointer(Qualifiers::CONST, &[Global], &T);

const CELL: Shape = Pointer(Qualifiers::VOLATILE, &[Global, Local], &T);
const WORDS: &[Scalar] = &[Int, UInt, Long, ULong];

/// The operands of C11's atomics. Orders and scopes are enumerations, which pass as integers.
const OBJECT: Shape = Pointer(Qualifiers::VOLATILE, WRITABLE, &Atomic(&T));
const ORDER: Shape = INT;
pub(super) const SCOPE: Shape = INT;
const VALUES: &[Scalar] = &[Int, UInt, Long, ULong, Float, Double];
const FETCH: &str = "atomic_fetch_add atomic_fetch_and atomic_fetch_max atomic_fetch_min atomic_fetch_or \
    atomic_fetch_sub atomic_fetch_xor";
const FETCH_EXPLICIT: &str = "atomic_fetch_add_explicit atomic_fetch_and_explicit atomic_fetch_max_explicit \
    atomic_fetch_min_explicit atomic_fetch_or_explicit atomic_fetch_sub_explicit atomic_fetch_xor_explicit";
const COMPARE_EXPLICIT: &str =
    "atomic_compare_exchange_strong_explicit atomic_compare_exchange_weak_explicit";
/// Without a scope an atomic has the device's, and without an order it is sequentially consistent.
const DEVICE_SCOPE: Gate = Gate::Has("__opencl_c_atomic_scope_device");
const DEFAULTS: Gate = Gate::Both(&Gate::Has("__opencl_c_atomic_order_seq_cst"), &DEVICE_SCOPE);

const FLOATS: Gate = Gate::Both(&Gate::Since(Cl20), &Gate::Has("cl_ext_float_atomics"));
const FLOAT_FETCH_EXPLICIT: &str = "atomic_fetch_add_explicit atomic_fetch_max_explicit atomic_fetch_min_explicit atomic_fetch_sub_explicit";
const LONGS: &[Scalar] = &[Long, ULong];
const BASE_64: &str = "cl_khr_int64_base_atomics";

#[rustfmt::skip]
pub(super) const FAMILIES: &[Family] = &[
    family("mem_fence read_mem_fence write_mem_fence", VOID, &[UINT]),
    family("get_fence", UINT, &[Pointer(Qualifiers::CONST, &[Private], &VOID)]).needs(GENERIC),

    family("async_work_group_copy", EVENT, &[TO_LOCAL, FROM_GLOBAL, Size, EVENT]).over(NUMBERS, ANY_LANES),
    family("async_work_group_copy", EVENT, &[TO_GLOBAL, FROM_LOCAL, Size, EVENT]).over(NUMBERS, ANY_LANES),
    family("async_work_group_strided_copy", EVENT, &[TO_LOCAL, FROM_GLOBAL, Size, Size, EVENT]).over(NUMBERS, ANY_LANES),
    family("async_work_group_strided_copy", EVENT, &[TO_GLOBAL, FROM_LOCAL, Size, Size, EVENT]).over(NUMBERS, ANY_LANES),
    family("wait_group_events", VOID, &[INT, Pointer(Qualifiers::NONE, &[Private], &EVENT)]),
    family("prefetch", VOID, &[FROM_GLOBAL, Size]).over(NUMBERS, ANY_LANES),

    family("atom_dec atom_inc", T, &[CELL]).over(INT_AND_UINT, SCALAR),
    family("atom_dec atom_inc", T, &[CELL]).over(LONGS, SCALAR).needs(BASE_64),
    family("atom_add atom_and atom_max atom_min atom_or atom_sub atom_xchg atom_xor", T, &[CELL, T]).over(INT_AND_UINT, SCALAR),
    family("atom_add atom_sub atom_xchg", T, &[CELL, T]).over(LONGS, SCALAR).needs(BASE_64),
    family("atom_and atom_max atom_min atom_or atom_xor", T, &[CELL, T]).over(LONGS, SCALAR).needs("cl_khr_int64_extended_atomics"),
    family("atom_cmpxchg", T, &[CELL, T, T]).over(INT_AND_UINT, SCALAR),
    family("atom_cmpxchg", T, &[CELL, T, T]).over(LONGS, SCALAR).needs(BASE_64),
    family("atomic_dec atomic_inc", T, &[CELL]).over(INT_AND_UINT, SCALAR),
    family("atomic_add atomic_and atomic_max atomic_min atomic_or atomic_sub atomic_xor", T, &[CELL, T]).over(INT_AND_UINT, SCALAR),
    family("atomic_xchg", T, &[CELL, T]).over(&[Int, UInt, Float], SCALAR),
    family("atomic_cmpxchg", T, &[CELL, T, T]).over(INT_AND_UINT, SCALAR),

    family("atomic_work_item_fence", VOID, &[UINT, ORDER, SCOPE]).since(Cl20),
    family("atomic_init", VOID, &[OBJECT, T]).over(VALUES, SCALAR).since(Cl20),
    family("atomic_store", VOID, &[OBJECT, T]).over(VALUES, SCALAR).when(DEFAULTS),
    family("atomic_store_explicit", VOID, &[OBJECT, T, ORDER]).over(VALUES, SCALAR).when(DEVICE_SCOPE),
    family("atomic_store_explicit", VOID, &[OBJECT, T, ORDER, SCOPE]).over(VALUES, SCALAR).since(Cl20),
    family("atomic_load", T, &[OBJECT]).over(VALUES, SCALAR).when(DEFAULTS),
    family("atomic_load_explicit", T, &[OBJECT, ORDER]).over(VALUES, SCALAR).when(DEVICE_SCOPE),
    family("atomic_load_explicit", T, &[OBJECT, ORDER, SCOPE]).over(VALUES, SCALAR).since(Cl20),
    family("atomic_exchange", T, &[OBJECT, T]).over(VALUES, SCALAR).when(DEFAULTS),
    family("atomic_exchange_explicit", T, &[OBJECT, T, ORDER]).over(VALUES, SCALAR).when(DEVICE_SCOPE),
    family("atomic_exchange_explicit", T, &[OBJECT, T, ORDER, SCOPE]).over(VALUES, SCALAR).since(Cl20),
    family("atomic_compare_exchange_strong atomic_compare_exchange_weak", BOOL, &[OBJECT, output(&T), T]).over(VALUES, SCALAR).when(DEFAULTS),
    family(COMPARE_EXPLICIT, BOOL, &[OBJECT, output(&T), T, ORDER, ORDER]).over(VALUES, SCALAR).when(DEVICE_SCOPE),
    family(COMPARE_EXPLICIT, BOOL, &[OBJECT, output(&T), T, ORDER, ORDER, SCOPE]).over(VALUES, SCALAR).since(Cl20),
    family(FETCH, T, &[OBJECT, T]).over(WORDS, SCALAR).when(DEFAULTS),
    family(FETCH_EXPLICIT, T, &[OBJECT, T, ORDER]).over(WORDS, SCALAR).when(DEVICE_SCOPE),
    family(FETCH_EXPLICIT, T, &[OBJECT, T, ORDER, SCOPE]).over(WORDS, SCALAR).since(Cl20),
    family("atomic_fetch_add atomic_fetch_max atomic_fetch_min atomic_fetch_sub", T, &[OBJECT, T]).over(&[Float], SCALAR).when(FLOATS),
    family(FLOAT_FETCH_EXPLICIT, T, &[OBJECT, T, ORDER]).over(&[Float], SCALAR).when(FLOATS),
    family(FLOAT_FETCH_EXPLICIT, T, &[OBJECT, T, ORDER, SCOPE]).over(&[Float], SCALAR).when(FLOATS),
    // An `atomic_uintptr_t` moves by a `ptrdiff_t`.
    family("atomic_fetch_add atomic_fetch_sub", T, &[OBJECT, Signed(&T)]).over(&[ULong], SCALAR).when(DEFAULTS),
    family("atomic_fetch_add_explicit atomic_fetch_sub_explicit", T, &[OBJECT, Signed(&T), ORDER]).over(&[ULong], SCALAR).when(DEVICE_SCOPE),
    family("atomic_fetch_add_explicit atomic_fetch_sub_explicit", T, &[OBJECT, Signed(&T), ORDER, SCOPE]).over(&[ULong], SCALAR).since(Cl20),
    family("atomic_flag_clear", VOID, &[OBJECT]).when(DEFAULTS),
    family("atomic_flag_clear_explicit", VOID, &[OBJECT, ORDER]).when(DEVICE_SCOPE),
    family("atomic_flag_clear_explicit", VOID, &[OBJECT, ORDER, SCOPE]).since(Cl20),
    family("atomic_flag_test_and_set", BOOL, &[OBJECT]).when(DEFAULTS),
    family("atomic_flag_test_and_set_explicit", BOOL, &[OBJECT, ORDER]).when(DEVICE_SCOPE),
    family("atomic_flag_test_and_set_explicit", BOOL, &[OBJECT, ORDER, SCOPE]).since(Cl20),
];
