//! What each of the monitor's operations does, and which of them are inline.

use std::thread;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Function, InstBuilder, Opcode};
use jmm::LockState;
use jmm::raw::jit::{FOREVER, Status};
use jmm::raw::{Context, Header};
use jmm::runtime::World;
use jmm::thread::State;

use crate::compiler::{Body, Compiled, Counter, NOT_OWNER, Runner, address, compile, compile_with};
use crate::has_bias;
use crate::rewrite::instructions;

fn enter(f: &mut Body) -> cranelift_codegen::ir::Value {
    f.emit.monitor_enter(&mut f.b, f.arguments[0], f.thread);
    f.b.ins().iconst(I64, 0)
}

fn exit(f: &mut Body) -> cranelift_codegen::ir::Value {
    f.exit(f.arguments[0]);
    f.b.ins().iconst(I64, 0)
}

/// Makes every call do nothing and return 1, so whatever the function still does is inline.
fn disable_calls(function: &mut Function) {
    extern "C" fn nothing() -> u32 {
        1
    }
    for inst in instructions(function) {
        if function.dfg.insts[inst].opcode() == Opcode::CallIndirect {
            let callee = function.dfg.value_def(function.dfg.inst_args(inst)[0]).unwrap_inst();
            function.replace(callee).iconst(I64, nothing as *const () as i64);
        }
    }
}

impl Runner {
    fn on(&mut self, function: &Compiled, header: &Header, argument: u64) -> u64 {
        // SAFETY: each function in this file takes a header, and at most one integer.
        unsafe { self.run(function, [address(header), argument, 0]) }
    }

    fn bias(&self, header: &Header) {
        while header.state() != LockState::Biased {
            header.enter(&self.cx);
            header.exit(&self.cx).unwrap();
        }
    }
}

#[test]
fn compiled_code_and_rust_exit_for_each_other_at_any_depth() {
    let world = World::new();
    let (enter, exit) = (compile(&world, enter), compile(&world, exit));
    let (mut me, header) = (Runner::new(&world), Header::new());
    let hash = header.identity_hash(&me.cx);
    for (biased, depth) in [false, true].into_iter().flat_map(|it| (1..=20).map(move |n| (it, n))) {
        if biased && has_bias() {
            me.bias(&header);
        }
        (0..depth).for_each(|_| assert_eq!(me.on(&enter, &header, 0), 0));
        (0..depth).for_each(|_| header.exit(&me.cx).unwrap());
        assert!(!header.is_held_by(&me.cx));
        (0..depth).for_each(|_| header.enter(&me.cx));
        (0..depth).for_each(|_| assert_eq!(me.on(&exit, &header, 0), 0));
        assert_eq!(me.on(&exit, &header, 0), NOT_OWNER);
        assert_eq!(header.identity_hash(&me.cx), hash);
    }
}

#[test]
fn a_biased_lock_and_a_thin_exit_need_no_call_until_the_gate_closes() {
    let world = World::new();
    let [enter, exit] = [enter, exit].map(|body| compile_with(&world, disable_calls, body));
    let (mut me, [biased, thin, revoked]) = (Runner::new(&world), [(); 3].map(|()| Header::new()));
    if !has_bias() {
        return;
    }
    [&biased, &revoked].into_iter().for_each(|header| me.bias(header));
    me.on(&enter, &biased, 0);
    assert!(biased.is_held_by(&me.cx));
    thin.enter(&me.cx);
    for header in [&biased, &thin] {
        assert_eq!(me.on(&exit, header, 0), 0);
        assert!(!header.is_held_by(&me.cx));
    }

    revoked.enter(&Context::new());
    me.on(&enter, &biased, 0);
    assert!(!biased.is_held_by(&me.cx), "it stored through a closed gate");
    // This would spin if the refused pass had left the busy bit set.
    thin.enter(&me.cx);
    thin.set_age(1, &Context::new()).unwrap();
    assert_eq!(me.on(&exit, &thin, 0), NOT_OWNER, "it stored through a closed gate");
}

/// A thread's id is reused once the count of its locks is zero, and inline paths keep that count.
#[test]
fn no_later_thread_inherits_a_lock_that_was_entered_inline() {
    let world = World::new();
    let (enter, mut me, header) = (compile(&world, enter), Runner::new(&world), Header::new());
    if has_bias() {
        me.bias(&header);
    }
    me.on(&enter, &header, 0);
    drop(me);
    let later: Vec<_> = (0..64).map(|_| Context::new()).collect();
    assert!(later.iter().all(|cx| !header.is_held_by(cx)));
    assert!(header.try_enter(&later[0]), "the end of a thread releases its locks");
    assert_eq!(header.owner().unwrap().depth, 1);
}

#[test]
fn a_thread_with_no_record_of_its_own_takes_the_slow_paths() {
    let output = crate::run_apart("monitor::among_many_threads");
    assert!(output.status.success(), "{output:?}");
}

#[test]
#[ignore = "it uses up the small ids, so the last test runs it apart"]
fn among_many_threads() {
    let world = World::new();
    let bumps = compile(&world, |f| f.repeat(f.arguments[1], |f| f.bump(f.arguments[0])));
    let _idle: Vec<_> = (0..20_000).map(|_| Context::new()).collect();
    let (mut me, counter) = (Runner::new(&world), Counter::default());
    let record = address(&me.cx) + jmm::raw::jit::LAYOUT.record_offset as u64;
    // SAFETY: the layout puts a pointer there.
    let has_record = || unsafe { *(record as *const usize) } != 0;
    assert!(!has_record());
    // SAFETY: it takes a counter and a count.
    assert_eq!(unsafe { me.run(&bumps, [address(&counter), 50_000, 0]) }, 0);
    assert!(has_record());
    assert_eq!(counter.count.load(), 50_000);
}

#[test]
fn a_wait_gives_each_status() {
    let world = World::new();
    let [wait, notify, notify_all] = [0, 1, 2].map(|which| {
        compile(&world, |f| {
            let [header, nanoseconds, _] = f.arguments;
            let status = match which {
                0 => f.emit.wait(&mut f.b, header, f.thread, nanoseconds),
                1 => f.emit.notify(&mut f.b, header, f.thread),
                _ => f.emit.notify_all(&mut f.b, header, f.thread),
            };
            f.b.ins().uextend(I64, status)
        })
    });
    let (mut me, header) = (Runner::new(&world), Header::new());
    for function in [&wait, &notify, &notify_all] {
        assert_eq!(me.on(function, &header, 0), Status::NotOwner as u64);
    }
    header.enter(&me.cx);
    assert_eq!(me.on(&wait, &header, 1000), Status::TimedOut as u64);
    me.cx.thread().interrupt();
    assert_eq!(me.on(&wait, &header, FOREVER), Status::Interrupted as u64);
    header.exit(&me.cx).unwrap();

    let waiters = [(); 3].map(|()| Runner::new(&world));
    let handles = waiters.each_ref().map(|waiter| waiter.cx.thread().clone());
    let waiting = || handles.iter().filter(|it| it.state() == State::Waiting).count();
    thread::scope(|scope| {
        for mut waiter in waiters {
            let (header, wait) = (&header, &wait);
            scope.spawn(move || {
                header.enter(&waiter.cx);
                assert_eq!(waiter.on(wait, header, FOREVER), Status::Done as u64);
                header.exit(&waiter.cx).unwrap();
            });
        }
        while waiting() < 3 {
            thread::yield_now();
        }
        header.enter(&me.cx);
        let left = [&notify, &notify_all].map(|function| (me.on(function, &header, 0), waiting()));
        header.exit(&me.cx).unwrap();
        assert_eq!(left, [(Status::Done as u64, 2), (Status::Done as u64, 0)]);
    });
}

#[test]
fn the_hash_is_the_headers_and_inline_after_its_first_use() {
    let world = World::new();
    let [whole, inline] = [|_: &mut Function| (), disable_calls].map(|rewrite| {
        compile_with(&world, rewrite, |f| {
            let hash = f.emit.identity_hash(&mut f.b, f.arguments[0], f.thread);
            f.b.ins().uextend(I64, hash)
        })
    });
    let (mut me, header) = (Runner::new(&world), Header::new());
    let hash = me.on(&whole, &header, 0);
    assert_eq!(hash, header.identity_hash(&me.cx).into());
    header.enter(&me.cx);
    assert_eq!(me.on(&inline, &header, 0), hash);
}

#[test]
fn a_panic_in_a_slow_path_aborts() {
    let output = crate::run_apart("monitor::enter_a_forwarded_header");
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains("was forwarded") && message.contains("cannot unwind"), "{output:?}");
}

#[test]
#[ignore = "it aborts, and the last test runs it"]
fn enter_a_forwarded_header() {
    use jmm::raw::layout::{TAG_FORWARDED, TAG_SHIFT};
    let (world, word) = (World::new(), jmm::Volatile::new(TAG_FORWARDED << TAG_SHIFT));
    // SAFETY: a header is such a word.
    unsafe { Runner::new(&world).run(&compile(&world, enter), [address(&word), 0, 0]) };
}
