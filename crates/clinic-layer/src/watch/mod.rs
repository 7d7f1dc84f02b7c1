//! Shows every call to the [`Watcher`](clinic_calls::Watcher).
//!
//! These functions stand in front of the [hooks](crate::hooks). So they see a call as the application made it,
//! and its status after any repair. They change only two things: a null pointer for a status or a count is
//! replaced by one of Clinic's, and a context's callback is relayed.

mod drivers;
mod word;

use std::cell::Cell;
use std::sync::LazyLock;

use clinic_calls::{Accessed, Call, FUNCTIONS, Function, Id, MOST_PARAMETERS, Role};
use clinic_host::guarded;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use self::drivers::Drivers;
use self::word::Word;
use crate::convert::{LOWEST_ADDRESS, store};
use crate::{LAYER, callbacks, route};

/// Makes the call with these arguments, and gives its result.
type Pass<'a> = &'a dyn Fn(&[u64]) -> u64;

thread_local! {
    /// The route of the call that this thread is in. If that call reaches another route, it is not watched
    /// again.
    static CURRENT: Cell<Option<usize>> = const { Cell::new(None) };
    static HAS_LENT_COUNT: Cell<bool> = const { Cell::new(false) };
}

macro_rules! inferred {
    ($parameter:ident) => {
        _
    };
}

/// Each parameter's name also serves as a type parameter, which is inferred from the table's entry.
macro_rules! watchers {
    ($($name:ident($($parameter:ident: $kind:expr),*) => $role:expr;)+) => {
        /// Puts a watcher in front of each entry that `table` fills.
        #[allow(non_camel_case_types, clippy::too_many_arguments)]
        pub(crate) fn install<const ROUTE: usize>(table: &mut cl_icd_dispatch) {$({
            #[inline(never)]
            unsafe fn convert<$($parameter: Word,)* R: Word>($($parameter: $parameter,)* route: usize) -> R {
                // SAFETY: this stands in front of that entry, which is filled and so has these types. The
                // words are the application's arguments, or live ones of the same types in their place.
                unsafe {
                    // The hook would only pass on a call that another route has dealt with.
                    let is_new = !is_watched_elsewhere(route);
                    let table = if is_new || !route::is_passing() { route::hooked(route) } else { route::table(route) };
                    let next = table.0.$name.or_else(|| route::hooked(route).0.$name).unwrap_unchecked() as *const ();
                    let next = std::mem::transmute::<*const (), unsafe extern "C" fn($($parameter),*) -> R>(next);
                    let pass = |words: &[u64]| {
                        let &[$($parameter),*] = words else { unreachable!() };
                        next($(Word::from_word($parameter)),*).into_word()
                    };
                    if !is_new {
                        return next($($parameter),*);
                    }
                    let given = [$($parameter.into_word()),*];
                    R::from_word(match const { is_frequent(Id::$name) } {
                        true => watch(route, || const { &{ FUNCTIONS[Id::$name as usize] } }, &given, &pass),
                        false => watch_any(route, &FUNCTIONS[Id::$name as usize], &given, &pass),
                    })
                }
            }
            unsafe extern "C" fn watcher<const ROUTE: usize, $($parameter: Word,)* R: Word>($($parameter: $parameter),*) -> R {
                // SAFETY: the application's arguments.
                unsafe { convert($($parameter,)* ROUTE) }
            }
            if table.$name.is_some() {
                table.$name = Some(watcher::<ROUTE, $(inferred!($parameter),)* _>);
            }
        })+}
    };
}

clinic_calls::with_signatures!(watchers);

/// Tells the watcher of a `fork` and of a normal exit.
pub(crate) fn follow_process() {
    extern "C" fn forked() {
        LazyLock::get(&LAYER).inspect(|layer| layer.watcher.forked());
    }
    extern "C" fn exiting() {
        guarded(|| LazyLock::get(&LAYER).inspect(|layer| layer.watcher.exiting()));
    }
    clinic_os::process::in_forked_child(forked);
    clinic_os::process::at_exit(exiting);
}

/// In a call that lists handles, whether Clinic has supplied the pointer for their number, which the
/// application left null.
pub(crate) fn has_lent_count() -> bool {
    HAS_LENT_COUNT.get()
}

/// Whether this thread is in a call, of the application's or of Clinic's.
pub(crate) fn is_in_call() -> bool {
    CURRENT.get().is_some() || route::is_passing()
}

/// Whether the call is one that has met another route, or one of Clinic's own.
#[inline]
fn is_watched_elsewhere(route: usize) -> bool {
    CURRENT.get().map_or_else(route::is_passing, |outer| outer != route)
}

/// These come with every launch. Each gets a copy of [`watch`], from which the compiler drops what
/// concerns other functions.
const fn is_frequent(function: Id) -> bool {
    matches!(
        function,
        Id::clSetKernelArg | Id::clEnqueueNDRangeKernel | Id::clRetainEvent | Id::clReleaseEvent
    )
}

/// # Safety
/// As for [`watch`].
#[inline(never)]
unsafe fn watch_any(route: usize, function: &'static Function, given: &[u64], pass: Pass) -> u64 {
    // A loader makes this query to accept a platform, and `--device` fails it on purpose for the hidden ones.
    // So it is not watched.
    let is_loaders =
        function.id == Id::clGetPlatformInfo && given[1] == u64::from(CL_PLATFORM_ICD_SUFFIX_KHR);
    // SAFETY: the caller vouches for the arguments.
    if is_loaders { pass(given) } else { unsafe { watch(route, || function, given, pass) } }
}

/// `function` is a closure so that a constant is still folded inside the panic guards, which are not inlined.
///
/// # Safety
/// `given` must be the application's arguments for that function.
#[inline(always)]
unsafe fn watch(
    route: usize,
    function: impl Fn() -> &'static Function,
    given: &[u64],
    pass: Pass,
) -> u64 {
    let outer = CURRENT.replace(Some(route));
    let watcher = &LAYER.watcher;
    let call = |result, status| {
        let (function, count) = (function(), function().parameters.len());
        Call { function, route, arguments: &given[..count], result, status }
    };
    let begun = guarded(|| {
        let call = call(0, CL_SUCCESS);
        // SAFETY: the application's arguments.
        let inputs = unsafe { inputs(call.function, call.arguments) };
        watcher.begin(&call, &inputs, &Drivers { call: &call, pass })
    });

    let (function, mut own_status, mut own_count) = (function(), CL_SUCCESS, 0 as cl_uint);
    let mut copy;
    let mut passed = given;
    if function.status.is_some() || function.role == Role::Lists {
        copy = [0; MOST_PARAMETERS];
        let changed = &mut copy[..given.len()];
        changed.copy_from_slice(given);
        // SAFETY: the application's arguments.
        unsafe { lend(function, changed, &raw mut own_status, &raw mut own_count) };
        passed = changed;
    }
    let result = pass(passed);
    let status = match (function.status, function.role) {
        (Some(place), _) => {
            // SAFETY: the application's place for the status.
            unsafe { store(Word::from_word(given[place]), own_status) };
            own_status
        }
        (_, Role::Allocates) if result == 0 => CL_MEM_OBJECT_ALLOCATION_FAILURE,
        (_, Role::Allocates | Role::HasNoStatus) => CL_SUCCESS,
        _ => result as cl_int,
    };

    guarded(|| {
        let call = call(result, status);
        let drivers = Drivers { call: &call, pass };
        if status == CL_SUCCESS {
            // SAFETY: the driver has accepted these arguments.
            let accessed = unsafe { accessed(call.function, &passed[..call.arguments.len()]) };
            watcher.succeeded(&call, &accessed, &drivers);
        } else if let Some(begun) = begun {
            watcher.failed(&call, begun, &drivers);
        }
    });
    CURRENT.set(outer);
    result
}

/// Substitutes Clinic's own pointers for the status and the count, and its own callback for a context's.
///
/// # Safety
/// `arguments` must be the application's for `function`.
unsafe fn lend(
    function: &Function,
    arguments: &mut [u64],
    status: *mut cl_int,
    count: *mut cl_uint,
) {
    if let Some(place) = function.status {
        arguments[place] = status.into_word();
    }
    match function.role {
        Role::Lists if let [.., 1..=u64::MAX, place @ 0] = arguments => {
            *place = count.into_word();
            HAS_LENT_COUNT.set(true);
        }
        Role::Lists => HAS_LENT_COUNT.set(false),
        Role::Creates(clinic_calls::Class::Context) if let [.., callback, data, _] = arguments => {
            // SAFETY: both functions that create a context end in its callback, that one's data, and the status.
            let own =
                unsafe { callbacks::listen(Word::from_word(*callback), Word::from_word(*data)) };
            (*callback, *data) = (own.0.into_word(), own.1.into_word());
        }
        _ => {}
    }
}

/// # Safety
/// `arguments` must be the application's for `function`.
#[inline(always)]
unsafe fn inputs<'a>(function: &Function, arguments: &[u64]) -> Accessed<'a> {
    const HANDLE: u64 = size_of::<usize>() as u64;
    let mut inputs = Accessed::default();
    // SAFETY: each address is null, or that of so many items.
    unsafe {
        match (function.id, arguments) {
            (Id::clEnqueueNDRangeKernel, &[_, _, dimensions @ 1..=3, _, global, local, ..]) => {
                inputs.global_size = items(global, dimensions);
                inputs.local_size = items(local, dimensions);
            }
            (Id::clEnqueueTask, _) => (inputs.global_size, inputs.local_size) = (&[1], &[1]),
            (Id::clSetKernelArg, &[_, _, HANDLE, value]) => {
                inputs.argument = items(value, 1).first().copied()
            }
            _ => {}
        }
    }
    inputs
}

/// # Safety
/// The call must have succeeded with these arguments.
#[inline(always)]
unsafe fn accessed<'a>(function: &Function, arguments: &[u64]) -> Accessed<'a> {
    // SAFETY: the driver has read or written so many items there.
    unsafe {
        let event = function.new_event.and_then(|at| items(arguments[at], 1).first().copied());
        let mut accessed = Accessed { event: event.unwrap_or(0), ..inputs(function, arguments) };
        match (function.id, arguments) {
            (Id::clWaitForEvents, &[count, events]) => accessed.handles = items(events, count),
            (Id::clGetEventInfo, &[_, query, 4..=u64::MAX, answer, _])
                if query == u64::from(CL_EVENT_COMMAND_EXECUTION_STATUS) =>
            {
                accessed.execution_status = items(answer, 1).first().copied();
            }
            (_, &[.., room, handles, count]) if function.role == Role::Lists => {
                let count = items::<cl_uint>(count, 1).first().copied().unwrap_or(0);
                accessed.handles = items(handles, room.min(count.into()));
            }
            _ => {}
        }
        accessed
    }
}

/// Empty for an address that is misaligned or below [`LOWEST_ADDRESS`], as null is.
///
/// # Safety
/// Any other must be that of `count` items.
unsafe fn items<'a, T>(address: u64, count: u64) -> &'a [T] {
    // SAFETY: the caller vouches for it.
    unsafe {
        let start = <*const T>::from_word(address);
        let is_usable = start.addr() >= LOWEST_ADDRESS && start.is_aligned();
        if is_usable { std::slice::from_raw_parts(start, count as usize) } else { &[] }
    }
}
