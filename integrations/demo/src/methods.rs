//! The bank's methods, each under its Java original. Cranelift compiles them at the start.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use jmm::raw::jit::{FOREVER, Status};

use crate::compiler::{Compiler, Frame, Method};
use crate::thread::{JavaThread, Root};

/// A method may overwrite this local. The others are its caller's.
pub const SCRATCH: Root = Root::Local(0);

/// Each method may be a safepoint.
pub struct Methods {
    transfer: Method,
    count: Method,
    publish: Method,
    read_published: Method,
    hash: Method,
    ring: Method,
    await_ring: Method,
}

/// ```java
/// synchronized (from) { synchronized (to) {
///     from.value -= amount; new Object(amount); to.value += amount;
/// } }
/// ```
fn transfer(f: &mut Frame, [from, to]: [Value; 2], amount: Value) -> Value {
    f.synchronized(from, |f| {
        f.synchronized(to, |f| {
            let debit = f.b.ins().ineg(amount);
            f.add(from, debit);
            f.construct(amount);
            f.add(to, amount)
        })
    })
}

/// `for (; times > 0; times--) synchronized (tally) { tally.value++; }`, which polls in its loop.
fn count(f: &mut Frame, [tally, _]: [Value; 2], times: Value) -> Value {
    f.repeat(times, |f| {
        let one = f.b.ins().iconst(I64, 1);
        f.synchronized(tally, |f| f.add(tally, one));
    });
    times
}

/// `board.link = new Object(value)`, where the value is final and the store is a race.
fn publish(f: &mut Frame, [board, _]: [Value; 2], value: Value) -> Value {
    let notice = f.construct(value);
    let board = f.object(board);
    f.set_link(board, notice);
    value
}

/// `return board.link.value`, with no lock.
fn read_published(f: &mut Frame, [board, _]: [Value; 2], _: Value) -> Value {
    let board = f.object(board);
    let notice = f.link(board);
    f.value(notice)
}

/// `return object.hashCode()`.
fn hash(f: &mut Frame, [object, _]: [Value; 2], _: Value) -> Value {
    let object = f.object(object);
    let hash = f.emit.identity_hash(&mut f.b, object, f.thread);
    f.b.ins().uextend(I64, hash)
}

/// `synchronized (bell) { bell.notify(); }`
fn ring(f: &mut Frame, [bell, _]: [Value; 2], _: Value) -> Value {
    f.synchronized(bell, |f| {
        let bell = f.object(bell);
        let status = f.emit.notify(&mut f.b, bell, f.thread);
        f.b.ins().uextend(I64, status)
    })
}

/// `synchronized (bell) { bell.wait(); }`
fn await_ring(f: &mut Frame, [bell, _]: [Value; 2], _: Value) -> Value {
    f.synchronized(bell, |f| {
        let (bell, forever) = (f.object(bell), f.b.ins().iconst(I64, FOREVER.cast_signed()));
        let status = f.emit.wait(&mut f.b, bell, f.thread, forever);
        f.b.ins().uextend(I64, status)
    })
}

impl Methods {
    pub fn compile() -> Self {
        let mut compiler = Compiler::new();
        Self {
            transfer: compiler.compile(transfer),
            count: compiler.compile(count),
            publish: compiler.compile(publish),
            read_published: compiler.compile(read_published),
            hash: compiler.compile(hash),
            ring: compiler.compile(ring),
            await_ring: compiler.compile(await_ring),
        }
    }

    pub fn transfer(&self, thread: &mut JavaThread, from: Root, to: Root, amount: i64) {
        self.transfer.call(thread, [from, to], amount);
    }

    pub fn count(&self, thread: &mut JavaThread, tally: Root, times: i64) {
        self.count.call(thread, [tally; 2], times);
    }

    pub fn publish(&self, thread: &mut JavaThread, board: Root, value: i64) {
        self.publish.call(thread, [board; 2], value);
    }

    pub fn read_published(&self, thread: &mut JavaThread, board: Root) -> i64 {
        self.read_published.call(thread, [board; 2], 0)
    }

    pub fn hash(&self, thread: &mut JavaThread, object: Root) -> u32 {
        self.hash.call(thread, [object; 2], 0) as u32
    }

    pub fn ring(&self, thread: &mut JavaThread, bell: Root) {
        assert_eq!(self.ring.call(thread, [bell; 2], 0), Status::Done as i64);
    }

    /// It returns false for an `InterruptedException`.
    pub fn await_ring(&self, thread: &mut JavaThread, bell: Root) -> bool {
        let status = self.await_ring.call(thread, [bell; 2], 0);
        assert_ne!(status, Status::NotOwner as i64);
        status == Status::Done as i64
    }
}
