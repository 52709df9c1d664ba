//! Has Python 3.11 trace only the frames that the agent needs. A traced frame runs at less than half the speed.
//!
//! The agent's trace function stays installed. The gate is a frame evaluator (PEP 523) that switches tracing off for
//! each frame of which the [`CallFilter`] knows that the trace function would ignore it. It does nothing in a thread that
//! has another trace or profile function too.
//!
//! Invariant: while a frame runs untraced, every function that it calls passes the gate. So when the gate closes, every
//! thread's tracing is switched back on.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::LazyLock;

use super::filter::{CallFilter, CallRoute};
use super::frame::CallFrame;
use super::interpreter::{PyInterpreterFrame, PyThreadState};
use crate::cpython::export::without_panic;
use crate::cpython::ffi::{self, Raw};
use crate::cpython::{PyAddress, PyResult, Raised, Strong, UnderLock};

/// With a frame evaluator, each Python call takes some of the C stack. So deeper calls close the gate.
const MOST_DEPTH: c_int = 2000;
/// A program may give its other threads small stacks.
const MOST_DEPTH_IN_THREAD: c_int = 100;

type FrameEvaluator = unsafe extern "C" fn(*mut PyThreadState, *mut PyInterpreterFrame, c_int) -> Raw;

struct EvaluatorApi {
    default: FrameEvaluator,
    get: unsafe extern "C" fn(*mut c_void) -> *const c_void,
    set: unsafe extern "C" fn(*mut c_void, FrameEvaluator),
}

// SAFETY: These are their types in Python 3.11, which is the only version in which the agent opens the gate.
static API: LazyLock<EvaluatorApi> = LazyLock::new(|| unsafe {
    let expected = "Python 3.11 has frame evaluators";
    EvaluatorApi {
        default: ffi::find(c"_PyEval_EvalFrameDefault").expect(expected),
        get: ffi::find(c"_PyInterpreterState_GetEvalFrameFunc").expect(expected),
        set: ffi::find(c"_PyInterpreterState_SetEvalFrameFunc").expect(expected),
    }
});

struct TraceGate {
    filter: Rc<CallFilter>,
    tracer: Strong,
    /// `Dispatcher.leave`.
    leave: Strong,
}

struct GateState {
    open: RefCell<Option<Rc<TraceGate>>>,
    /// That of the open gate, or 0.
    tracer: Cell<PyAddress>,
    was_displaced: Cell<bool>,
}

static STATE: UnderLock<GateState> = UnderLock(GateState {
    open: RefCell::new(None),
    tracer: Cell::new(PyAddress(0)),
    was_displaced: Cell::new(false),
});

fn has_evaluator(evaluator: FrameEvaluator) -> bool {
    // SAFETY: The interpreter's lock is held.
    unsafe { (API.get)(ffi::PyInterpreterState_Get()) == evaluator as *const c_void }
}

fn set_evaluator(evaluator: FrameEvaluator) {
    // SAFETY: The interpreter's lock is held.
    unsafe { (API.set)(ffi::PyInterpreterState_Get(), evaluator) }
}

pub fn open([filter, tracer, leave]: &[Strong; 3]) -> PyResult<Strong> {
    let may_open = has_evaluator(API.default) && STATE.open.borrow().is_none();
    if may_open {
        let gate = TraceGate { filter: filter.exported()?, tracer: tracer.clone(), leave: leave.clone() };
        STATE.tracer.set(gate.tracer.address());
        STATE.open.replace(Some(Rc::new(gate)));
        set_evaluator(evaluate);
    }
    Ok(Strong::flag(may_open))
}

pub fn count_frames([function, argument]: &[Strong; 2]) -> PyResult<Strong> {
    thread_local!(static COUNT: Cell<u64> = const { Cell::new(0) });
    unsafe extern "C" fn count(
        thread: *mut PyThreadState,
        frame: *mut PyInterpreterFrame,
        throws: c_int,
    ) -> Raw {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: These are an evaluator's arguments.
        unsafe { (API.default)(thread, frame, throws) }
    }
    COUNT.set(0);
    if has_evaluator(API.default) {
        set_evaluator(count);
        let called = function.call(&[argument]);
        set_evaluator(API.default);
        called?;
    }
    Strong::int(COUNT.get())
}

pub fn close([]: &[Strong; 0]) -> PyResult<Strong> {
    shut();
    Ok(Strong::none())
}

pub fn is_displaced([]: &[Strong; 0]) -> PyResult<Strong> {
    if !has_evaluator(evaluate) {
        shut();
    }
    Ok(Strong::flag(STATE.was_displaced.take()))
}

fn shut() {
    let Some(_gate) = STATE.open.take() else { return };
    STATE.tracer.set(PyAddress(0));
    if has_evaluator(evaluate) {
        set_evaluator(API.default);
    } else {
        STATE.was_displaced.set(true);
    }
    // SAFETY: The interpreter's lock is held, so no other thread runs or ends.
    unsafe {
        let mut thread =
            ffi::PyInterpreterState_ThreadHead(ffi::PyInterpreterState_Get()).cast::<PyThreadState>();
        while let Some(state) = thread.as_ref() {
            state.use_tracing(state.is_traced());
            thread = state.next;
        }
    }
}

fn is_gated(thread: &PyThreadState) -> bool {
    let tracer = STATE.tracer.get();
    tracer.0 != 0 && PyAddress::of(thread.trace_object) == tracer && thread.profile_function.is_null()
}

/// This function's own frame is on the C stack for each Python call, so the work is done in others.
unsafe extern "C" fn evaluate(
    thread: *mut PyThreadState,
    frame: *mut PyInterpreterFrame,
    throws: c_int,
) -> Raw {
    // SAFETY: The interpreter passes this thread's state, and a frame that lasts until after this returns.
    unsafe {
        if (*thread).tracing != 0 {
            return (API.default)(thread, frame, throws);
        }
        let was_traced = (*(*thread).evaluation).use_tracing != 0;
        let result = match start(thread, frame, throws != 0) {
            Ok(None) => (API.default)(thread, frame, throws),
            Ok(Some(gate)) => end(gate, thread, frame, (API.default)(thread, frame, throws)),
            Err(Raised) => null_mut(),
        };
        resume_caller(&*thread, was_traced);
        result
    }
}

/// Gives the gate if the call is deferred.
#[inline(never)]
unsafe fn start(
    thread: *mut PyThreadState,
    frame: *mut PyInterpreterFrame,
    throws: bool,
) -> PyResult<Option<Rc<TraceGate>>> {
    // SAFETY: As in `evaluate`.
    let (state, started) = unsafe { (&*thread, &*frame) };
    let depth = state.recursion_limit - state.recursion_remaining;
    if depth > if state.next.is_null() { MOST_DEPTH } else { MOST_DEPTH_IN_THREAD } {
        shut();
    }
    let Some(gate) = STATE.open.borrow().clone().filter(|_| is_gated(state)) else {
        state.use_tracing(state.is_traced());
        return Ok(None);
    };
    let route = if started.is_of_generator() && started.progress().is_ge() {
        if started.has_trace_function() { CallRoute::Agent } else { CallRoute::Nobody }
    } else if throws {
        CallRoute::Agent
    } else {
        // SAFETY: A frame holds its code.
        let code = unsafe { PyAddress(started.code as usize).view() };
        // SAFETY: As in `evaluate`.
        let ask = |step: &dyn Fn() -> PyResult<Strong>| unsafe { untraced(thread, step) };
        without_panic(|| gate.filter.route(&code, || Ok(CallFrame::Bare(frame)), &ask))?
    };
    // SAFETY: As in `evaluate`. The agent may have closed the gate meanwhile.
    let state = unsafe { &*thread };
    state.use_tracing(state.is_traced() && (route == CallRoute::Agent || !is_gated(state)));
    Ok((route == CallRoute::Deferred).then_some(gate))
}

#[inline(never)]
unsafe fn end(
    gate: Rc<TraceGate>,
    thread: *mut PyThreadState,
    frame: *mut PyInterpreterFrame,
    result: Raw,
) -> Raw {
    let frame = CallFrame::Bare(frame);
    // SAFETY: It is what an evaluator gave.
    let outcome = unsafe { Strong::adopt(result) }.map_err(Raised::fetch);
    let tell_agent = |event: &[u8], outcome: &Strong| match frame.object() {
        Some(frame) => gate.leave.call(&[&frame, &Strong::text(event)?, outcome]).map(drop),
        None => Ok(()),
    };
    let fast_path = gate.filter.fast_path();
    let tell = || match (&outcome, &fast_path) {
        (Ok(result), Some(fast_path)) => fast_path.leave(&frame, result, || tell_agent(b"exit", result)),
        (Ok(result), None) => tell_agent(b"exit", result),
        (Err(error), _) => tell_agent(b"throw", &error.value()),
    };
    // SAFETY: As in `evaluate`.
    let told = unsafe { untraced(thread, &|| without_panic(tell)) };
    // The frame is about to go, so nothing may remember it.
    fast_path.iter().for_each(|fast_path| fast_path.abandon(&frame));
    told.and_then(|()| outcome.map_err(|error| error.restore())).map_or(null_mut(), Strong::into_raw)
}

/// Runs the agent's code as the interpreter runs a trace function.
unsafe fn untraced<T>(thread: *mut PyThreadState, work: &dyn Fn() -> T) -> T {
    // SAFETY: It is this thread's state.
    unsafe {
        (*thread).tracing += 1;
        (*thread).use_tracing(false);
        let outcome = work();
        (*thread).tracing -= 1;
        outcome
    }
}

/// The caller goes on being traced if it has a trace function of its own, or if its `call` event is still to come.
#[inline(never)]
fn resume_caller(thread: &PyThreadState, was_traced: bool) {
    if STATE.tracer.get().0 != 0 && !has_evaluator(evaluate) {
        shut();
    }
    // SAFETY: A thread's state has an evaluation, whose frame is the caller's if there is one.
    let caller = unsafe { (*thread.evaluation).frame.as_ref() };
    let needs_tracing =
        caller.is_some_and(|it| it.has_trace_function() || was_traced && it.progress().is_le());
    thread.use_tracing(thread.is_traced() && (needs_tracing || !is_gated(thread)));
}
