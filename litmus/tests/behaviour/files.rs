//! What `.litmus` files mean, and how their results are printed.

use jmm_litmus::file::{File, Log, Observation};
use jmm_litmus::{Failure, Options};

use crate::support::QUICK;

const TRY_LOCK: &str = include_str!("../../samples/try-lock.litmus");
const RELAY: &str = include_str!("../../samples/relay.litmus");

/// One sample, which is all that a test with one outcome needs.
const ONCE: Options = Options { time: std::time::Duration::from_nanos(1), ..QUICK };

fn parse(text: &str) -> File {
    File::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

fn once(text: &str) -> Log {
    parse(text).run(ONCE).unwrap()
}

fn only_state(text: &str) -> Vec<i64> {
    let [state] = once(text).states.try_into().unwrap();
    state.values
}

/// The last values of `r`, `x` and `y`, which start as 0, 12 and 5.
fn c(code: &str) -> Vec<i64> {
    only_state(&format!(
        "C t\n{{ x=12; y=5 }} P0 (atomic_int* x, int *y) {{ int r; {code} }} locations [0:r; x; y]"
    ))
}

/// The last values of `r` and `x`, which start as 0 and 12.
fn java(code: &str) -> Vec<i64> {
    only_state(&format!("Java t\n{{ x=12; 0:X=x }} Thread0 {{ int r; {code} }} locations [0:r; x]"))
}

/// The log without its hash and its time.
fn printed(log: &Log) -> String {
    let text = log.to_string();
    let is_kept = |line: &&str| !line.starts_with("Hash=") && !line.starts_with("Time t ");
    let kept: Vec<&str> = text.lines().filter(is_kept).collect();
    assert_eq!(kept.len() + 2, text.lines().count(), "{text}");
    kept.join("\n")
}

#[test]
fn expressions_have_cs_values_and_precedence() {
    for (expression, value) in [
        ("1 + 2 * 3", 7),
        ("(1 + 2) * 3", 9),
        ("10 - 3 -2", 5),
        ("-7 / 2", -3),
        ("-2147483648 / -1", -2147483648),
        ("0x7fffffff + 1", -2147483648),
        ("1 | 6 ^ 3 & 6", 5),
        ("2 & 2 == 2", 0),
        ("0 == 1 < 0", 1),
        ("(1 < 2) + 2 * (2 < 2) + 4 * (2 <= 2) + 8 * (3 <= 2)", 5),
        ("(2 > 1) + 2 * (2 > 2) + 4 * (2 >= 2) + 8 * (2 >= 3)", 5),
        ("(1 != 2) + 2 * !3 + 4 * !0", 5),
        ("-(*x) * *y", -60),
        ("atomic_fetch_add(x, 1) - atomic_load(x)", -1),
        ("*x - atomic_fetch_add(x, 1)", 0),
        ("(int)*x + (const int)-1 * (long)(2)", 10),
        ("*(volatile int*)x + atomic_load((_Atomic(int) *)(void*)y)", 17),
    ] {
        assert_eq!(c(&format!("r = {expression};"))[0], value, "{expression}");
    }
}

#[test]
fn javas_doubled_operators_are_bitwise_as_in_herd() {
    assert_eq!(java("r = X.get() || 1; X.set(6 && X.get());"), [13, 4]);
}

#[test]
fn else_belongs_to_the_nearest_if() {
    for (outer, inner, value) in [(1, 1, 1), (1, 0, 2), (0, 1, 0)] {
        let code = format!("if ({outer}) if ({inner}) r = 1; else {{ r = 2; }} *y = 9;");
        assert_eq!(c(&code), [value, 12, 9]);
    }
}

#[test]
fn cs_updates_give_the_same_values_in_every_order() {
    for (call, new) in [
        ("exchange", 10),
        ("fetch_add", 22),
        ("fetch_sub", 2),
        ("fetch_and", 8),
        ("fetch_or", 14),
        ("fetch_xor", 6),
    ] {
        assert_eq!(c(&format!("r = atomic_{call}(x, 10);")), [12, new, 5], "{call}");
        for order in ["relaxed", "consume", "acquire", "release", "acq_rel", "seq_cst"] {
            let code = format!("r = atomic_{call}_explicit(x, 10, memory_order_{order});");
            assert_eq!(c(&code), [12, new, 5], "{code}");
        }
    }
}

#[test]
fn cs_compare_exchange_succeeds_or_leaves_what_it_saw() {
    for success in ["relaxed", "acquire", "release", "acq_rel", "seq_cst"] {
        for failure in ["relaxed", "acquire", "seq_cst"] {
            let orders = format!("memory_order_{success}, memory_order_{failure}");
            let cas =
                |old| format!("atomic_compare_exchange_strong_explicit(x, {old}, 7, {orders})");
            assert_eq!(c(&format!("r = {};", cas("y"))), [0, 12, 12], "{orders}");
            assert_eq!(c(&format!("*y = 12; r = {};", cas("y"))), [1, 7, 12], "{orders}");
            assert_eq!(c(&format!("*y = {};", cas("&r"))), [12, 12, 0], "{orders}");
        }
    }
}

#[test]
fn a_weak_compare_exchange_that_finds_another_value_fails() {
    assert_eq!(c("r = atomic_compare_exchange_weak(x, y, 7);"), [0, 12, 12]);
    assert_eq!(java("r = X.weakCompareAndSetRelease(1, 2);"), [0, 12]);
}

#[test]
fn any_expression_is_a_statement() {
    let code = "*x; r + 1; r == 1; (void)*y; (void)atomic_exchange(x, 1); -atomic_fetch_add(y, 1);";
    assert_eq!(c(code), [0, 1, 6]);
}

#[test]
fn threads_and_parameters_take_cs_spellings() {
    let text = "C t {}
        void\nP0(_Atomic(int)* a, _Atomic (int) volatile *b) { *a = 1; *b = 2; }
        void* P1(int * const c, void* d) { *c = 3; *(int*)d = 4; }
        void P2(void) {}
        locations [a; b; c; d]";
    assert_eq!(only_state(text), [1, 2, 3, 4]);
}

#[test]
fn an_address_may_depend_on_a_register() {
    let code = "r = *y; *(x + (r & 128)) = 1 + *((r ^ r) + y);
                atomic_fetch_add(y + r - r, atomic_load(x + (r & 128)));";
    assert_eq!(c(code), [5, 6, 11]);
}

/// `i` is 1, and `y` is `{10, 11, 0}` between two other locations.
fn with_array(code: &str) -> Log {
    once(&format!(
        "C t {{ x=7; int y[3] = {{10, 11}}; int z[] = {{8,}}; 0:i=1 }}
         P0 (int* y) {{ int r; {code} }} locations [z[0]; y[2]; [y[1]]; y[0]; x; 0:r]"
    ))
}

#[test]
fn each_element_of_an_array_is_a_location() {
    assert_eq!(with_array("").locations, ["0:r", "[x]", "y[0]", "y[1]", "y[2]", "z[0]"]);
    for (code, values) in [
        ("r = *y + y[1];", [21, 7, 10, 11, 0, 8]),
        ("y[i + 1] = y[i];", [0, 7, 10, 11, 11, 8]),
        ("r = atomic_exchange(&y[i], *(y + 2));", [11, 7, 10, 0, 0, 8]),
        ("r = atomic_compare_exchange_strong(y + 1, &y[0], 5);", [0, 7, 11, 11, 0, 8]),
    ] {
        assert_eq!(with_array(code).states[0].values, values, "{code}");
    }
}

#[test]
fn a_run_whose_pointer_strays_is_left_out() {
    for code in ["y[i + 2] = 1;", "r = y[-i];", "r = *(y + i);"] {
        let log = with_array(code);
        assert_eq!((log.states.len(), log.left_out), (0, 1), "{code}");
    }
}

#[test]
fn a_name_that_only_the_condition_has_is_zero() {
    assert_eq!(only_state(r"C t { x=1 } P0 () {} exists (0:r=0 /\ x<>0 /\ z=0)"), [0, 1, 0]);
}

#[test]
fn each_surprise_gets_one_note() {
    let file = parse(
        "C t { x=0 } P0 (atomic_int* x) { atomic_exchange_explicit(x, 1, memory_order_acq_rel);
         long r = 0;
         long s = atomic_load_explicit(x, memory_order_consume); }
         locations [x; z; z;
         0:t]",
    );
    let notes: Vec<String> = file.notes().iter().map(ToString::to_string).collect();
    let starts = [
        "line 2: the type `long` runs as a 32-bit",
        "line 3: RC11 has no `memory_order_consume`",
        "line 4: no thread has the location `z`",
        "line 5: thread 0 has no register `t`",
    ];
    assert_eq!(notes.len(), starts.len(), "{notes:?}");
    assert!(notes.iter().zip(starts).all(|(note, start)| note.starts_with(start)), "{notes:?}");
}

#[test]
fn the_hash_follows_the_test_and_not_its_name_layout_or_comments() {
    let hash = |text: &str| {
        let log = once(text).to_string();
        let (_, after_condition) = log.split_once("validated\nHash=").unwrap();
        after_condition.lines().next().unwrap().to_owned()
    };
    // The MD5 of `{x=1}P0(int*x){if(*x)*x=2;}`.
    let digest = "283642f1be9e99b4616a5a333e248f5f";
    assert_eq!(hash("C t {x=1} P0(int* x) { if (*x) *x = 2; }"), digest);
    let spaced = "C u (* a *)\n{ x = 1 (* b *) }\nP0(int *x) { // c\n if (*x) /* d */ *x=2; }\n";
    assert_eq!(hash(spaced), digest);
    assert_ne!(hash("C t {x=1} P0(int* x) { if (*x) *x = 3; }"), digest);
}

#[test]
fn javas_calls_return_what_varhandles_do() {
    for (code, values) in [
        ("r = X.compareAndExchange(12, 1);", [12, 1]),
        ("r = X.compareAndExchangeRelease(1, 2);", [12, 12]),
        ("r = X.compareAndSet(12, 1);", [1, 1]),
        ("r = X.getAndSetAcquire(-1);", [12, -1]),
        ("X.getAndAdd(X.getOpaque()); VarHandle.fullFence();", [0, 24]),
        ("r = X.getAndBitwiseXorRelease(5);", [12, 9]),
    ] {
        assert_eq!(java(code), values, "{code}");
    }
}

#[test]
fn each_of_varhandles_modes_runs() {
    for mode in jmm::volatile::AccessMode::ALL {
        // No operand is the variable's value, so a weak mode fails like any other.
        let operands = &[10, 3][..mode.operands()];
        let variable = jmm::Volatile::new(12);
        variable.access(mode, operands).unwrap();
        let arguments: Vec<String> = operands.iter().map(ToString::to_string).collect();
        let code = format!("X.{}({});", mode.method_name(), arguments.join(", "));
        assert_eq!(java(&code)[1], i64::from(variable.load()), "{code}");
    }
}

#[test]
fn the_header_and_the_initial_state_take_herds_spellings() {
    let log = once(
        "(* first *) C t (alias) \"a { description\"\nGenerator=diy {7}\nP0 écrit 5\"\n\
         { [b] = 1; int a = -2; atomic_int c; 0:r1=0x10; int P0:r10 }\n\
         P0 (const volatile int * d) { int r2 = r1, s; }\n\
         locations [d; c; 0:r2; [b]; 0:r10; a;]",
    );
    assert_eq!(log.locations, ["0:r10", "0:r2", "[a]", "[b]", "[c]", "[d]"]);
    assert_eq!(log.states[0].values, [0, 16, -2, 1, 0, 0]);
}

#[test]
fn a_star_after_a_parenthesis_is_a_comment_only_between_statements() {
    let code = "(* a (* nested *) one *) if (* x) /* b */ r = (*y); (* c *) else r = 1; // d\n";
    assert_eq!(c(code), [5, 12, 5]);
}

#[test]
fn propositions_have_herds_precedence_and_print_as_herds() {
    for (proposition, shown, truth) in [
        (r"x=0 /\ x=0 \/ 0:r = 2", r"[x]=0 /\ [x]=0 \/ 0:r=2", true),
        (r"x=0 /\ (x=0 \/ 0:r == 2)", r"[x]=0 /\ ([x]=0 \/ 0:r=2)", false),
        (r"~x=1 \/ [x] != 1", r"not ([x]=1) \/ not ([x]=1)", false),
        (r"not (true /\ false)", r"not (true /\ false)", true),
        (r"x=1 => x=-1", r"[x]=1 => [x]=-1", false),
        (r"x=0 => x=2 /\ x=0", r"([x]=0 => [x]=2) /\ [x]=0", false),
        (r"0:r=0:s /\ 0:r != [x]", r"0:r=0:s /\ not (0:r=[x])", true),
    ] {
        let log = once(&format!("C t\n{{ x=1; 0:r=2; 0:s=2 }} P0 () {{}} exists {proposition};"));
        assert_eq!(log.states[0].satisfies, truth, "{proposition}");
        assert!(printed(&log).contains(&format!("Condition exists ({shown}) is")), "{log}");
    }
}

#[test]
fn hardware_prints_litmus7s_log_for_each_quantifier() {
    for (condition, kind, mark, verdict, witnesses, observation) in [
        ("exists ([x]=1)", "Allowed", '*', "Ok", (1, 0), "Always 1 0"),
        ("exists ([x]=2)", "Allowed", ':', "No", (0, 1), "Never 0 1"),
        ("~exists ([x]=1)", "Forbidden", '*', "No", (0, 1), "Always 1 0"),
        ("~exists ([x]=2)", "Forbidden", ':', "Ok", (1, 0), "Never 0 1"),
        ("forall ([x]=1)", "Required", ':', "Ok", (1, 0), "Always 1 0"),
        ("forall ([x]=2)", "Required", '*', "No", (0, 1), "Never 0 1"),
    ] {
        let log = once(&format!("C t\n{{ x=1; 0:r=3 }} P0 () {{}} locations [0:r] {condition}"));
        let (not, (positive, negative)) = (if verdict == "No" { "NOT " } else { "" }, witnesses);
        let expected = format!(
            "Test t {kind}\nHistogram (1 states)\n1{mark}>0:r=3; [x]=1;\n{verdict}\n\nWitnesses\n\
             Positive: {positive}, Negative: {negative}\n\
             Condition {condition} is {not}validated\nObservation t {observation}"
        );
        assert_eq!(printed(&log), expected);
    }
}

#[test]
fn a_race_is_undefined_in_c_and_only_flagged_in_java() {
    for (text, verdict, flag) in
        [("C t\n{} P0 () {}", "Undef", "*undef*"), ("Java t\n{} Thread0 {}", "Ok", "data-race")]
    {
        let mut log = once(text);
        log.raced = Some(true);
        let expected = format!(
            "Test t Required\nStates 1\n\n{verdict}\nWitnesses\nPositive: 1 Negative: 0\n\
             Flag {flag}\nCondition forall (true)\nObservation t Always 1 0"
        );
        assert_eq!(printed(&log), expected);
    }
}

#[test]
fn the_samples_show_nothing_that_the_model_forbids() {
    let volatile = include_str!("../../samples/sb-volatile.litmus");
    for (text, observation) in [
        (TRY_LOCK, Observation::Always),
        (RELAY, Observation::Never),
        (volatile, Observation::Never),
    ] {
        let log = parse(text).run(QUICK).unwrap();
        assert_eq!(log.observation(), observation, "{log}");
    }
}

#[test]
fn six_threads_each_report_their_own_registers() {
    let thread = |n| {
        let add = "atomic_fetch_add_explicit(x, r, memory_order_relaxed)";
        format!("P{n} (atomic_int* x) {{ int r = {}; {add}; }}\n", 1 << n)
    };
    let threads: String = (0..6).map(thread).collect();
    let file = parse(&format!("C t\n{{}} {threads} locations [x; 5:r; 0:r; 3:r]"));
    let [state] = file.run(QUICK).unwrap().states.try_into().unwrap();
    assert_eq!(state.values, [1, 8, 32, 63]);
}

#[test]
fn any_number_of_locations_and_registers_up_to_the_limits_is_kept_apart() {
    for count in [2, 3, 6, 7, 32] {
        let each = |piece: fn(i64) -> String| (1..=count).map(piece).collect::<String>();
        let state = each(|n| format!("x{n:02}={n}; 0:X{n}=x{n:02};"));
        let code = each(|n| format!("int r{n} = X{n}.get(); X{n}.set(r{n} * 3);"));
        let shown = each(|n| format!("x{n:02};"));
        let text = format!("Java t\n{{ {state} }} Thread0 {{ {code} }} locations [{shown}]");
        assert!(only_state(&text).into_iter().eq((1..=count).map(|n| n * 3)), "{count}");
    }
}

#[test]
fn no_samples_is_no_result() {
    let no_time = Options { time: std::time::Duration::ZERO, ..QUICK };
    assert_eq!(parse(RELAY).run(no_time).unwrap_err(), Failure::NoSamples);
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    for text in [TRY_LOCK, RELAY] {
        let accented = text.replace("(* ", "(* Déjà vu. ").replace("// ", "// À côté. ");
        let utf_16 = format!("\u{feff}{accented}");
        for (how, bytes) in [
            ("CRLF", text.replace('\n', "\r\n").into_bytes()),
            ("CR", text.replace('\n', "\r").into_bytes()),
            ("a byte-order mark", format!("\u{feff}{text}").into_bytes()),
            ("tabs", text.replace(' ', "\t").into_bytes()),
            ("no-break spaces", text.replace(' ', "\u{a0}").into_bytes()),
            ("no last newline", text.trim_end().into()),
            ("UTF-8", accented.clone().into_bytes()),
            ("Latin-1", accented.chars().map(|letter| letter as u8).collect()),
            ("UTF-16", utf_16.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ] {
            assert_eq!(File::parse(&bytes), Ok(parse(text)), "{how}");
        }
    }
}
