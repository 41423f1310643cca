//! Files that are malformed, unsupported or over a limit.

use jmm_litmus::file::File;

#[track_caller]
fn assert_refused(text: &str, line: usize, cause: &str) {
    let message = File::parse(text.as_bytes()).expect_err(text);
    assert!(message.line == Some(line) && message.text.contains(cause), "{message} for:\n{text}");
}

/// `code` is on line 4.
fn c(code: &str) -> String {
    format!("C t\n{{ x=0; y=0 }}\nP0 (atomic_int* x) {{ int r;\n{code}\n}}\n")
}

#[test]
fn a_bad_outline_is_refused_with_its_line_and_cause() {
    for (text, line, cause) in [
        ("", 1, "expected `C` or `Java`, and the test's name, found the end of the file"),
        ("\nX86_64 SB\n{}", 2, "the dialect `X86_64` is not supported"),
        ("C\n{}", 1, "expected the test's name"),
        ("C t\nP0 () {}", 2, "which starts the initial state, found `P0`"),
        ("C t\n(* open\n{}", 2, "this `(*` has no `*)`"),
        ("C t\n{ x=1\ny=2 }", 3, "expected `;` or `}`, found `y`"),
        ("C t\n{ x=1; x=2 }", 2, "has `x` twice"),
        ("C t\n{ float x=1 }", 2, "the type `float` is not supported"),
        ("C t\n{ int x[-1] }", 2, "at least one element"),
        ("C t\n{ int x[1] = {1, 2} }", 2, "this array of 1 has 2 values"),
        ("C t\n{ int x[2] = 1 }", 2, "expected `{` and the array's values"),
        ("C t\n{ x=1; int x[2] }", 2, "must be declared once"),
        ("C t\n{ int x[2]; x=1 }", 2, "has `x` twice"),
        ("C t\n{ int x[2147483647] }", 2, "limit of 32 locations"),
        ("C t\n{ int x[2] } P0 () {}\nexists x=1", 3, "name an element, such as `x[0]`"),
        ("C t\n{ int* x }", 2, "a pointer is not supported"),
        ("C t\n{}\nP0 (int** x) {}", 3, "a pointer is not supported"),
        ("C t\n{}\nP0 (_Atomic(int*)* x) {}", 3, "a pointer is not supported"),
        ("C t\n{}\nP0 (_Atomic(float)* x) {}", 3, "the type `float` is not supported"),
        ("C t\n{}\nP0 () {}\nvoid main() {}", 4, "expected the thread `P1`, found `main`"),
        ("C t\n{ x=y }", 2, "a pointer is not supported"),
        ("C t\n{ x=2147483648 }", 2, "`2147483648` is not a 32-bit integer"),
        ("C t\n{ 1:r=1 }\nP0 () {}", 2, "there is no thread 1"),
        ("C t\n{}\n\n", 2, "expected the thread `P0`"),
        ("C t\n{}\nP0 () {}\nP2 () {}", 4, "expected the thread `P1`, found `P2`"),
        ("C t\n{}\nP0 (spinlock_t* s) {}", 3, "the type `spinlock_t` is not supported"),
        ("C t\n{}\nP0 (int x) {}", 3, "a parameter is a pointer"),
        ("C t\n{}\nP0 (int* x, int* x) {}", 3, "is given `x` twice"),
        ("C t\n{}\nP0 () {\nint r;\n", 3, "this `{` has no `}`"),
    ] {
        assert_refused(text, line, cause);
        assert_refused(&text.replace('\n', "\r\n"), line, cause);
    }
}

#[test]
fn bad_c_is_refused_with_its_line_and_cause() {
    for (code, cause) in [
        ("while (*x) {}", "loops are not supported"),
        ("for (;;) {}", "loops are not supported"),
        ("r = READ_ONCE(*x);", "`READ_ONCE` is not supported"),
        ("r = (void)*x;", "has no value"),
        ("r = x[1];", "`x` has no element 1: its length is 1"),
        ("*(x - 1) = 1;", "`x` has no element -1"),
        ("r = *r;", "`r` is a register, and not a pointer"),
        ("atomic_load(1);", "expected a pointer"),
        ("atomic_load(&r);", "`&` needs an array's element"),
        ("r = *(x + x);", "`x` is a pointer"),
        ("int* p = x;", "a pointer is not supported"),
        ("int a[2];", "must be in the initial state"),
        ("r + 1 = 2;", "expected `;`, found `=`"),
        ("r = atomic_store(x, 1);", "this call has no value"),
        ("r = atomic_load_explicit(x, memory_order_release);", "a load cannot release"),
        ("atomic_store_explicit(x, 1, memory_order_acquire);", "a store cannot acquire"),
        ("atomic_thread_fence(seq_cst);", "`seq_cst` is not a memory order"),
        ("r = *y;", "`y` is not a parameter of `P0`"),
        ("r = x;", "its value is `*x`"),
        ("r = s;", "`s` is not a parameter of `P0`, or one of its registers"),
        ("x = 1;", "`x =` does not store"),
        ("y = 1;", "`y =` does not store"),
        ("r = 1 / r;", "a divisor must be a constant other than 0"),
        ("r = 1 / 0;", "a divisor must be a constant other than 0"),
        ("r = r && *x;", "`&&` is not supported"),
        ("r = --r;", "`--` is not supported"),
        ("r = 1 + ;", "expected an expression, found `;`"),
        ("r = \u{2212}1;", "found `\u{2212}` (U+2212)"),
        ("r = \u{1b}[2J;", r"found `\u{1b}`"),
        ("/* open", "this `/*` has no `*/`"),
    ] {
        assert_refused(&c(code), 4, cause);
    }
}

#[test]
fn bad_java_is_refused_with_its_line_and_cause() {
    for (code, cause) in [
        ("Y.set(1);", "the initial state has no `0:Y=`"),
        ("X.lazySet(1);", "`lazySet` is not one of `VarHandle`'s access modes"),
        ("X.compareAndExchange(0);", "expected `,`, found `)`"),
        ("int r = X.setOpaque(1);", "this call has no value"),
        ("storeLoadFence();", "is not one of `VarHandle`'s fences"),
    ] {
        assert_refused(&format!("Java t\n{{ 0:X=x }}\nThread0 {{\n{code}\n}}"), 4, cause);
    }
}

#[test]
fn a_bad_condition_is_refused_with_its_line_and_cause() {
    for (condition, cause) in [
        ("exists (0:x=1)", "`0:x` is a pointer"),
        ("exists (1:r=1)", "there is no thread 1"),
        ("exists (x[1]=1)", "`x` has no element 1"),
        ("exists (0:r=x)", "pointers are not supported"),
        ("exists (x=1 && y=1)", r"expected `/\`, `\/` or `)`, found `&`"),
        (r"exists x=1 /\", "found the end of the file"),
        ("exists (x=1) (y=1)", "or the end of the file, found `(`"),
        ("exist (x=1)", "found `exist`"),
    ] {
        assert_refused(&(c("") + condition), 6, cause);
    }
}

#[test]
fn each_limit_admits_its_own_number_and_refuses_one_more() {
    fn each(count: usize, piece: fn(usize) -> String) -> String {
        (0..count).map(piece).collect()
    }
    let threads = |n| format!("C t {{}} {}", each(n, |n| format!("P{n} () {{}}")));
    let locations = |n| format!("C t {{ {} }} P0 () {{}}", each(n, |n| format!("x{n};")));
    let values =
        |n| format!("C t {{ {0} }} P0 () {{}} locations [{0}]", each(n, |n| format!("0:r{n};")));
    let blocks = |n: usize| c(&("{".repeat(n) + &"}".repeat(n)));
    let bytes = |n: usize| c("") + &" ".repeat(n - c("").len());
    let limits: [(&dyn Fn(_) -> _, _, _); 5] = [
        (&threads, 6, "limit of 6 threads"),
        (&locations, 32, "limit of 32 locations"),
        (&values, 128, "limit of 128 values"),
        (&blocks, 64, "over 64 levels"),
        (&bytes, 64 * 1024, "limit of 64 KiB"),
    ];
    for (text, limit, cause) in limits {
        assert_eq!(File::parse(text(limit).as_bytes()).err(), None);
        let message = File::parse(text(limit + 1).as_bytes()).unwrap_err();
        assert!(message.text.contains(cause), "{message}");
    }
}

#[test]
fn nesting_of_any_kind_is_refused_before_the_stack_runs_out() {
    let climbing = "1|1^1&1==1<1+1*(";
    for piece in ["(", "- ", "!", "*", "(int)", "x[", "atomic_exchange(x, ", climbing] {
        assert_refused(&c(&format!("r = {}", piece.repeat(3000))), 4, "over 64 levels");
    }
    for piece in ["{", "if (r) ", "if (r); else "] {
        assert_refused(&c(&piece.repeat(3000)), 4, "over 64 levels");
    }
    for piece in ["(", "~", "x=1 => "] {
        assert_refused(&format!("{}exists {}", c(""), piece.repeat(3000)), 6, "over 64 levels");
    }
}

#[test]
fn a_long_chain_is_no_nesting() {
    let text = c(&format!("r = 0{};", "+1".repeat(3000))) + "exists 0:r=3000";
    let file = File::parse((text + &r" /\ x=0".repeat(3000)).as_bytes()).unwrap();
    assert!(file.run(crate::support::QUICK).unwrap().states[0].satisfies);
}
